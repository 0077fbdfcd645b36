/* Cuts a cubin down to what one kernel needs, so that a twin loads quickly and takes little GPU memory. */
#pragma once

#include "sass/cubin.h"

/*
 * Writes into the empty `out` a cubin without the other kernels, without the functions and global variables that no
 * relocation leads to, and without debug information. The module's constant banks stay whole.
 * Returns -ENOTSUP for a cubin with parts that we do not know, which is then best loaded as it is.
 */
int cubin_trim(const struct cubin *cubin, const struct cubin_function *kernel, struct buffer *out, struct failure *why);
