/* Decides where probes go, and writes a copy of the kernel with the probes among its instructions. */
#pragma once

#include "sass/counters.h"
#include "sass/cubin_edit.h"

struct weaver {
    const struct twin_frame *frame;
    const struct counters *counters;
    struct probe *const *probes;
    unsigned probe_count;
    bool needs_stack_pointer;
    struct sass_writer *writer;
    struct cubin_edit *edit;
};

/* Returns -ENOTSUP for code that cannot be moved, or -ENOMEM. */
int weaver_write(const struct weaver *self, struct failure *why);
