/* Matches the relocations of .debug_line with the sections that a kernel's code was gathered from. */
#include "sass/line_table.h"

#include "sass/cubin/relocations.h"
#include "sass/cubin/subroutines.h"

static uint32_t find_section(const struct elf_file *elf, const char *name)
{
    for (uint32_t i = 1; i < elf->section_count; i++)
        if (elf->sections[i].sh_type == SHT_PROGBITS && strcmp(elf_section_name(elf, i), name) == 0)
            return i;
    return SHN_UNDEF;
}

struct line_table line_table_find(const struct cubin *cubin)
{
    const struct elf_file *elf = &cubin->elf;
    uint32_t lines = find_section(elf, ".debug_line");
    uint32_t names = lines ? find_section(elf, ".debug_str") : SHN_UNDEF;
    return (struct line_table){ .debug_line = elf_section_bytes(elf, lines),
                                .debug_str = elf_section_bytes(elf, names) };
}

static int add_sequences(const struct elf_file *elf, uint32_t relocations, struct subroutine part,
                         struct buffer *sequences)
{
    uint32_t code = elf_symbol(elf, part.symbol).section;
    int err = 0;
    for (size_t i = 0; i < relocation_count(elf, relocations) && !err; i++) {
        Elf64_Rela relocation = relocation_at(elf, relocations, i);
        if (ELF64_R_SYM(relocation.r_info) >= elf->symbol_count || relocation.r_offset > UINT32_MAX)
            continue;
        struct elf_symbol function = elf_symbol(elf, ELF64_R_SYM(relocation.r_info));
        uint64_t start = function.value + (uint64_t)relocation.r_addend;
        struct line_sequence sequence = { relocation.r_offset, part.pc + start, part.pc + part.size_bytes };
        if (function.section == code && start < part.size_bytes)
            err = buffer_append(sequences, &sequence, sizeof sequence);
    }
    return err;
}

int line_table_list_sequences(const struct cubin *cubin, const struct whole_kernel *kernel, struct buffer *sequences)
{
    const struct elf_file *elf = &cubin->elf;
    const struct subroutine alone = { kernel->function.symbol, 0, kernel->function.code.size };
    const struct subroutine *parts = kernel->parts.size ? (const struct subroutine *)kernel->parts.data : &alone;
    size_t part_count = kernel->parts.size / sizeof *parts ?: 1;
    uint32_t lines = find_section(elf, ".debug_line");
    int err = 0;
    for (uint32_t i = 1; lines && i < elf->section_count; i++) {
        const Elf64_Shdr *header = &elf->sections[i];
        if ((header->sh_type != SHT_RELA && header->sh_type != SHT_REL) || header->sh_info != lines)
            continue;
        for (size_t part = 0; part < part_count && !err; part++)
            err = add_sequences(elf, i, parts[part], sequences);
    }
    return err;
}
