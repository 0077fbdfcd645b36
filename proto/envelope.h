/* Wraps a message for sending, and tells what an envelope is for. */
#pragma once

#include <stdbool.h>

#include "proto/frame.h"

#define ENVELOPE(KIND, field, message)                                               \
    ((Wire__Envelope){ .base = PROTOBUF_C_MESSAGE_INIT(&wire__envelope__descriptor), \
                       .body_case = WIRE__ENVELOPE__BODY_##KIND,                     \
                       .field = (message) })

/* Whether a process may send it any number of times between its ProcessStart and its ProcessEnd, to be stored. */
static inline bool envelope_is_record(const Wire__Envelope *envelope)
{
    switch (envelope->body_case) {
    case WIRE__ENVELOPE__BODY_DEVICE:
    case WIRE__ENVELOPE__BODY_KERNEL:
    case WIRE__ENVELOPE__BODY_LINE_TABLE:
    case WIRE__ENVELOPE__BODY_LAUNCHES:
    case WIRE__ENVELOPE__BODY_CHUNK:
    case WIRE__ENVELOPE__BODY_TIMELINE:
    case WIRE__ENVELOPE__BODY_POSITIONS:
    case WIRE__ENVELOPE__BODY_PROBE:
    case WIRE__ENVELOPE__BODY_DIAGNOSTIC:
        return true;
    default:
        return false;
    }
}
