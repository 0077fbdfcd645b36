/* Where the driver enters libgputrace.so. */
#include <dlfcn.h>
#include <stdatomic.h>

#include "injector/activity.h"
#include "injector/attach/agent.h"
#include "injector/collector.h"
#include "injector/diagnostics.h"
#include "injector/endings.h"
#include "injector/greeting.h"
#include "injector/hooks/hooks.h"
#include "injector/log.h"
#include "injector/recording.h"
#include "injector/rivals.h"
#include "injector/settings.h"
#include "injector/threads.h"
#include "injector/timeline/timeline.h"
#include "injector/tool.h"
#include "injector/uplink.h"

/* A child that is forked before this may start CUDA, and a trace, of its own. */
static atomic_bool has_started;

static void leave_to_parent(void)
{
    if (!has_started)
        return;
    uplink_disown();
    hooks_disable();
}

/* This early, since a fork that is already under way passes over a new handler. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, leave_to_parent);
}

static void warn_untraced(const struct failure *why)
{
    log_warn("process %d runs untraced: %s", getpid(), why->message);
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
    recording_open();
    if (cupti_load(why) || hooks_install(why) || activity_start(why) || timeline_start(why) || collector_start(why))
        return "no_cupti";
    endings_watch();
    rivals_watch();
    return NULL;
}

static int connect_to_daemon(struct failure *why)
{
    struct descriptor socket;
    return greeting_connect(&socket, why) ?: uplink_start(socket, why);
}

static void start_tracing(void)
{
    struct failure why;
    if (settings_read(MODE_WHOLE, &why)) {
        warn_untraced(&why);
        if (settings.session_token && !connect_to_daemon(NULL))
            stand_down("bad_setting", &why);
        return;
    }
    if (connect_to_daemon(&why)) {
        warn_untraced(&why);
        return;
    }
    LOG("tracing %s, for the daemon at %s", program_invocation_name, settings.socket_path);
    const char *cause = start_collecting(&why);
    /* The launcher's summary says it otherwise. */
    if (cause && !settings.session_token)
        warn_untraced(&why);
    if (cause)
        stand_down(cause, &why);
}

static void start_for_driver(void)
{
    struct failure why;
    has_started = true;
    if (environment_mode() == MODE_WHOLE)
        start_tracing();
    else if (agent_start(NULL, true, &why) && environment_mode() == MODE_PAUSED)
        log_warn("process %d cannot be attached: %s", getpid(), why.message);
}

/* The driver calls this from cuInit, in the library that CUDA_INJECTION64_PATH names. */
int InitializeInjection(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    AS_GUEST();
    pthread_once(&once, start_for_driver);
    return 1;
}

/* A user may export GPUTRACE_COLLECT for the commands' sake. It asks nothing of a program that names no injector. */
static enum mode mode_asked_for(void)
{
    bool names_injector = environment_text("CUDA_INJECTION64_PATH") || environment_text("NVTX_INJECTION64_PATH");
    return names_injector ? environment_mode() : MODE_IDLE;
}

/*
 * `gputrace attach` has a thread of the program's call this, once it has loaded the library. Returns 0 if the process
 * now waits to be attached, or a negative errno.
 */
int gputrace_start_agent(const char *socket_path)
{
    AS_GUEST();
    if (mode_asked_for() == MODE_WHOLE)
        return -EBUSY;
    has_started = true;
    return agent_start(socket_path, false, NULL);
}

/* NVTX calls this on its first use, in the library that NVTX_INJECTION64_PATH names. */
int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id))
{
    return timeline_attach_nvtx(get_export_table);
}

/* One that dlopen brought in is not among the program's own libraries. */
static bool was_preloaded(void)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    bool is_found = program && dlsym(program, "gputrace_start_agent");
    /* The program must not find our error. */
    dlerror();
    return is_found;
}

/* Under LD_PRELOAD, this is how the driver and NVTX come to call us. */
__attribute__((constructor)) static void ask_for_injection(void)
{
    Dl_info self;
    /* In a program that is already running, another thread may be reading the environment. */
    if (!was_preloaded() || !dladdr(start_tracing, &self))
        return;
    setenv("CUDA_INJECTION64_PATH", self.dli_fname, false);
    setenv("NVTX_INJECTION64_PATH", self.dli_fname, false);
}
