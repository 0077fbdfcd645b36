/* Counts what protobuf-c allocates. The memory is malloc's, so envelope_free frees it. */
#include "daemon/unpack.h"

#include <errno.h>

enum {
    UNPACKED_MAX_BYTES = 128 << 20,
    MALLOC_OVERHEAD_BYTES = 16,
};

static void *allocate_counted(void *data, size_t size)
{
    size_t *total_bytes = data;
    *total_bytes += size + MALLOC_OVERHEAD_BYTES;
    return *total_bytes <= UNPACKED_MAX_BYTES ? malloc(size) : NULL;
}

static void release(void *data, void *memory)
{
    (void)data;
    free(memory);
}

int unpack_frame(struct bytes payload, Wire__Envelope **out, size_t *weight_bytes, struct failure *why)
{
    *weight_bytes = 0;
    ProtobufCAllocator allocator = { .alloc = allocate_counted, .free = release, .allocator_data = weight_bytes };
    *out = wire__envelope__unpack(&allocator, payload.size, payload.data);
    if (*out)
        return 0;
    if (*weight_bytes > UNPACKED_MAX_BYTES)
        return FAIL(why, -EPROTO, "a message takes over 128 MiB when it is unpacked; send smaller batches");
    return FAIL(why, -EPROTO, "a frame is damaged: it holds no valid message");
}
