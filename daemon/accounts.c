/* Keeps a writer for each user who is connected. */
#include "daemon/accounts.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <utlist.h>

#include "common/clock.h"

/* Users reach their own folders, and cannot list the others. */
#define STATE_DIR_MODE 0711

struct limits accounts_limits(const struct accounts *accounts, uid_t uid)
{
    struct limits limits = config_limits(accounts->config, uid);
    if (!accounts->state_dir)
        limits.quota_bytes = limits.keep_bytes = limits.connections = UNLIMITED;
    return limits;
}

static void apply_limits(struct account *account)
{
    account->limits = accounts_limits(account->accounts, account->uid);
    if (account->writer)
        writer_set_quota(account->writer, account->limits.quota_bytes);
}

void accounts_apply_limits(struct accounts *accounts)
{
    for (struct account *account = accounts->list; account; account = account->next)
        apply_limits(account);
}

/* Takes `database_path`, which is NULL if it could not be allocated. The new account is first in the list. */
static int add_account(struct accounts *accounts, uid_t uid, char *database_path, struct failure *why)
{
    struct account *account = database_path ? malloc(sizeof *account) : NULL;
    if (!account) {
        free(database_path);
        return FAIL(why, -ENOMEM, "gputraced ran out of memory");
    }
    *account = (struct account){ .accounts = accounts, .uid = uid, .database_path = database_path };
    LL_PREPEND(accounts->list, account);
    return 0;
}

/* Takes `db`. */
static int start_writer(struct account *account, sqlite3 *db, struct failure *why)
{
    int err = writer_start(account->accounts->loop, account->database_path, account->uid, db, &account->writer);
    if (err)
        return FAIL(why, err, "gputraced cannot start a writer: %s", strerror(-err));
    account->is_open = db != NULL;
    apply_limits(account);
    return 0;
}

int account_start_writer(struct account *account, struct failure *why)
{
    return account->writer ? 0 : start_writer(account, NULL, why);
}

int accounts_open_shared(struct accounts *accounts, const char *state_dir, struct failure *why)
{
    AUTO(free) char *inside = NULL;
    if (asprintf(&inside, "%s/.", state_dir) < 0)
        return FAIL(why, -ENOMEM, "out of memory");
    struct stat status = { 0 };
    bool is_there = mkdir(state_dir, STATE_DIR_MODE) == 0 ? chmod(state_dir, STATE_DIR_MODE) == 0 : errno == EEXIST;
    if (is_there && access(inside, W_OK | X_OK) == 0 && stat(inside, &status) == 0)
        accounts->state_dir = realpath(state_dir, NULL);
    if (!accounts->state_dir)
        return FAIL(why, -EACCES, "cannot keep databases in %s: %s; choose another folder with --state-dir", state_dir,
                    strerror(errno));
    if (status.st_mode & S_IWOTH)
        return FAIL(why, -EACCES, "anyone can write to %s; make its mode 711, or choose another with --state-dir",
                    state_dir);
    return 0;
}

int accounts_open_private(struct accounts *accounts, const char *database_path, struct failure *why)
{
    AUTO(database_close) sqlite3 *db = NULL;
    int err = database_open_for_writing(database_path, &db, why);
    if (!err)
        err = add_account(accounts, geteuid(), strdup(sqlite3_db_filename(db, "main")), why);
    return err ?: start_writer(accounts->list, TAKE(db), why);
}

int accounts_find(struct accounts *accounts, uid_t uid, struct account **out, struct failure *why)
{
    LL_SEARCH_SCALAR(accounts->list, *out, uid, uid);
    if (*out)
        return 0;
    if (!accounts->state_dir)
        return FAIL(why, -EPERM, "this gputraced is private to the user with id %u", (unsigned)geteuid());
    char *path = NULL;
    if (asprintf(&path, "%s/%u/gputrace.db", accounts->state_dir, (unsigned)uid) < 0)
        path = NULL;
    int err = add_account(accounts, uid, path, why);
    if (!err)
        *out = accounts->list;
    return err;
}

int accounts_get(struct accounts *accounts, uid_t uid, struct account **out, struct failure *why)
{
    struct account *account = NULL;
    int err = accounts_find(accounts, uid, &account, why) ?: account_start_writer(account, why);
    if (err)
        return err;
    account->users++;
    *out = account;
    return 0;
}

void account_drop(struct account *account)
{
    account->users--;
    account->unused_since_ns = clock_monotonic_ns();
}

static void on_file_closed(struct job *job)
{
    struct account *account = job->owner;
    account_drop(account);
    if (!account->users)
        writer_stop(TAKE(account->writer));
}

/* Closing may move gigabytes from the log into the file, which the event loop must not wait for. */
void account_retire_writer(struct account *account)
{
    account->closing_job =
        (struct job){ .kind = JOB_CLOSE, .is_urgent = true, .done = on_file_closed, .owner = account };
    account->is_open = false;
    account->users++;
    writer_submit(account->writer, &account->closing_job);
}

bool accounts_are_in_use(const struct accounts *accounts)
{
    for (const struct account *account = accounts->list; account; account = account->next)
        if (account->users)
            return true;
    return false;
}

void accounts_close(struct accounts *accounts)
{
    while (accounts->list) {
        struct account *account = accounts->list;
        accounts->list = account->next;
        if (account->writer)
            writer_stop(account->writer);
        free(account->database_path);
        free(account);
    }
    free(TAKE(accounts->state_dir));
}
