/* Turns other libraries' calls of a function to one of ours. Unlike LD_PRELOAD, it works in a library loaded late. */
#pragma once

#include <stddef.h>

struct redirection {
    const char *name;
    void *replacement; /* NULL for the function that the loader would choose. */
};

/* Changes the import tables of the program and of the libraries loaded so far, but not our own. */
void imports_redirect(const struct redirection *redirections, size_t count);
