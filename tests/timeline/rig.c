/* Stands in for the parts of the injector that need a driver. */
#include "tests/timeline/rig.h"

#include <stdatomic.h>
#include <stdio.h>

#include "injector/diagnostics.h"
#include "injector/greeting.h"
#include "injector/hooks/launch_call.h"
#include "injector/settings.h"
#include "injector/threads.h"
#include "injector/timeline/events.h"
#include "injector/uplink.h"

static pthread_mutex_t round_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_t collector;
static atomic_bool is_ending;
static pid_t traced_pid;
static bool is_enabled[CUPTI_ACTIVITY_KIND_COUNT];
static struct device devices[] = { { .ordinal = 0 }, { .ordinal = 1 } };

static CUptiResult enable_activity(CUpti_ActivityKind kind)
{
    is_enabled[kind] = true;
    return CUPTI_SUCCESS;
}

/* Each 4 KiB is an allocation. */
static CUresult get_address_range(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
    *size = 4096;
    *base = address - address % *size;
    return CUDA_SUCCESS;
}

struct driver driver = { .cuMemGetAddressRange = get_address_range };
struct cupti cupti = { .cuptiActivityEnable = enable_activity };

int cupti_check(CUptiResult result, const char *action, struct failure *why)
{
    return result ? FAIL(why, -1, "cannot %s", action) : 0;
}

const struct device *devices_get(CUdevice ordinal)
{
    return ordinal < 2 ? &devices[ordinal] : NULL;
}

struct context *contexts_get(CUcontext handle)
{
    static struct context contexts[] = { { .device = &devices[0] }, { .device = &devices[1] } };
    return &contexts[(uintptr_t)handle - 1];
}

struct context *stream_context(CUstream stream)
{
    (void)stream;
    return contexts_get(RIG_CONTEXT(0));
}

bool stream_is_capturing(CUstream stream)
{
    return stream == RIG_CAPTURING_STREAM;
}

CUstream stream_as_meant(CUstream stream, bool default_is_per_thread)
{
    return stream ?: default_is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id))
{
    return timeline_attach_nvtx(get_export_table);
}

static void *collect(void *unused)
{
    for (; !is_ending; clock_sleep_ns(10 * NS_PER_MS)) {
        HOLD(&round_lock);
        timeline_send();
        diagnostics_send();
    }
    timeline_finish();
    diagnostics_send();
    return unused;
}

static void finish(void)
{
    if (getpid() != traced_pid)
        return;
    is_ending = true;
    pthread_join(collector, NULL);
    uplink_finish();
}

static void send_catalogue(void)
{
    Wire__Kernel kernel = WIRE__KERNEL__INIT;
    kernel.name = kernel.mangled_name = "kernel";
    uplink_send(&ENVELOPE(KERNEL, kernel, &kernel));
    Wire__Device device = WIRE__DEVICE__INIT;
    for (device.id = 0; device.id < 2; device.id++) {
        device.name = device.uuid = device.arch = device.id ? "second" : "first";
        uplink_send(&ENVELOPE(DEVICE, device, &device));
    }
}

void rig_start(void)
{
    struct failure why = { "" };
    struct descriptor socket;
    if (settings_read(environment_mode(), &why) || greeting_connect(&socket, &why) || uplink_start(socket, &why) ||
        timeline_start(&why)) {
        fprintf(stderr, "%s\n", why.message);
        abort();
    }
    send_catalogue();
    thread_start(&collector, "collector", collect, NULL, NULL);
    traced_pid = getpid();
    pthread_atfork(NULL, NULL, uplink_disown);
    atexit(finish);
}

void rig_pause(void)
{
    pthread_mutex_lock(&round_lock);
}

void rig_resume(void)
{
    pthread_mutex_unlock(&round_lock);
}

uint32_t rig_take_correlation_id(uint32_t skipped)
{
    static _Atomic uint32_t last_id;
    return atomic_fetch_add(&last_id, skipped + 1) + skipped + 1;
}

uint32_t rig_call(CUpti_CallbackId id, const void *arguments, CUresult result)
{
    CUpti_CallbackData call = {
        .functionParams = arguments,
        .functionReturnValue = &result,
        .context = RIG_CONTEXT(1),
        .correlationId = rig_take_correlation_id(0),
    };
    struct hook_pair hooks = timeline_hooks_for(id);
    if (hooks.before)
        hooks.before(id, &call);
    if (hooks.after)
        hooks.after(id, &call);
    return call.correlationId;
}

void rig_record(const void *record)
{
    HOLD(&round_lock);
    if (is_enabled[((const CUpti_Activity *)record)->kind])
        timeline_take_record(record);
}

void rig_launch(void)
{
    static _Atomic uint64_t next_seq;
    Wire__Launch launch = WIRE__LAUNCH__INIT;
    launch.seq = next_seq++;
    launch.finished = true;
    launch.instrumented = timeline_selects_launch();
    SET_UNLESS_ZERO(&launch, range_id, timeline_current_range());
    Wire__LaunchBatch batch = WIRE__LAUNCH_BATCH__INIT;
    batch.launches = (Wire__Launch *[]){ &launch };
    batch.n_launches = 1;
    uplink_send(&ENVELOPE(LAUNCHES, launches, &batch));
}
