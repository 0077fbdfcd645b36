/* Gives protobuf-c an allocator that frees nothing until it frees everything. */
#include "tests/fuzz/draft.h"

#include <string.h>

static struct buffer allocations;

void *draft_allocate(size_t size)
{
    /* With room for a string's end. */
    void *memory = calloc(1, size + 1);
    append(&allocations, &memory, sizeof memory);
    return memory;
}

void *draft_resize(const void *data, size_t size, size_t new_size)
{
    void *copy = draft_allocate(new_size);
    return size ? memcpy(copy, data, MIN(size, new_size)) : copy;
}

static void *allocate(void *unused, size_t size)
{
    (void)unused;
    return draft_allocate(size);
}

static void keep(void *unused, void *memory)
{
    (void)unused, (void)memory;
}

void *draft_unpack(const ProtobufCMessageDescriptor *type, struct bytes packed)
{
    ProtobufCAllocator allocator = { .alloc = allocate, .free = keep };
    return protobuf_c_message_unpack(type, &allocator, packed.size, packed.data);
}

struct bytes draft_pack(const ProtobufCMessage *message)
{
    uint8_t *packed = draft_allocate(protobuf_c_message_get_packed_size(message));
    return (struct bytes){ packed, protobuf_c_message_pack(message, packed) };
}

void drafts_release(void)
{
    for (size_t offset = 0; offset < allocations.size; offset += sizeof(void *))
        free(*(void **)(allocations.data + offset));
    allocations.size = 0;
}
