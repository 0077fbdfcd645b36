/*
 * Gives a kernel the symbols of its copied callees, and their lists of special instructions. What they need of a
 * launch, such as registers, barriers and the driver's functions, the linker has already added to the kernel's own.
 */
#include "sass/cubin/subroutines.h"

#include <errno.h>

#include "common/macros.h"
#include "sass/cubin/attributes.h"
#include "sass/cubin/unaligned.h"

struct adoption {
    const struct cubin *cubin;
    struct elf_draft *draft;
    uint32_t kernel;
    uint32_t code_section;
};

static int append_name(struct buffer *names, const char *kernel, const char *callee)
{
    return buffer_append(names, "$", 1) || buffer_append(names, kernel, strlen(kernel)) ||
                   buffer_append(names, "$", 1) || buffer_append(names, callee, strlen(callee) + 1)
               ? -ENOMEM
               : 0;
}

/* It is weak, as the compiler's own helpers are, because a local symbol may not follow the global ones. */
static int add_symbol(const struct adoption *adoption, const char *name, uint64_t pc, uint64_t size_bytes)
{
    const struct elf_file *elf = &adoption->cubin->elf;
    struct buffer *symbols = elf_draft_section(adoption->draft, elf->symbol_table);
    struct buffer *names = elf_draft_section(adoption->draft, elf->sections[elf->symbol_table].sh_link);
    if (!symbols || !names)
        return -ENOMEM;
    Elf64_Sym symbol = {
        .st_name = names->size,
        .st_info = ELF64_ST_INFO(STB_WEAK, STT_FUNC),
        .st_shndx = elf_raw_symbol(elf, adoption->kernel).st_shndx,
        .st_value = pc,
        .st_size = size_bytes,
    };
    int err = append_name(names, elf_symbol(elf, adoption->kernel).name, name)
                  ?: buffer_append(symbols, &symbol, sizeof symbol);
    if (err || !elf->large_section_table)
        return err;
    struct buffer *sections = elf_draft_section(adoption->draft, elf->large_section_table);
    return sections ? buffer_append(sections, &adoption->code_section, sizeof adoption->code_section) : -ENOMEM;
}

/* The callee may have subroutines of its own. */
static int add_symbols(const struct adoption *adoption, const struct subroutine *copy)
{
    const struct cubin *cubin = adoption->cubin;
    struct elf_symbol callee = elf_symbol(&cubin->elf, copy->symbol);
    int err = add_symbol(adoption, callee.name, copy->pc, copy->size_bytes);
    for (uint32_t i = cubin->sections[callee.section].first_symbol; !err && i; i = cubin->symbols[i].next_in_section) {
        struct elf_symbol inner = elf_symbol(&cubin->elf, i);
        if (inner.type == STT_FUNC && inner.value && inner.value < copy->size_bytes)
            err = add_symbol(adoption, inner.name, copy->pc + inner.value,
                             MIN(inner.size, copy->size_bytes - inner.value));
    }
    return err;
}

/* Returns false unless the value is a list of instructions, all of whose entries we can read. */
static bool shift_entries(enum attribute_id id, uint8_t *entries, size_t size, uint32_t pc)
{
    /* It has an entry for each of COOP_GROUP_INSTR_OFFSETS, and no pc. */
    if (id == ATTRIBUTE_COOP_GROUP_MASK_REGIDS)
        return true;
    for (size_t entry_size, pc_offset; size; entries += entry_size, size -= entry_size) {
        entry_size = attribute_measure_entry(id, (struct bytes){ entries, size }, &pc_offset);
        if (!entry_size)
            return false;
        store_u32(entries + pc_offset, load_u32(entries + pc_offset) + pc);
        if (id == ATTRIBUTE_INDIRECT_BRANCH_TARGETS)
            for (size_t at = sizeof(struct jump_table_header); at < entry_size; at += sizeof(uint32_t))
                store_u32(entries + at, load_u32(entries + at) + pc);
    }
    return true;
}

/* Adds the entries to the list of that id. A list that is missing or full is started at the section's end. */
static int extend_list(struct buffer *attributes, enum attribute_id id, struct bytes entries)
{
    struct attribute list = { .start = attributes->size }, at;
    for (size_t cursor = 0; attribute_next(buffer_bytes(attributes), &cursor, &at);)
        if (at.id == id && at.format == ATTRIBUTE_FORMAT_SIZED && at.value_size + entries.size <= UINT16_MAX)
            list = at;
    struct attribute_header header = { ATTRIBUTE_FORMAT_SIZED, id, list.value_size + entries.size };
    if ((list.start == attributes->size && buffer_append(attributes, &header, sizeof header)) ||
        !buffer_reserve(attributes, entries.size))
        return -ENOMEM;
    size_t end = list.start + sizeof header + list.value_size;
    memmove(attributes->data + end + entries.size, attributes->data + end, attributes->size - end);
    memcpy(attributes->data + end, entries.data, entries.size);
    memcpy(attributes->data + list.start, &header, sizeof header);
    attributes->size += entries.size;
    return 0;
}

static int add_attributes(const struct adoption *adoption, const struct subroutine *copy)
{
    const struct cubin *cubin = adoption->cubin;
    uint32_t from = cubin->sections[elf_symbol(&cubin->elf, copy->symbol).section].attributes;
    struct bytes original = elf_section_bytes(&cubin->elf, from);
    struct buffer *kernels = elf_draft_section(adoption->draft, cubin->sections[adoption->code_section].attributes);
    AUTO(buffer_release) struct buffer own = { 0 };
    if (!kernels || buffer_append(&own, original.data, original.size))
        return -ENOMEM;
    struct attribute at;
    int err = 0;
    for (size_t cursor = 0; !err && attribute_next(original, &cursor, &at);) {
        uint8_t *entries = own.data + at.value_offset;
        if (at.format == ATTRIBUTE_FORMAT_SIZED && at.value_size &&
            shift_entries(at.id, entries, at.value_size, copy->pc))
            err = extend_list(kernels, at.id, (struct bytes){ entries, at.value_size });
    }
    return err;
}

int subroutines_add(const struct cubin *cubin, struct elf_draft *draft, uint32_t kernel, struct bytes code,
                    const struct subroutine *copies, size_t count)
{
    struct adoption adoption = { cubin, draft, kernel, elf_symbol(&cubin->elf, kernel).section };
    int err = elf_draft_set_code(draft, kernel, code);
    for (size_t i = 0; !err && i < count; i++)
        err = add_symbols(&adoption, &copies[i]) ?: add_attributes(&adoption, &copies[i]);
    return err;
}
