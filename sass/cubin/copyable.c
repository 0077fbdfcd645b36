/* Tells from what a kernel reaches whether it can run in a second module. */
#include <errno.h>

#include "sass/cubin/reach.h"

int cubin_check_copyable(const struct cubin *cubin, const struct cubin_function *kernel, struct failure *why)
{
    AUTO(reach_release) struct reach reach = { 0 };
    if (reach_begin(&reach, cubin))
        return FAIL(why, -ENOMEM, "out of memory");
    reach_symbol(&reach, kernel->symbol);
    /* Whole-program code finds addresses in this bank by their offsets, with no relocation of its own. */
    for (uint32_t i = 1; i < cubin->elf.section_count; i++)
        if (strcmp(elf_section_name(&cubin->elf, i), ".nv.constant4") == 0)
            reach_section(&reach, i);

    if (reach.texture)
        return FAIL(why, -ENOTSUP, "it uses the texture or surface reference %.200s, which a copy would find unbound",
                    elf_symbol(&cubin->elf, reach.texture).name);
    if (!reach.function_pointer)
        return 0;
    struct elf_symbol function = elf_symbol(&cubin->elf, reach.function_pointer);
    if (function.other & STO_CUDA_ENTRY)
        return FAIL(why, -ENOTSUP, "it can launch %.200s from the device, where launches are not traced",
                    function.name);
    return FAIL(why, -ENOTSUP, "it takes the address of %.200s, which in a copy would be another address",
                function.name);
}
