/* Makes, seals and removes databases that no other machine sees. */
#include "client/cluster/scratch.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>

#include "client/cli.h"
#include "common/macros.h"
#include "schema/database.h"

char *scratch_create(const char *name, struct failure *why)
{
    const char *parent = getenv("TMPDIR") ?: "";
    /* A job inherits the TMPDIR of the machine that submitted it, which this one may lack. */
    if (*parent != '/' || access(parent, W_OK) != 0)
        parent = P_tmpdir;
    AUTO(free) char *folder = cli_format("%s/gputrace-XXXXXX", parent);
    if (mkdtemp(folder))
        return cli_format("%s/%s", folder, name);
    failure_describe(why, "cannot make a folder in %s: %s; set TMPDIR to a local disk with room", parent,
                     strerror(errno));
    return NULL;
}

void scratch_remove(char *path)
{
    static const char *const SUFFIXES[] = { "", "-wal", "-shm", "-journal" };
    for (size_t i = 0; i < LENGTH_OF(SUFFIXES); i++) {
        AUTO(free) char *file = cli_format("%s%s", path, SUFFIXES[i]);
        unlink(file);
    }
    rmdir(dirname(path));
    free(path);
}

int scratch_seal(const char *path, struct failure *why)
{
    AUTO(database_close) sqlite3 *db = NULL;
    int err = database_open_for_writing(path, &db, why);
    if (!err && sqlite3_exec(db, "PRAGMA journal_mode = DELETE", NULL, NULL, NULL) != SQLITE_OK)
        err = database_explain_error(db, "write", why);
    return err;
}
