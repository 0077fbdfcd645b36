/*
 * Writes to stdout the sm_90 word for one of the rewriter's forms, as a writer with that scoreboard emits it.
 *
 *     test_encodings_tool SCOREBOARD FORM [OPERAND...]
 */
#include <stdio.h>
#include <stdlib.h>

#include "sass/writer.h"

enum {
    FIRST_OPERAND_ARGUMENT = 3
};

int main(int argc, char **argv)
{
    int operand_count = argc - FIRST_OPERAND_ARGUMENT;
    if (operand_count < 0 || operand_count > SASS_FORM_OPERANDS || strtoul(argv[2], NULL, 0) >= OP_COUNT) {
        fputs("usage: test_encodings_tool SCOREBOARD FORM [OPERAND...]\n", stderr);
        return 2;
    }
    int64_t operands[SASS_FORM_OPERANDS] = { 0 };
    for (int i = 0; i < operand_count; i++)
        operands[i] = strtoll(argv[FIRST_OPERAND_ARGUMENT + i], NULL, 0);

    struct sass_writer writer = { .arch = sass_arch_find(90), .scoreboard = strtoul(argv[1], NULL, 0) };
    sass_word word = sass_encode(&writer, strtoul(argv[2], NULL, 0), operands);
    return fwrite(&word, sizeof word, 1, stdout) != 1;
}
