/* A twin's parameters: the original's, and one more. */
#pragma once

#include "injector/plan.h"

/*
 * Lays them out in `storage`. That and `argument` must last until the driver has read them.
 * Returns false without memory, and for parameters that do not match the kernel.
 */
bool parameters_extend(struct launch_target original, const struct cubin_function *kernel, uint32_t argument_offset,
                       struct bytes argument, struct buffer *storage, struct launch_target *out);

/* Finds the block of parameters that a launch's `extra` describes. Returns false if it describes anything else. */
bool parameters_read_extra(void **extra, struct bytes *out);
