/* Where the driver enters libgputrace.so, and where tracing ends. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#include "injector/activity.h"
#include "injector/collector.h"
#include "injector/diagnostics.h"
#include "injector/greeting.h"
#include "injector/hooks/hooks.h"
#include "injector/settings.h"
#include "injector/threads.h"
#include "injector/timeline/timeline.h"
#include "injector/uplink.h"

static _Atomic pid_t traced_pid;
static atomic_bool is_collecting;

static void stop_tracing(void)
{
    /* The child of a fork inherits this handler, but none of our threads. */
    if (!atomic_compare_exchange_strong(&traced_pid, &(pid_t){ getpid() }, 0))
        return;
    int program_errno = errno;
    if (is_collecting && !collector_settle(NULL))
        diagnostics_add(DIAGNOSTIC(ERROR, .cause = "launches_lost", .count = 1),
                        "the driver did not answer at exit, so the last launches are missing");
    diagnostics_send();
    uplink_finish();
    errno = program_errno;
}

/* Exit handlers run newest first, and ours must run before those that the driver and the runtime have set by now. */
static void renew_exit_handler(void)
{
    static atomic_flag is_renewed = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&is_renewed))
        atexit(stop_tracing);
}

static void start_collecting(void)
{
    struct failure why;
    const char *cause = NULL;
    if (driver_load(&why))
        cause = "no_driver";
    else if (cupti_load(&why) || hooks_install(renew_exit_handler, &why) || activity_start(&why) ||
             timeline_start(&why) || collector_start(&why))
        cause = "no_cupti";
    is_collecting = !cause;
    atexit(stop_tracing);
    if (!cause)
        return;
    diagnostics_add(DIAGNOSTIC(ERROR, .cause = cause, .count = 1), "%s", why.message);
    stop_tracing();
}

static int connect_to_daemon(struct failure *why)
{
    int fd = greeting_connect(why);
    return fd < 0 ? fd : uplink_start(fd, why);
}

static void start_tracing(void)
{
    if (!environment_text("GPUTRACE_COLLECT"))
        return;
    struct failure why;
    if (settings_read(&why) || connect_to_daemon(&why)) {
        dprintf(STDERR_FILENO, "gputrace: process %d runs untraced: %s\n", getpid(), why.message);
        return;
    }
    traced_pid = getpid();
    pthread_atfork(NULL, NULL, uplink_disown);
    pthread_atfork(NULL, NULL, hooks_disable);
    start_collecting();
}

/* The driver calls this from cuInit, in the library that CUDA_INJECTION64_PATH names. */
int InitializeInjection(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int program_errno = errno;
    pthread_once(&once, start_tracing);
    errno = program_errno;
    return 1;
}

/* NVTX calls this on its first use, in the library that NVTX_INJECTION64_PATH names. */
int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id))
{
    return timeline_attach_nvtx(get_export_table);
}

/* Under LD_PRELOAD, this is how the driver and NVTX come to call us. */
__attribute__((constructor)) static void ask_for_injection(void)
{
    Dl_info self;
    if (!dladdr(&traced_pid, &self))
        return;
    setenv("CUDA_INJECTION64_PATH", self.dli_fname, false);
    setenv("NVTX_INJECTION64_PATH", self.dli_fname, false);
}
