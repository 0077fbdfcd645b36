/* Where the driver enters libgputrace.so. */
#include <dlfcn.h>
#include <stdio.h>

#include "injector/activity.h"
#include "injector/collector.h"
#include "injector/diagnostics.h"
#include "injector/endings.h"
#include "injector/greeting.h"
#include "injector/hooks/hooks.h"
#include "injector/rivals.h"
#include "injector/settings.h"
#include "injector/threads.h"
#include "injector/timeline/timeline.h"
#include "injector/tool.h"
#include "injector/uplink.h"

static void warn_untraced(const struct failure *why)
{
    dprintf(STDERR_FILENO, "gputrace: process %d runs untraced: %s\n", getpid(), why->message);
}

static void stand_down(const char *cause, const struct failure *why)
{
    diagnostics_add(DIAGNOSTIC(ERROR, .cause = cause, .count = 1), "%s", why->message);
    diagnostics_send();
    uplink_finish();
}

/* Returns NULL, or the cause of the failure as a diagnostic names it. */
static const char *start_collecting(struct failure *why)
{
    if (tool_announce(why))
        return "bad_setting";
    if (driver_load(why))
        return "no_driver";
    if (cupti_load(why) || hooks_install(why) || activity_start(why) || timeline_start(why) || collector_start(why))
        return "no_cupti";
    endings_watch();
    rivals_watch();
    return NULL;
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
    if (settings_read(&why)) {
        warn_untraced(&why);
        if (settings.session_token && !connect_to_daemon(NULL))
            stand_down("bad_setting", &why);
        return;
    }
    if (connect_to_daemon(&why)) {
        warn_untraced(&why);
        return;
    }
    pthread_atfork(NULL, NULL, uplink_disown);
    pthread_atfork(NULL, NULL, hooks_disable);
    const char *cause = start_collecting(&why);
    /* The launcher's summary says it otherwise. */
    if (cause && !settings.session_token)
        warn_untraced(&why);
    if (cause)
        stand_down(cause, &why);
}

/* The driver calls this from cuInit, in the library that CUDA_INJECTION64_PATH names. */
int InitializeInjection(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    AS_GUEST();
    pthread_once(&once, start_tracing);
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
    if (!dladdr(start_tracing, &self))
        return;
    setenv("CUDA_INJECTION64_PATH", self.dli_fname, false);
    setenv("NVTX_INJECTION64_PATH", self.dli_fname, false);
}
