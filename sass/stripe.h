/* The code with which an emitted probe finds its counters. */
#pragma once

#include "sass/probe.h"

/*
 * Leaves in the pair `address` the start of the stripe that this warp counts in. It overwrites the two pairs from
 * `scratch` and the predicate, and waits for the writer's scoreboard.
 */
void stripe_emit_find(const struct twin_frame *frame, struct sass_writer *writer, unsigned address, unsigned scratch,
                      unsigned predicate);
