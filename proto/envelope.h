/* Wraps a message for sending. */
#pragma once

#include "proto/frame.h"

#define ENVELOPE(KIND, field, message)                                               \
    ((Wire__Envelope){ .base = PROTOBUF_C_MESSAGE_INIT(&wire__envelope__descriptor), \
                       .body_case = WIRE__ENVELOPE__BODY_##KIND,                     \
                       .field = (message) })
