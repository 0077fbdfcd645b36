/* Merges a folder's files on local disk, so that reading leaves the shared file system as it is. */
#include "client/cluster/rank_folder.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "client/cli.h"
#include "client/cluster/scratch.h"
#include "client/merge/merge.h"
#include "common/clock.h"
#include "common/macros.h"

struct dated_file {
    char *path;
    int64_t written_ns;
};

bool rank_folder_is_named(const char *path)
{
    struct stat status;
    return (*path && path[strlen(path) - 1] == '/') || (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

static int64_t file_written_ns(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_size ? status.st_mtim.tv_sec * NS_PER_S + status.st_mtim.tv_nsec : 0;
}

/* Recent rows are in the log, which lies beside the file that a link leads to. */
static int64_t written_ns(const char *path)
{
    AUTO(free) char *real_path = realpath(path, NULL);
    AUTO(free) char *log_path = cli_format("%s-wal", real_path ?: path);
    return MAX(file_written_ns(path), file_written_ns(log_path));
}

static bool has_extension(const char *name, const char *extension)
{
    return !strcmp(strrchr(name, '.') ?: "", extension);
}

static int is_database_name(const struct dirent *entry)
{
    return *entry->d_name != '.' &&
           (has_extension(entry->d_name, ".db") || has_extension(entry->d_name, RANK_FOLDER_LIVE_EXTENSION));
}

static int compare_age(const void *left, const void *right)
{
    const struct dated_file *a = left, *b = right;
    return (a->written_ns > b->written_ns) - (a->written_ns < b->written_ns) ?: strverscmp(a->path, b->path);
}

/* Leaves out the links to what other nodes are recording, and returns how many files remain. */
static size_t date_files(const char *folder, struct dirent **entries, size_t count, struct dated_file *files)
{
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        AUTO(free) char *path = cli_format("%s%s%s", folder, slash, entries[i]->d_name);
        free(entries[i]);
        if (has_extension(path, RANK_FOLDER_LIVE_EXTENSION) && access(path, R_OK) != 0)
            continue;
        files[kept].written_ns = written_ns(path);
        files[kept++].path = TAKE(path);
    }
    return kept;
}

int rank_folder_list(const char *folder, char ***paths, struct failure *why)
{
    AUTO(free) struct dirent **entries = NULL;
    int listed = scandir(folder, &entries, is_database_name, NULL);
    if (listed < 0)
        return FAIL(why, -EIO, "cannot read the folder %s: %s; choose another with --db", folder, strerror(errno));
    AUTO(free) struct dated_file *files = cli_allocated(calloc((size_t)listed + 1, sizeof *files));
    size_t count = date_files(folder, entries, (size_t)listed, files);
    if (!count)
        return FAIL(why, -ENOENT,
                    "%s is a folder with no *.db file in it; until a rank ends, only its own node can read its trace",
                    folder);
    if (count < (size_t)listed)
        cli_say("%s lacks %zu of its ranks, which were not seen to end; its *" RANK_FOLDER_LIVE_EXTENSION
                " links name the nodes that can read them",
                folder, (size_t)listed - count);
    qsort(files, count, sizeof *files, compare_age);
    *paths = cli_allocated(calloc(count + 1, sizeof **paths));
    for (size_t i = 0; i < count; i++)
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
int rank_folder_open_list(char *const *paths, sqlite3 **out, struct failure *why)
{
    AUTO(scratch_remove) char *copy = scratch_create("all-ranks.db", why);
    if (!copy)
        return -EIO;
    struct merge_output output = { .path = copy };
    int err = 0;
    for (char *const *path = paths; *path && !err; path++)
        err = merge_output_add(&output, *path, why);
    merge_output_close(&output);
    return err ?: scratch_seal(copy, why) ?: database_open_for_reading(copy, out, why);
}

int rank_folder_open(const char *folder, sqlite3 **out, struct failure *why)
{
    AUTO(rank_folder_free_list) char **paths = NULL;
    int err = rank_folder_list(folder, &paths, why);
    return err ?: rank_folder_open_list(paths, out, why);
}

char *rank_folder_find_newer(const char *database_path)
{
    glob_t found = { 0 };
    const char *newest = NULL;
    int64_t newest_ns = written_ns(database_path);
    glob(RANK_FOLDER_PREFIX "*/*{.db," RANK_FOLDER_LIVE_EXTENSION "}", GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        int64_t time_ns = written_ns(found.gl_pathv[i]);
        if (time_ns > newest_ns) {
            newest = found.gl_pathv[i];
            newest_ns = time_ns;
        }
    }
    char *folder = newest ? cli_format("%.*s/", (int)strcspn(newest, "/"), newest) : NULL;
    globfree(&found);
    return folder;
}

void rank_folder_find_links(const char *folder, glob_t *links)
{
    AUTO(buffer_release) struct buffer escaped = { 0 };
    for (const char *next = folder ?: ""; *next; next++) {
        if (strchr("*?[\\", *next))
            cli_append(&escaped, "\\", 1);
        cli_append(&escaped, next, 1);
    }
    cli_append(&escaped, "", 1);
    AUTO(free)
    char *pattern =
        cli_format("%s/*" RANK_FOLDER_LIVE_EXTENSION, folder ? (char *)escaped.data : RANK_FOLDER_PREFIX "*");
    glob(pattern, 0, NULL, links);
}
