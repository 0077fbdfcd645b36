/* Puts envelopes into frames, and takes them out. */
#include "proto/frame.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

int frame_append(struct buffer *out, const Wire__Envelope *envelope)
{
    size_t size = wire__envelope__get_packed_size(envelope);
    if (size > FRAME_MAX_BYTES)
        return -EMSGSIZE;
    uint8_t *frame = buffer_reserve(out, FRAME_HEADER_BYTES + size);
    if (!frame)
        return -ENOMEM;
    uint32_t header = htole32((uint32_t)size);
    memcpy(frame, &header, FRAME_HEADER_BYTES);
    out->size += FRAME_HEADER_BYTES + wire__envelope__pack(envelope, frame + FRAME_HEADER_BYTES);
    return 0;
}

int frame_payload_size(const uint8_t header[FRAME_HEADER_BYTES])
{
    uint32_t size;
    memcpy(&size, header, FRAME_HEADER_BYTES);
    size = le32toh(size);
    return size <= FRAME_MAX_BYTES ? (int)size : -EMSGSIZE;
}

int frame_take(struct bytes *stream, struct bytes *payload)
{
    if (stream->size < FRAME_HEADER_BYTES)
        return 0;
    int size = frame_payload_size(stream->data);
    if (size < 0)
        return size;
    size_t frame_size = FRAME_HEADER_BYTES + (size_t)size;
    if (stream->size < frame_size)
        return 0;
    *payload = (struct bytes){ stream->data + FRAME_HEADER_BYTES, (size_t)size };
    *stream = (struct bytes){ stream->data + frame_size, stream->size - frame_size };
    return 1;
}

Wire__Envelope *envelope_unpack(struct bytes payload)
{
    return wire__envelope__unpack(NULL, payload.size, payload.data);
}

void envelope_free(Wire__Envelope *envelope)
{
    wire__envelope__free_unpacked(envelope, NULL);
}
