/* Checks that a kernel's code agrees with itself. */
#pragma once

#include "proto/gputrace.pb-c.h"

/* Returns what is wrong, or NULL. */
const char *find_code_fault(const Wire__Code *code);
