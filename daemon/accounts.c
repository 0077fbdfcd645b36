/* Starts a writer for each user who connects. */
#include "daemon/accounts.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <utlist.h>

#define STATE_DIR_MODE 0755

/* Takes `database_path`, which is NULL if it could not be allocated, and `db`. */
static int add_account(struct accounts *accounts, uid_t uid, char *database_path, sqlite3 *db, struct failure *why)
{
    struct account *account = database_path ? malloc(sizeof *account) : NULL;
    int err = -ENOMEM;
    if (account) {
        *account = (struct account){ .uid = uid, .database_path = database_path, .is_open = db != NULL };
        err = writer_start(accounts->loop, database_path, TAKE(db), &account->writer);
    }
    if (err) {
        database_close(db);
        free(database_path);
        free(account);
        return FAIL(why, err, "gputraced cannot start a writer: %s", strerror(-err));
    }
    LL_PREPEND(accounts->list, account);
    return 0;
}

int accounts_open_shared(struct accounts *accounts, uv_loop_t *loop, const char *state_dir, struct failure *why)
{
    accounts->loop = loop;
    AUTO(free) char *inside = NULL;
    if (asprintf(&inside, "%s/.", state_dir) < 0)
        return FAIL(why, -ENOMEM, "out of memory");
    if ((mkdir(state_dir, STATE_DIR_MODE) == 0 || errno == EEXIST) && access(inside, W_OK | X_OK) == 0)
        accounts->state_dir = realpath(state_dir, NULL);
    if (!accounts->state_dir)
        return FAIL(why, -EACCES, "cannot keep databases in %s: %s; choose another folder with --state-dir", state_dir,
                    strerror(errno));
    return 0;
}

int accounts_open_private(struct accounts *accounts, uv_loop_t *loop, const char *database_path, struct failure *why)
{
    accounts->loop = loop;
    sqlite3 *db = NULL;
    int err = database_open_for_writing(database_path, &db, why);
    return err ?: add_account(accounts, geteuid(), strdup(sqlite3_db_filename(db, "main")), db, why);
}

int accounts_get(struct accounts *accounts, uid_t uid, struct account **out, struct failure *why)
{
    LL_SEARCH_SCALAR(accounts->list, *out, uid, uid);
    if (*out)
        return 0;
    if (!accounts->state_dir)
        return FAIL(why, -EPERM, "this gputraced is private to the user with id %u", (unsigned)geteuid());
    char *path = NULL;
    if (asprintf(&path, "%s/%u/gputrace.db", accounts->state_dir, (unsigned)uid) < 0)
        path = NULL;
    int err = add_account(accounts, uid, path, NULL, why);
    if (!err)
        *out = accounts->list;
    return err;
}

void accounts_close(struct accounts *accounts)
{
    while (accounts->list) {
        struct account *account = accounts->list;
        accounts->list = account->next;
        writer_stop(account->writer);
        free(account->database_path);
        free(account);
    }
    free(TAKE(accounts->state_dir));
}
