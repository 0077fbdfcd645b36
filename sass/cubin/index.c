/* Opens a cubin, in time linear in the number of its sections, symbols and relocations. */
#include "sass/cubin/index.h"

#include <errno.h>

#include "sass/cubin/attributes.h"
#include "sass/cubin/relocations.h"

static const char PARAMETER_BANK_PREFIX[] = ".nv.constant0.";

static void index_sections(struct cubin *cubin)
{
    const struct elf_file *elf = &cubin->elf;
    for (uint32_t i = 1; i < elf->section_count; i++) {
        uint32_t owner = elf->sections[i].sh_info;
        const char *name = elf_section_name(elf, i);
        if (owner >= elf->section_count)
            continue;
        if (elf->sections[i].sh_type == SHT_CUDA_INFO && strcmp(name, ".nv.info") == 0)
            cubin->module_attributes = i;
        else if (elf->sections[i].sh_type == SHT_CUDA_INFO)
            cubin->sections[owner].attributes = i;
        else if (strncmp(name, PARAMETER_BANK_PREFIX, strlen(PARAMETER_BANK_PREFIX)) == 0)
            cubin->sections[owner].parameter_bank = i;
    }
}

static void index_owners(struct cubin *cubin)
{
    for (uint32_t i = cubin->elf.section_count - 1; i > 0; i--) {
        const Elf64_Shdr *header = &cubin->elf.sections[i];
        uint32_t owner = header->sh_info;
        /* For code and for the symbol table, the field holds a symbol's number. */
        if (!owner || owner >= cubin->elf.section_count || cubin_section_is_code(cubin, i) ||
            header->sh_type == SHT_SYMTAB)
            continue;
        cubin->sections[i].owner = owner;
        cubin->sections[i].next_owned = cubin->sections[owner].first_owned;
        cubin->sections[owner].first_owned = i;
    }
}

static void index_symbols(struct cubin *cubin)
{
    for (uint32_t i = cubin->elf.symbol_count - 1; i > 0; i--) {
        struct elf_symbol symbol = elf_symbol(&cubin->elf, i);
        struct section_links *section = &cubin->sections[symbol.section];
        cubin->symbols[i].next_in_section = section->first_symbol;
        section->first_symbol = i;
        if (symbol.type == STT_SECTION)
            section->own_symbol = i;
    }
}

static int index_figures(struct cubin *cubin, struct failure *why)
{
    struct bytes attributes = elf_section_bytes(&cubin->elf, cubin->module_attributes);
    struct function_figure figure;
    size_t cursor = 0;
    while (attribute_next_figure(attributes, &cursor, &figure)) {
        if (figure.symbol >= cubin->elf.symbol_count)
            continue;
        if (figure.id == ATTRIBUTE_REGCOUNT)
            cubin->symbols[figure.symbol].registers = figure.value;
        else if (figure.id == ATTRIBUTE_MIN_STACK_SIZE)
            cubin->symbols[figure.symbol].stack_bytes = figure.value;
    }
    return cursor == attributes.size ? 0 : FAIL(why, -EBADMSG, "the cubin's .nv.info is damaged");
}

static int index_relocations(struct cubin *cubin, uint32_t section, struct failure *why)
{
    const struct elf_file *elf = &cubin->elf;
    const Elf64_Shdr *table = &elf->sections[section];
    struct bytes entries = elf_section_bytes(elf, section);
    if (entries.size % relocation_size(table))
        return FAIL(why, -EBADMSG, "%s ends within a relocation", elf_section_name(elf, section));
    for (size_t at = 0; at < entries.size; at += relocation_size(table)) {
        uint32_t symbol = ELF64_R_SYM(relocation_read(table, entries.data + at).r_info);
        if (symbol >= elf->symbol_count)
            return FAIL(why, -EBADMSG, "%s names a symbol that does not exist", elf_section_name(elf, section));
        cubin->symbols[symbol].is_relocated = true;
    }
    return 0;
}

static int build_index(struct cubin *cubin, struct failure *why)
{
    cubin->sections = calloc(cubin->elf.section_count, sizeof *cubin->sections);
    cubin->symbols = calloc(cubin->elf.symbol_count, sizeof *cubin->symbols);
    if (!cubin->sections || !cubin->symbols)
        return FAIL(why, -ENOMEM, "out of memory");
    index_sections(cubin);
    index_owners(cubin);
    index_symbols(cubin);
    int err = index_figures(cubin, why);
    for (uint32_t i = 1; !err && i < cubin->elf.section_count; i++)
        if (relocates_loaded_section(&cubin->elf, i))
            err = index_relocations(cubin, i, why);
    return err;
}

int cubin_open(struct bytes image, struct cubin **out, struct failure *why)
{
    struct cubin *cubin = calloc(1, sizeof *cubin);
    if (!cubin)
        return FAIL(why, -ENOMEM, "out of memory");
    int err = elf_open(&cubin->elf, image, why);
    if (!err)
        err = build_index(cubin, why);
    if (err) {
        cubin_free(cubin);
        return err;
    }
    *out = cubin;
    return 0;
}

void cubin_free(struct cubin *cubin)
{
    if (!cubin)
        return;
    elf_release(&cubin->elf);
    free(cubin->sections);
    free(cubin->symbols);
    free(cubin);
}
