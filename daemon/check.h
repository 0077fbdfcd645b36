/* The checks that need nothing but the message itself. What it refers to is checked as it is stored. */
#pragma once

#include "common/failure.h"
#include "proto/gputrace.pb-c.h"

/* Returns 0 or -EPROTO. */
int check_envelope(const Wire__Envelope *envelope, struct failure *why);

/* The same for the version of a Hello or a Registration. */
int check_wire_version(uint32_t version, struct failure *why);
