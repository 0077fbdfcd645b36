/* Unpacked messages that may be changed in any way, since their memory is listed apart from them. */
#pragma once

#include "proto/frame.h"
#include "tests/fuzz/fuzz.h"

/* Zeroed. It lasts until drafts_release, as does all that the functions below return. */
void *draft_allocate(size_t size);

/* A copy of an array that is cut to `new_size`, or filled up with zeros. */
void *draft_resize(const void *data, size_t size, size_t new_size);

/* Returns NULL if the bytes hold no such message. */
void *draft_unpack(const ProtobufCMessageDescriptor *type, struct bytes packed);
struct bytes draft_pack(const ProtobufCMessage *message);

void drafts_release(void);
