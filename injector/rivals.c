/* Stands before other libraries' calls of cuptiSubscribe. One that finds it with dlsym gets only CUPTI's own error. */
#include "injector/rivals.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "injector/diagnostics.h"
#include "injector/imports.h"
#include "injector/nvidia.h"

#define CONFLICT \
    "a profiler in %s (such as torch.profiler) will see no GPU work, because gputrace holds CUPTI: use one at a time"

static CUptiResult subscribe_and_warn(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback, void *data)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    CUptiResult result = cupti.cuptiSubscribe(subscriber, callback, data);
    Dl_info rival;
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED && dladdr(__builtin_return_address(0), &rival) &&
        !atomic_flag_test_and_set(&has_warned)) {
        dprintf(STDERR_FILENO, "gputrace: " CONFLICT "\n", basename(rival.dli_fname));
        diagnostics_add(DIAGNOSTIC(WARNING, .cause = "cupti_conflict", .count = 1), CONFLICT,
                        basename(rival.dli_fname));
    }
    return result;
}

void rivals_watch(void)
{
    imports_redirect(&(struct redirection){ "cuptiSubscribe", subscribe_and_warn }, 1);
}
