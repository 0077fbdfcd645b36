/* Length-prefixed envelopes on a byte stream. */
#pragma once

#include "common/bytes.h"
#include "common/cleanup.h"
#include "common/failure.h"
#include "proto/gputrace.pb-c.h"

#define WIRE_DEFAULT_SOCKET "/run/gputrace/gputraced.sock"

enum {
    WIRE_VERSION = 1,
    FRAME_HEADER_BYTES = 4,
    FRAME_MAX_BYTES = 64 << 20,
};

/* Appends the envelope's frame. Returns 0, -ENOMEM or -EMSGSIZE. */
int frame_append(struct buffer *out, const Wire__Envelope *envelope);

/* Returns how many bytes follow this header, or -EMSGSIZE. */
int frame_payload_size(const uint8_t header[FRAME_HEADER_BYTES]);

/* Takes the first frame off `stream`. Returns 1 with its payload, 0 if it is not whole yet, or -EMSGSIZE. */
int frame_take(struct bytes *stream, struct bytes *payload);

/* Returns NULL for bytes that are no envelope. */
Wire__Envelope *envelope_unpack(struct bytes payload);
void envelope_free(Wire__Envelope *envelope);
DEFINE_AUTO(Wire__Envelope *, envelope_free)
