/*
 * Links a hook so that it never parts the lanes, whatever it branches on. Each lane holds the pc of the block that it
 * needs next. The whole warp goes through every block that some lane needs, with the instructions guarded for those.
 */
#pragma once

#include "sass/user/stage.h"

enum {
    FLATTEN_START = 0, /* In a stage's `next_register`: the lane runs the hook... */
    FLATTEN_DONE = -1, /* ...or it does not. */
};

/* How many registers it takes from `next_register` on. */
unsigned flatten_extra_registers(const struct hook *hook);

/* Appends the hook as a subroutine, and returns its pc. It returns with nothing in flight. */
uint32_t flatten_hook(const struct stage *stage, const struct hook *hook, struct sass_writer *writer);
