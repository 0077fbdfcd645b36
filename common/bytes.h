/* A borrowed run of bytes, and an owned one that grows. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct bytes {
    const uint8_t *data;
    size_t size;
};

/* Starts zeroed. */
struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
};

/* Makes room for `extra` bytes past the end and returns where they start, or NULL. `size` is left as it is. */
uint8_t *buffer_reserve(struct buffer *buffer, size_t extra);

/* Returns 0 or -ENOMEM. */
int buffer_append(struct buffer *buffer, const void *data, size_t size);

/* Returns where they start, or NULL. */
uint8_t *buffer_append_zeros(struct buffer *buffer, size_t size);

void buffer_release(struct buffer *buffer);

static inline void buffer_release_auto(struct buffer *buffer)
{
    buffer_release(buffer);
}

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return (struct bytes){ buffer->data, buffer->size };
}
