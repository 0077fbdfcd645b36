/*
 * Takes out of a cubin's tables whatever the kernel does not need. Symbols keep their numbers, so that no attribute can
 * come to name another one: a symbol that goes is left blank, as the compiler leaves those that it drops.
 */
#include "sass/cubin_trim.h"

#include <errno.h>

#include "common/macros.h"
#include "sass/cubin/attributes.h"
#include "sass/cubin/elf_draft.h"
#include "sass/cubin/needs.h"
#include "sass/cubin/relocations.h"
#include "sass/cubin/unaligned.h"

struct trim {
    const struct cubin *cubin;
    const struct elf_file *elf;
    struct reach needed;
    struct elf_draft draft;
    uint32_t *numbers;      /* For each section, its new number or 0. */
    uint64_t *values;       /* For each symbol, its new offset. */
    size_t prototypes_size; /* The symbols' names start with the prototypes, whose offsets must not change. */
};

/* Appends the variable's relocations to their tables, which have been emptied. */
static int move_relocations(struct trim *trim, const struct elf_symbol *variable, uint64_t new_offset)
{
    const struct section_links *links = trim->cubin->sections;
    for (uint32_t table = links[variable->section].first_owned; table; table = links[table].next_owned) {
        size_t count = loaded_relocation_count(trim->elf, table);
        for (size_t i = 0; i < count; i++) {
            Elf64_Rela relocation = relocation_at(trim->elf, table, i);
            uint64_t within = relocation.r_offset - variable->value;
            if (within >= variable->size)
                continue;
            relocation.r_offset = new_offset + within;
            trim->needed.sections[table] = true;
            if (buffer_append(&trim->draft.contents[table], &relocation, relocation_size(&trim->elf->sections[table])))
                return -ENOMEM;
        }
    }
    return 0;
}

static int keep_variable(struct trim *trim, uint32_t index, struct failure *why)
{
    struct elf_symbol variable = elf_symbol(trim->elf, index);
    const Elf64_Shdr *old = &trim->elf->sections[variable.section];
    if (variable.value > old->sh_size || variable.size > old->sh_size - variable.value ||
        old->sh_addralign > LARGEST_SANE_ALIGNMENT)
        return FAIL(why, -EBADMSG, "the variable %.200s lies outside its section", variable.name);
    Elf64_Xword *size = &trim->draft.headers[variable.section].sh_size;
    uint64_t offset = trim->values[index] = ALIGN_UP(*size, MAX(old->sh_addralign, 1));
    *size = offset + variable.size;
    trim->needed.sections[variable.section] = true;
    trim->needed.symbols[trim->cubin->sections[variable.section].own_symbol] = true;
    if (old->sh_type == SHT_NOBITS)
        return 0;

    struct buffer *data = &trim->draft.contents[variable.section];
    if (!buffer_append_zeros(data, *size - data->size))
        return -ENOMEM;
    memcpy(data->data + offset, elf_section_bytes(trim->elf, variable.section).data + variable.value, variable.size);
    return move_relocations(trim, &variable, offset);
}

/* Fills a section of global variables anew, with those that are needed. Without any, it stays unneeded. */
static int pack_variables(struct trim *trim, uint32_t section, struct failure *why)
{
    const struct cubin *cubin = trim->cubin;
    int err = elf_draft_empty_section(&trim->draft, section) ? 0 : -ENOMEM;
    trim->draft.headers[section].sh_size = 0;
    for (uint32_t i = cubin->sections[section].first_owned; !err && i; i = cubin->sections[i].next_owned)
        err = elf_draft_empty_section(&trim->draft, i) ? 0 : -ENOMEM;
    for (uint32_t i = cubin->sections[section].first_symbol; !err && i; i = cubin->symbols[i].next_in_section)
        if (trim->needed.symbols[i] && i != cubin->sections[section].own_symbol)
            err = keep_variable(trim, i, why);
    return err;
}

static int filter_figures(struct trim *trim, uint32_t section)
{
    struct bytes old = elf_section_bytes(trim->elf, section);
    struct buffer *kept = elf_draft_empty_section(&trim->draft, section);
    int err = kept ? 0 : -ENOMEM;
    struct attribute at;
    for (size_t cursor = 0; !err && attribute_next(old, &cursor, &at);)
        if (at.format != ATTRIBUTE_FORMAT_SIZED || trim->needed.symbols[load_u32(old.data + at.value_offset)])
            err = buffer_append(kept, old.data + at.start, cursor - at.start);
    return err;
}

static int filter_pairs(struct trim *trim, uint32_t section)
{
    struct buffer *kept = elf_draft_empty_section(&trim->draft, section);
    int err = kept ? 0 : -ENOMEM;
    struct function_pair pair = { 0 };
    for (size_t cursor = 0; !err && function_pair_next(elf_section_bytes(trim->elf, section), &cursor, &pair);) {
        if (pair.symbol && !trim->needed.symbols[pair.symbol])
            continue;
        if (pair.symbol && pair.kind != PAIR_CALL && pair.kind != PAIR_REFERENCE) {
            const char *prototype = (const char *)trim->elf->symbol_names.data + pair.value;
            trim->prototypes_size = MAX(trim->prototypes_size, pair.value + strlen(prototype) + 1);
        }
        err = buffer_append(kept, (uint32_t[]){ pair.symbol, pair.value }, 2 * sizeof(uint32_t));
    }
    /* The linker writes no list of prototypes that would be empty. */
    if (!err && !kept->size)
        trim->needed.sections[section] = trim->needed.symbols[trim->cubin->sections[section].own_symbol] = false;
    return err;
}

