/* The growing buffer. Its callers live in other people's processes, so running out of memory is an error code. */
#include "common/bytes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/macros.h"

enum {
    SMALLEST_CAPACITY = 256
};

uint8_t *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (extra > SIZE_MAX / 2 - buffer->size)
        return NULL;
    size_t needed = buffer->size + extra;
    if (!buffer->data || needed > buffer->capacity) {
        size_t capacity = MAX(MAX(needed, 2 * buffer->capacity), SMALLEST_CAPACITY);
        uint8_t *data = realloc(buffer->data, capacity);
        if (!data)
            return NULL;
        buffer->data = data;
        buffer->capacity = capacity;
    }
    return buffer->data + buffer->size;
}

int buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    uint8_t *end = buffer_reserve(buffer, size);
    if (!end)
        return -ENOMEM;
    if (size)
        memcpy(end, data, size);
    buffer->size += size;
    return 0;
}

uint8_t *buffer_append_zeros(struct buffer *buffer, size_t size)
{
    uint8_t *end = buffer_reserve(buffer, size);
    if (!end)
        return NULL;
    buffer->size += size;
    return memset(end, 0, size);
}

void buffer_release(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){ 0 };
}
