/* How Hopper's instructions use the banks of shared memory. */
#pragma once

#include "sass/decoder.h"
#include "sass/encodings.h"

enum sass_bank_use sm90_find_bank_use(const struct sass_instruction *instruction);
