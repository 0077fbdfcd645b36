/* Words as a shell would need them typed. */
#pragma once

#include <stdio.h>

/* Writes the word as it is if that is safe, and quoted otherwise. */
void shell_write_word(FILE *out, const char *word);

/* The NULL-terminated words as one command line, which the caller frees. Returns NULL without memory. */
char *shell_join(const char *const *words);
