/* Lists of machines, as Slurm writes them: "login,n[01-04,7]". */
#pragma once

#include <stddef.h>

#include "common/failure.h"

enum {
    HOST_LIST_LIMIT = 4096
};

/* Starts zeroed. */
struct host_list {
    char **names;
    size_t count;
};

/* Adds the names that it does not have yet, in order. None of them can be taken for an option, or holds shell syntax.
 */
int host_list_add(struct host_list *list, const char *text, struct failure *why);

void host_list_release(struct host_list *list);
