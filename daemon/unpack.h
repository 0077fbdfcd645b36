/* Unpacks a client's frame within a bound on memory, since a message can grow fortyfold as it is unpacked. */
#pragma once

#include "proto/frame.h"

/* Returns 0 with an envelope and the memory it takes, or -EPROTO. */
int unpack_frame(struct bytes payload, Wire__Envelope **out, size_t *weight_bytes, struct failure *why);
