/* Gives the output's kernels the instructions, source lines and SASS text that the input has and they lack. */
#pragma once

#include "client/merge/copier.h"

/* After copier_copy_shared. Adds to `improved` the kernels that had their instructions already, and gained more. */
int kernel_code_merge(struct copier *copier, int64_t *improved);
