/* The registers that record_reg_vals prints for an instruction. */
#pragma once

#include <stdint.h>

#include "client/symbols/disassembly.h"

enum {
    NVBIT_MOST_REGISTERS = 32,
    NVBIT_ZERO_REGISTER = 255,
};

struct nvbit_operands {
    uint8_t count;
    uint8_t registers[NVBIT_MOST_REGISTERS];
};

struct nvbit_operands nvbit_operands_of(const struct sass_line *line);
