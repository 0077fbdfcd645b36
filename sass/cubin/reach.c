/* Follows relocations without recursion. */
#include "sass/cubin/reach.h"

#include <errno.h>

#include "sass/cubin/relocations.h"

enum {
    STT_CUDA_TEXTURE = STT_LOOS,
    STT_CUDA_SAMPLER = STT_LOOS + 2,
};

/* A range whose relocations are still to be followed. There is at most one for each section and each symbol. */
struct reach_step {
    uint32_t section;
    uint64_t offset;
    uint64_t size;
};

int reach_begin(struct reach *reach, const struct cubin *cubin)
{
    const struct elf_file *elf = &cubin->elf;
    reach->cubin = cubin;
    reach->symbols = calloc(elf->symbol_count, sizeof *reach->symbols);
    reach->sections = calloc(elf->section_count, sizeof *reach->sections);
    reach->steps = calloc((size_t)elf->symbol_count + elf->section_count, sizeof *reach->steps);
    return reach->symbols && reach->sections && reach->steps ? 0 : -ENOMEM;
}

void reach_release(struct reach *reach)
{
    free(reach->symbols);
    free(reach->sections);
    free(reach->steps);
    *reach = (struct reach){ 0 };
}

static void mark_section(struct reach *reach, uint32_t section)
{
    const struct cubin *cubin = reach->cubin;
    if (section == SHN_UNDEF || reach->sections[section])
        return;
    reach->sections[section] = true;
    for (uint32_t i = cubin->sections[section].first_symbol; i; i = cubin->symbols[i].next_in_section)
        reach->symbols[i] = true;
    reach->steps[reach->step_count++] = (struct reach_step){ section, 0, UINT64_MAX };
}

static void mark_symbol(struct reach *reach, uint32_t index)
{
    if (reach->symbols[index])
        return;
    reach->symbols[index] = true;
    struct elf_symbol symbol = elf_symbol(&reach->cubin->elf, index);
    if (symbol.type != STT_SECTION && cubin_section_is_global(reach->cubin, symbol.section))
        reach->steps[reach->step_count++] = (struct reach_step){ symbol.section, symbol.value, symbol.size };
    else
        mark_section(reach, symbol.section);
}

static void follow_relocation(struct reach *reach, const Elf64_Rela *relocation)
{
    uint32_t index = ELF64_R_SYM(relocation->r_info);
    struct elf_symbol symbol = elf_symbol(&reach->cubin->elf, index);
    /* With an addend, it is a return address. */
    if (cubin_section_is_code(reach->cubin, symbol.section) && !relocation->r_addend && !relocation_is_call(relocation))
        reach->function_pointer = index;
    if (symbol.type >= STT_CUDA_TEXTURE && symbol.type <= STT_CUDA_SAMPLER)
        reach->texture = index;
    mark_symbol(reach, index);
}

static void take_step(struct reach *reach, struct reach_step step)
{
    const struct cubin *cubin = reach->cubin;
    for (uint32_t i = cubin->sections[step.section].first_owned; i; i = cubin->sections[i].next_owned) {
        if (step.size == UINT64_MAX)
            mark_section(reach, i);
        size_t count = loaded_relocation_count(&cubin->elf, i);
        for (size_t j = 0; j < count; j++) {
            Elf64_Rela relocation = relocation_at(&cubin->elf, i, j);
            if (relocation.r_offset - step.offset < step.size)
                follow_relocation(reach, &relocation);
        }
    }
}

static void take_steps(struct reach *reach)
{
    while (reach->step_count)
        take_step(reach, reach->steps[--reach->step_count]);
}

void reach_symbol(struct reach *reach, uint32_t symbol)
{
    mark_symbol(reach, symbol);
    take_steps(reach);
}

void reach_section(struct reach *reach, uint32_t section)
{
    mark_section(reach, section);
    take_steps(reach);
}
