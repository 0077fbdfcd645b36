/* Allocates the rings. The host's side is our own mapping, so that it outlasts the context and can still be read. */
#include "injector/channel/channel.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "common/clock.h"
#include "common/macros.h"
#include "injector/settings.h"

struct channel {
    uint8_t *host; /* The cells of every ring, then their cursors. */
    CUdeviceptr host_from_device;
    CUdeviceptr device_cursors;
    struct drain *drain;
    struct ring rings[];
};

static size_t cells_bytes(void)
{
    return (size_t)settings.ring_count * settings.ring_bytes;
}

static size_t cursors_bytes(void)
{
    return (size_t)settings.ring_count * RING_CURSOR_BYTES;
}

static size_t host_bytes(void)
{
    return ALIGN_UP(cells_bytes() + cursors_bytes(), (size_t)getpagesize());
}

static int map_rings(struct channel *channel, struct failure *why)
{
    void *host = mmap(NULL, host_bytes(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (host == MAP_FAILED)
        return FAIL(why, -errno, "cannot map %zu bytes for the rings: %s", host_bytes(), strerror(errno));
    /* After a fork, copy-on-write could part our view of these pages from the GPU's. */
    madvise(host, host_bytes(), MADV_DONTFORK);
    channel->host = host;
    for (size_t i = 0; i < settings.ring_count; i++)
        channel->rings[i] = (struct ring){
            .cells = (void *)(channel->host + i * settings.ring_bytes),
            .cursor = (void *)(channel->host + cells_bytes() + i * RING_CURSOR_BYTES),
            .cell_shift = __builtin_ctz(settings.ring_bytes / RING_CELL_BYTES),
            .stamps_all = settings.selection.timestamps,
        };
    return 0;
}

static int share_rings(struct channel *channel, CUstream stream, struct failure *why)
{
    CUresult result = driver.cuMemHostRegister(channel->host, host_bytes(), CU_MEMHOSTREGISTER_DEVICEMAP);
    if (result)
        return driver_check(result, "pin the rings", why);
    /* The cells are still zero, and so serve to clear the cursors. */
    result = driver.cuMemHostGetDevicePointer(&channel->host_from_device, channel->host, 0)
                 ?: driver.cuMemAlloc(&channel->device_cursors, cursors_bytes())
                 ?: driver.cuMemcpyHtoDAsync(channel->device_cursors, channel->host, cursors_bytes(), stream);
    if (result)
        driver.cuMemHostUnregister(channel->host);
    return driver_check(result, "set up the rings", why);
}

int channel_open(CUstream stream, drain_sink *sink, struct channel **out, struct failure *why)
{
    struct channel *channel = calloc(1, sizeof *channel + settings.ring_count * sizeof *channel->rings);
    if (!channel)
        return FAIL(why, -ENOMEM, "out of memory");
    int err = map_rings(channel, why)
                  ?: drain_start(channel->rings, settings.ring_count, sink, &channel->drain, why)
                  ?: share_rings(channel, stream, why);
    if (err)
        channel_free(channel);
    else
        *out = channel;
    return err;
}

void channel_describe(const struct channel *channel, struct twin_argument *argument)
{
    argument->device_cursors = channel->device_cursors;
    argument->host_cursors = channel->host_from_device + cells_bytes();
    argument->cells = channel->host_from_device;
    argument->ring_mask = settings.ring_count - 1;
    argument->cell_shift = channel->rings[0].cell_shift;
    argument->cell_count = 1U << argument->cell_shift;
    argument->cell_mask = argument->cell_count - 1;
    argument->drops_when_full = settings.selection.drops_when_full;
    argument->stamps_all = settings.selection.timestamps;
    /* Workers fall silent while the daemon stalls, so warps must outwait the uplink. */
    argument->patience_polls = 2 * settings.stall_ms * NS_PER_MS >> RING_POLL_SHIFT;
}

void channel_close(struct channel *channel)
{
    for (size_t i = 0; i < settings.ring_count; i++)
        __atomic_store_n(&channel->rings[i].cursor->is_closed, 1, __ATOMIC_RELAXED);
}

void channel_retire(struct channel *channel)
{
    channel_close(channel);
    drain_discard(channel->drain);
}

CUresult channel_deallocate(struct channel *channel)
{
    driver.cuMemFree(channel->device_cursors);
    return driver.cuMemHostUnregister(channel->host);
}

int64_t channel_caught_up_ns(const struct channel *channel)
{
    return drain_caught_up_ns(channel->drain);
}

void channel_note_fault(struct channel *channel)
{
    drain_note_writers_died(channel->drain);
}

void channel_free(struct channel *channel)
{
    if (channel->drain)
        drain_stop(channel->drain);
    if (channel->host)
        munmap(channel->host, host_bytes());
    free(channel);
}
