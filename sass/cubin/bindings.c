/*
 * Resolves the relocations that name bound variables, and removes them so that the driver leaves the result alone.
 * Pointers in initialised data are resolved too, since code reaches the variable through those as well.
 */
#include "sass/cubin/edit_state.h"
#include "sass/cubin/relocations.h"
#include "sass/cubin/unaligned.h"

/* Every supported relocation changes the 8 bytes at its offset, or the upper 4 of them. */
enum {
    SITE_BYTES = 8,
    IMMEDIATE_OFFSET = 4,
};

static bool is_whole_address(uint32_t type)
{
    return type == R_CUDA_64 || type == R_CUDA_G64;
}

/* SHT_REL keeps the addend at the place to be patched. */
static uint64_t addend_of(const struct elf_file *elf, const Elf64_Shdr *table, const Elf64_Rela *relocation)
{
    struct bytes target = elf_section_bytes(elf, table->sh_info);
    if (table->sh_type == SHT_RELA || !is_whole_address(ELF64_R_TYPE(relocation->r_info)) || target.size < SITE_BYTES ||
        relocation->r_offset > target.size - SITE_BYTES)
        return relocation->r_addend;
    return load_u64(target.data + relocation->r_offset);
}

/* Returns the bound variable that `symbol + addend` means, and the address that it stands for; or 0 if it is none. */
static uint32_t resolve(const struct cubin_edit *edit, uint32_t symbol, uint64_t addend, uint64_t *address)
{
    const struct cubin *cubin = edit->cubin;
    if (edit->bindings[symbol].is_bound) {
        *address = edit->bindings[symbol].address + addend;
        return symbol;
    }
    struct elf_symbol base = elf_symbol(&cubin->elf, symbol);
    if (base.type != STT_SECTION)
        return 0;
    for (uint32_t i = cubin->sections[base.section].first_symbol; i; i = cubin->symbols[i].next_in_section) {
        struct elf_symbol variable = elf_symbol(&cubin->elf, i);
        uint64_t within = base.value + addend - variable.value;
        if (edit->bindings[i].is_bound && within < variable.size) {
            *address = edit->bindings[i].address + within;
            return i;
        }
    }
    return 0;
}

static int patch(struct cubin_edit *edit, const Elf64_Shdr *table, const Elf64_Rela *relocation, const char *variable,
                 uint64_t address)
{
    struct buffer *target = elf_draft_section(&edit->draft, table->sh_info);
    if (!target)
        return edit_out_of_memory(edit);
    if (target->size < SITE_BYTES || relocation->r_offset > target->size - SITE_BYTES)
        return FAIL(&edit->why, -EBADMSG, "a relocation for %s lies outside its section", variable);

    uint8_t *site = target->data + relocation->r_offset;
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    /* Half of an addend, kept in the instruction, would not show whether the other half carries into it. */
    bool addend_is_known = table->sh_type == SHT_RELA || load_u32(site + IMMEDIATE_OFFSET) == 0;
    if (is_whole_address(type))
        store_u64(site, address);
    else if (type == R_CUDA_ABS32_LO_32 && addend_is_known)
        store_u32(site + IMMEDIATE_OFFSET, (uint32_t)address);
    else if (type == R_CUDA_ABS32_HI_32 && addend_is_known)
        store_u32(site + IMMEDIATE_OFFSET, address >> 32);
    else
        return FAIL(&edit->why, -ENOTSUP, "%s is reached by a relocation of type %u, which we cannot resolve", variable,
                    type);
    return 0;
}

static int bind_relocations(struct cubin_edit *edit, uint32_t section)
{
    const struct elf_file *elf = &edit->cubin->elf;
    const Elf64_Shdr *table = &elf->sections[section];
    struct buffer *entries = elf_draft_section(&edit->draft, section);
    if (!entries)
        return edit_out_of_memory(edit);
    size_t entry_size = relocation_size(table);
    size_t kept = 0;
    for (size_t at = 0; at + entry_size <= entries->size; at += entry_size) {
        Elf64_Rela relocation = relocation_read(table, entries->data + at);
        uint64_t address = 0;
        uint32_t variable = resolve(edit, ELF64_R_SYM(relocation.r_info), addend_of(elf, table, &relocation), &address);
        if (!variable) {
            memcpy(entries->data + kept, &relocation, entry_size);
            kept += entry_size;
            continue;
        }
        int err = patch(edit, table, &relocation, elf_symbol(elf, variable).name, address);
        if (err)
            return err;
    }
    entries->size = kept;
    return 0;
}

int edit_apply_bindings(struct cubin_edit *edit)
{
    const struct elf_file *elf = &edit->cubin->elf;
    int err = 0;
    for (uint32_t i = 1; !err && i < elf->section_count; i++)
        if (loaded_relocation_count(elf, i))
            err = bind_relocations(edit, i);
    return err;
}
