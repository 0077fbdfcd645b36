/* Reads a loaded ELF file from the memory of its process, which is right whatever has become of the file. */
#pragma once

#include "client/attach/ptrace/process.h"

struct extent {
    uint64_t start, size;
};

static inline bool extent_holds(struct extent extent, uint64_t address)
{
    return address - extent.start < extent.size;
}

/* The default version of a function that the image at `start` exports. It is all zeros if there is none. */
struct extent image_find_function(const struct process *process, uint64_t start, const char *name);

/* The address of `size` unused bytes between the end of the image's code and the end of that page, or 0. */
uint64_t image_find_spare_code(const struct process *process, uint64_t start, size_t size);
