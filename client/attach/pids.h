/* The process ids on a command line. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* Starts zeroed. The owner frees `pids`. */
struct pid_list {
    pid_t *pids;
    size_t count;
};

/* Adds each new id in the word, which may hold several, as "$(pgrep python)" does. Anything else is misuse. */
void pid_list_add_word(struct pid_list *list, const char *word);
