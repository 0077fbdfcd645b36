/* Refuses other libraries' calls that would take CUPTI from us. One loaded later, or that uses dlsym, gets past. */
#include "injector/rivals.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "common/macros.h"
#include "injector/diagnostics.h"
#include "injector/imports.h"
#include "injector/log.h"
#include "injector/nvidia.h"
#include "injector/threads.h"

#define CONFLICT \
    "a profiler in %s (such as torch.profiler) will see no GPU work, because gputrace holds CUPTI: use one at a time"

/* A child keeps our imports, but has no trace, and perhaps a lock that nobody will release. */
static _Atomic pid_t watched_pid;

/* It stands for several functions, and needs none of their arguments. */
static CUptiResult turn_away(void)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    AS_GUEST();
    Dl_info rival;
    if (getpid() == watched_pid && dladdr(__builtin_return_address(0), &rival) &&
        !atomic_flag_test_and_set(&has_warned)) {
        log_warn(CONFLICT, basename(rival.dli_fname));
        diagnostics_add(DIAGNOSTIC(WARNING, .cause = "cupti_conflict", .count = 1), CONFLICT,
                        basename(rival.dli_fname));
    }
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
}

/* CUPTI refuses the first itself. The others need no subscription, and would take our records or our clock. */
static const struct redirection TAKEOVERS[] = {
    { "cuptiSubscribe", turn_away },
    { "cuptiActivityRegisterCallbacks", turn_away },
    { "cuptiActivityRegisterTimestampCallback", turn_away },
    { "cuptiActivityDisable", turn_away },
    { "cuptiFinalize", turn_away },
};

void rivals_watch(void)
{
    watched_pid = getpid();
    imports_redirect(TAKEOVERS, LENGTH_OF(TAKEOVERS));
}

void rivals_admit(void)
{
    struct redirection originals[LENGTH_OF(TAKEOVERS)];
    for (size_t i = 0; i < LENGTH_OF(TAKEOVERS); i++)
        originals[i] = (struct redirection){ TAKEOVERS[i].name, NULL };
    imports_redirect(originals, LENGTH_OF(originals));
}
