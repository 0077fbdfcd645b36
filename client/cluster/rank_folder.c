/* Merges a folder's files on local disk, so that reading leaves the shared file system as it is. */
#include "client/cluster/rank_folder.h"

#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "client/cli.h"
#include "client/cluster/scratch.h"
#include "client/merge/merge.h"
#include "common/clock.h"

struct dated_file {
    char *path;
    int64_t written_ns;
};

bool rank_folder_is_named(const char *path)
{
    struct stat status;
    return (*path && path[strlen(path) - 1] == '/') || (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

static int64_t written_ns(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec : 0;
}

static int is_database_name(const struct dirent *entry)
{
    const char *extension = strrchr(entry->d_name, '.');
    return *entry->d_name != '.' && extension && !strcmp(extension, ".db");
}

static int compare_age(const void *left, const void *right)
{
    const struct dated_file *a = left, *b = right;
    return (a->written_ns > b->written_ns) - (a->written_ns < b->written_ns) ?: strverscmp(a->path, b->path);
}

int rank_folder_list(const char *folder, char ***paths, struct failure *why)
{
    AUTO(free) struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_database_name, NULL);
    if (count < 0)
        return FAIL(why, -EIO, "cannot read the folder %s: %s; choose another with --db", folder, strerror(errno));
    if (!count)
        return FAIL(why, -ENOENT, "%s is a folder with no *.db file in it; a rank's file appears when the rank ends",
                    folder);
    AUTO(free) struct dated_file *files = cli_allocated(calloc((size_t)count, sizeof *files));
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (int i = 0; i < count; i++) {
        files[i].path = cli_format("%s%s%s", folder, slash, entries[i]->d_name);
        files[i].written_ns = written_ns(files[i].path);
        free(entries[i]);
    }
    qsort(files, (size_t)count, sizeof *files, compare_age);
    *paths = cli_allocated(calloc((size_t)count + 1, sizeof **paths));
    for (int i = 0; i < count; i++)
        (*paths)[i] = files[i].path;
    return 0;
}

void rank_folder_free_list(char **paths)
{
    for (char **path = paths; *path; path++)
        free(*path);
    free(paths);
}

/* The copy is unlinked once it is open, so it goes however this process ends. */
int rank_folder_open(const char *folder, sqlite3 **out, struct failure *why)
{
    AUTO(rank_folder_free_list) char **paths = NULL;
    int err = rank_folder_list(folder, &paths, why);
    if (err)
        return err;
    AUTO(scratch_remove) char *copy = scratch_create("all-ranks.db", why);
    if (!copy)
        return -EIO;
    struct merge_output output = { .path = copy };
    for (char **path = paths; *path && !err; path++)
        err = merge_output_add(&output, *path, why);
    merge_output_close(&output);
    return err ?: scratch_seal(copy, why) ?: database_open_for_reading(copy, out, why);
}

char *rank_folder_find_newest(void)
{
    glob_t found = { 0 };
    const char *newest = NULL;
    glob(RANK_FOLDER_PREFIX "*/*.db", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!newest || written_ns(found.gl_pathv[i]) > written_ns(newest))
            newest = found.gl_pathv[i];
    char *folder = newest ? cli_format("%.*s/", (int)strcspn(newest, "/"), newest) : NULL;
    globfree(&found);
    return folder;
}
