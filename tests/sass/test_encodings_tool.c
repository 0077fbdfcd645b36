/*
 * Writes to stdout the words for the rewriter's forms, as a writer emits them. Each line of stdin asks for one:
 *
 *     SM SCOREBOARD FORM [OPERAND...]
 */
#include <stdio.h>
#include <stdlib.h>

#include "sass/writer.h"

int main(void)
{
    for (char line[256], *rest; (rest = fgets(line, sizeof line, stdin));) {
        struct sass_writer writer = { .arch = sass_arch_find(strtoul(rest, &rest, 0)) };
        writer.scoreboard = strtoul(rest, &rest, 0);
        unsigned long op = strtoul(rest, &rest, 0);
        int64_t operands[SASS_OP_OPERANDS];
        for (int i = 0; i < SASS_OP_OPERANDS; i++)
            operands[i] = strtoll(rest, &rest, 0);
        if (!writer.arch || op >= OP_COUNT) {
            fprintf(stderr, "no such architecture or form: %s", line);
            return EXIT_FAILURE;
        }
        sass_word word = sass_encode(&writer, op, operands);
        fwrite(&word, sizeof word, 1, stdout);
    }
    return fflush(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
