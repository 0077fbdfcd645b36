/* Paces sweeps by the clock and not one after another, so that a user who locks their file delays nobody else's. */
#include "daemon/service/housekeeping.h"

#include <dirent.h>

#include "common/clock.h"
#include "common/option_value.h"
#include "daemon/log.h"
#include "daemon/removal.h"

#define SWEEP_ALL_EVERY_NS (3600 * NS_PER_S)
#define IDLE_NS (5 * NS_PER_S)

DEFINE_AUTO(DIR *, closedir)

void housekeeping_sweep_all(struct accounts *accounts)
{
    int64_t now_ns = clock_monotonic_ns();
    accounts->sweep_all_due_ns = now_ns + SWEEP_ALL_EVERY_NS;
    AUTO(closedir) DIR *folder = opendir(accounts->state_dir);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        uint64_t uid = 0;
        struct account *account = NULL;
        if (number_parse(&uid, entry->d_name, 0, NULL) == 0 && uid < (uid_t)-1 &&
            accounts_find(accounts, uid, &account, NULL) == 0 && access(account->database_path, F_OK) == 0)
            account->sweep_due_ns = now_ns;
    }
}

static void on_swept(struct removal *removal)
{
    const struct account *account = removal->account;
    if (removal->job.error)
        log_line(LOG_WARNING, "retention failed for user %u: %s", (unsigned)account->uid, removal->job.why.message);
    else if (removal->purge.removed.size)
        log_line(LOG_INFO, "retention removed %zu of the sessions of user %u",
                 removal->purge.removed.size / sizeof(int64_t), (unsigned)account->uid);
}

static void sweep(struct account *account)
{
    struct failure why;
    account->sweep_due_ns = 0;
    if (account_start_writer(account, &why) != 0 ||
        removal_start(account, removal_rule_of_retention(account), on_swept, NULL, &why) != 0)
        log_line(LOG_WARNING, "retention failed for user %u: %s", (unsigned)account->uid, why.message);
}

void housekeeping_advance(struct accounts *accounts)
{
    int64_t now_ns = clock_monotonic_ns();
    if (now_ns >= accounts->sweep_all_due_ns)
        housekeeping_sweep_all(accounts);
    struct account *most_due = NULL;
    for (struct account *account = accounts->list; account; account = account->next) {
        if (account->sweep_due_ns && account->sweep_due_ns <= now_ns && !account->removals &&
            (!most_due || account->sweep_due_ns < most_due->sweep_due_ns))
            most_due = account;
        if (account->writer && !account->users && now_ns - account->unused_since_ns >= IDLE_NS)
            account_retire_writer(account);
    }
    if (most_due)
        sweep(most_due);
}
