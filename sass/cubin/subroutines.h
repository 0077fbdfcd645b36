/* Describes copies of functions as the compiler describes the subroutines in a kernel's section. */
#pragma once

#include "sass/cubin/elf_draft.h"
#include "sass/cubin/index.h"

struct subroutine {
    uint32_t symbol; /* Of the function that it is a copy of. */
    uint32_t pc;
    uint32_t size_bytes;
};

/* Sets the kernel's code, and gives it the symbols and attributes of the copies in there. Returns 0 or -ENOMEM. */
int subroutines_add(const struct cubin *cubin, struct elf_draft *draft, uint32_t kernel, struct bytes code,
                    const struct subroutine *copies, size_t count);
