/* Hopper's memory instructions that one sass_access cannot describe. */
#pragma once

#include "sass/transfers.h"

unsigned sm90_find_transfers(const struct sass_instruction *instruction, struct sass_transfer out[SASS_MAX_TRANSFERS]);