static int filter_sections(struct trim *trim, struct failure *why)
{
    int err = 0;
    for (uint32_t i = 0; i < trim->elf->symbol_count; i++)
        trim->values[i] = elf_symbol(trim->elf, i).value;
    for (uint32_t i = 1; !err && i < trim->elf->section_count; i++) {
        if (cubin_section_is_global(trim->cubin, i) && !trim->needed.sections[i])
            err = pack_variables(trim, i, why);
        else if (i == trim->cubin->module_attributes)
            err = filter_figures(trim, i);
        else if (section_has_function_pairs(&trim->elf->sections[i]))
            err = filter_pairs(trim, i);
    }
    return err;
}

static int number_sections(struct trim *trim, struct failure *why)
{
    uint32_t count = 0;
    for (uint32_t i = 1; i < trim->elf->section_count; i++)
        trim->numbers[i] = trim->needed.sections[i] ? ++count : 0;
    if (count + 1 >= SHN_LORESERVE)
        return FAIL(why, -ENOTSUP, "the kernel needs %u sections", count);
    for (uint32_t i = 1; i < trim->elf->section_count; i++) {
        Elf64_Shdr *header = &trim->draft.headers[i];
        header->sh_link = trim->numbers[header->sh_link];
        if (trim->cubin->sections[i].owner)
            header->sh_info = trim->numbers[header->sh_info];
    }
    return 0;
}

static int add_name(struct buffer *names, const char *name, Elf64_Word *offset)
{
    *offset = *name ? names->size : 0;
    return *name ? buffer_append(names, name, strlen(name) + 1) : 0;
}

static int add_symbol(struct trim *trim, uint32_t index, struct buffer *symbols, struct buffer *names)
{
    struct elf_symbol symbol = elf_symbol(trim->elf, index);
    Elf64_Sym raw = { .st_other = STV_INTERNAL };
    if (!index || trim->needed.symbols[index]) {
        raw = elf_raw_symbol(trim->elf, index);
        raw.st_value = trim->values[index];
        if (symbol.section)
            raw.st_shndx = trim->numbers[symbol.section];
        if (add_name(names, symbol.name, &raw.st_name))
            return -ENOMEM;
    }
    return buffer_append(symbols, &raw, sizeof raw);
}

static int write_symbols_and_names(struct trim *trim)
{
    const struct elf_file *elf = trim->elf;
    struct buffer *symbols = elf_draft_empty_section(&trim->draft, elf->symbol_table);
    struct buffer *names = elf_draft_empty_section(&trim->draft, elf->sections[elf->symbol_table].sh_link);
    struct buffer *section_names = elf_draft_empty_section(&trim->draft, elf->section_name_table);
    if (!symbols || !names || !section_names)
        return -ENOMEM;
    int err = buffer_append(names, elf->symbol_names.data, MAX(trim->prototypes_size, 1))
                  ?: buffer_append(section_names, "", 1);
    for (uint32_t i = 0; !err && i < elf->symbol_count; i++)
        err = add_symbol(trim, i, symbols, names);
    for (uint32_t i = 1; !err && i < elf->section_count; i++)
        if (trim->numbers[i])
            err = add_name(section_names, elf_section_name(elf, i), &trim->draft.headers[i].sh_name);
    return err;
}

static int trim_into(struct trim *trim, uint32_t kernel, struct buffer *out, struct failure *why)
{
    trim->numbers = calloc(trim->elf->section_count, sizeof *trim->numbers);
    trim->values = calloc(trim->elf->symbol_count, sizeof *trim->values);
    if (!trim->numbers || !trim->values || reach_begin(&trim->needed, trim->cubin) ||
        elf_draft_begin(&trim->draft, trim->elf))
        return -ENOMEM;
    int err = needs_find(&trim->needed, kernel, why);
    if (!err)
        err = filter_sections(trim, why);
    if (!err)
        err = number_sections(trim, why);
    if (!err)
        err = write_symbols_and_names(trim);
    return err ?: elf_draft_write_subset(&trim->draft, trim->numbers, out);
}

int cubin_trim(const struct cubin *cubin, const struct cubin_function *kernel, struct buffer *out, struct failure *why)
{
    struct trim trim = { .cubin = cubin, .elf = &cubin->elf };
    int err = trim_into(&trim, kernel->symbol, out, why);
    reach_release(&trim.needed);
    elf_draft_release(&trim.draft);
    free(trim.numbers);
    free(trim.values);
    return err == -ENOMEM ? FAIL(why, err, "out of memory") : err;
}
