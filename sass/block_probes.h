/* Probes that tell a recorder where a warp is. Each is the kind of a `struct caller`. */
#pragma once

#include "sass/recorder.h"

/* Writes STREAM_BLOCKS. */
extern const struct probe_kind PATH_PROBE;

/* Calls at each basic block with its first instruction's index, and at each exit and outside the scope with
 * PROBE_SITE_NOWHERE. */
extern const struct probe_kind POSITION_PROBE;

/* Calls at the kernel's entry. */
extern const struct probe_kind ENTRY_PROBE;
