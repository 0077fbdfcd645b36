/* Opens an export's file with a large buffer, and keeps a slip between -o and --db from costing a trace. */
#include "client/export/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "common/cleanup.h"

static char buffer[1 << 18];

static bool is_database(const char *path)
{
    static const char MAGIC[] = "SQLite format 3";
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    char start[sizeof MAGIC];
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && read(fd, start, sizeof start) == sizeof start && !memcmp(start, MAGIC, sizeof MAGIC);
}

FILE *export_output_open(const char *path, bool appends, struct failure *why)
{
    if (path && is_database(path)) {
        failure_describe(why, "%s is a database, and -o would replace it; name the one to read with --db", path);
        return NULL;
    }
    FILE *out = path ? fopen(path, appends ? "ae" : "we") : stdout;
    if (out)
        setvbuf(out, buffer, _IOFBF, sizeof buffer);
    else
        failure_describe(why, "cannot write %s: %s; give -o a file in a folder that you can write to", path,
                         strerror(errno));
    return out;
}

int export_output_close(FILE *out, const char *path, struct failure *why)
{
    bool has_failed = ferror(out);
    int error = errno;
    if (path ? fclose(out) : fflush(out))
        error = errno;
    else if (!has_failed)
        return 0;
    error = error ?: EIO;
    return FAIL(why, -error, "cannot write all of %s: %s", path ?: "the output", strerror(error));
}
