/*
 * Like NVBit, goes by the text: each operand that is a plain register stands for as many as the opcode's size has
 * words, whatever the instruction really reads. Registers in brackets are left out.
 */
#include "client/nvbit/operands.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/macros.h"

/* The last modifier that is a size or a type decides. */
static unsigned words_of(const char *opcode)
{
    static const struct {
        const char *modifier;
        unsigned words;
    } SIZES[] = {
        { "128", 4 }, { "64", 2 },  { "U64", 2 }, { "S64", 2 }, { "F64", 2 }, { "U32", 1 },
        { "S32", 1 }, { "F32", 1 }, { "U16", 0 }, { "S16", 0 }, { "U8", 0 },  { "S8", 0 },
    };
    if (!strncmp(opcode, "LDSM", strlen("LDSM")) || !strncmp(opcode, "STSM", strlen("STSM")))
        return 4;
    unsigned words = 1;
    for (const char *modifier = opcode; (modifier = strchr(modifier, '.'));) {
        size_t length = strcspn(++modifier, ".");
        for (size_t i = 0; i < LENGTH_OF(SIZES); i++)
            if (strlen(SIZES[i].modifier) == length && !strncmp(modifier, SIZES[i].modifier, length))
                words = SIZES[i].words;
    }
    return words;
}

struct nvbit_operands nvbit_operands_of(const struct sass_line *line)
{
    struct nvbit_operands operands = { 0 };
    unsigned words = words_of(line->opcode);
    for (const char *next = line->operands; *next; next += strcspn(next, ",")) {
        next += strspn(next, ", -~|");
        if (next[0] != 'R' || (next[1] != 'Z' && !isdigit((unsigned char)next[1])))
            continue;
        unsigned long first = next[1] == 'Z' ? NVBIT_ZERO_REGISTER : strtoul(next + 1, NULL, 10);
        for (unsigned i = 0; i < words && operands.count < NVBIT_MOST_REGISTERS; i++)
            operands.registers[operands.count++] = MIN(first + i, NVBIT_ZERO_REGISTER);
    }
    return operands;
}
