/* Describes the functions and variables of an open cubin. */
#include "sass/cubin.h"

#include <errno.h>

#include "sass/cubin/attributes.h"
#include "sass/cubin/index.h"
#include "sass/cubin/relocations.h"
#include "sass/cubin/unaligned.h"
#include "sass/word.h"

enum {
    STT_CUDA_OBJECT = STT_LOPROC, /* A variable of an unlinked cubin. */
};

unsigned cubin_sm(const struct cubin *cubin)
{
    const Elf64_Ehdr *header = &cubin->elf.header;
    return (header->e_ident[EI_ABIVERSION] >= ABI_WITH_NOTES ? header->e_flags >> FLAGS_SM_SHIFT : header->e_flags) &
           0xff;
}

/* As opposed to a subroutine, which lives in another function's section. */
static bool owns_its_section(const struct cubin *cubin, uint32_t index, const struct elf_symbol *symbol)
{
    const Elf64_Shdr *section = &cubin->elf.sections[symbol->section];
    uint32_t owner = section->sh_info & CODE_INFO_SYMBOL_MASK;
    /* The cubins that cuBLAS assembles at run time name no owner. */
    return symbol->type == STT_FUNC && symbol->section != SHN_UNDEF && (section->sh_flags & SHF_EXECINSTR) &&
           (owner ? owner == index : symbol->value == 0);
}

static struct bytes attributes_of(const struct cubin *cubin, const struct cubin_function *function)
{
    uint32_t code = elf_symbol(&cubin->elf, function->symbol).section;
    return elf_section_bytes(&cubin->elf, cubin->sections[code].attributes);
}

static int count_parameters(const struct cubin *cubin, struct cubin_function *function, struct failure *why)
{
    struct bytes attributes = attributes_of(cubin, function);
    struct attribute attribute;
    size_t cursor = 0;
    while (attribute_next(attributes, &cursor, &attribute)) {
        if (attribute.id == ATTRIBUTE_KPARAM_INFO || attribute.id == ATTRIBUTE_KPARAM_INFO_V2)
            function->parameter_count++;
        else if (attribute.id == ATTRIBUTE_CBANK_PARAM_SIZE && attribute.value_size == sizeof(uint16_t))
            function->parameter_bytes = load_u16(attributes.data + attribute.value_offset);
    }
    return cursor == attributes.size ? 0 : FAIL(why, -EBADMSG, "the attributes of %s are damaged", function->name);
}

static int describe_function(const struct cubin *cubin, uint32_t index, struct cubin_function *out, struct failure *why)
{
    struct elf_symbol symbol = elf_symbol(&cubin->elf, index);
    const struct symbol_facts *facts = &cubin->symbols[index];
    *out = (struct cubin_function){
        .name = symbol.name,
        .symbol = index,
        .is_kernel = symbol.other & STO_CUDA_ENTRY,
        .code = elf_section_bytes(&cubin->elf, symbol.section),
        .registers = facts->registers,
        .stack_bytes = facts->stack_bytes,
    };
    if (!out->registers)
        out->registers = cubin->elf.sections[symbol.section].sh_info >> CODE_INFO_REGISTERS_SHIFT;
    if (symbol.value != 0 || out->code.size == 0 || out->code.size > INT32_MAX || out->registers > SASS_RZ)
        return FAIL(why, -EBADMSG, "%s has an impossible start, size or register count", symbol.name);
    return count_parameters(cubin, out, why);
}

int cubin_function_at(const struct cubin *cubin, uint32_t symbol, struct cubin_function *out, struct failure *why)
{
    struct elf_symbol found = elf_symbol(&cubin->elf, symbol);
    if (!owns_its_section(cubin, symbol, &found))
        return FAIL(why, -ENOENT, "%s is no function of the cubin", found.name);
    return describe_function(cubin, symbol, out, why);
}

int cubin_find_function(const struct cubin *cubin, const char *name, struct cubin_function *out, struct failure *why)
{
    for (uint32_t i = 1; i < cubin->elf.symbol_count; i++) {
        struct elf_symbol symbol = elf_symbol(&cubin->elf, i);
        if (owns_its_section(cubin, i, &symbol) && strcmp(symbol.name, name) == 0)
            return describe_function(cubin, i, out, why);
    }
    return FAIL(why, -ENOENT, "the cubin has no function %s", name);
}

int cubin_next_function(const struct cubin *cubin, uint32_t *cursor, struct cubin_function *out, struct failure *why)
{
    while (*cursor < cubin->elf.symbol_count) {
        uint32_t index = (*cursor)++;
        struct elf_symbol symbol = elf_symbol(&cubin->elf, index);
        if (owns_its_section(cubin, index, &symbol)) {
            int err = describe_function(cubin, index, out, why);
            return err ? err : 1;
        }
    }
    return 0;
}

int cubin_list_relocated(const struct cubin *cubin, const struct cubin_function *function, struct buffer *pcs,
                         struct failure *why)
{
    uint32_t code = elf_symbol(&cubin->elf, function->symbol).section;
    for (uint32_t table = cubin->sections[code].first_owned; table; table = cubin->sections[table].next_owned) {
        size_t count = loaded_relocation_count(&cubin->elf, table);
        for (size_t i = 0; i < count; i++) {
            uint32_t pc = relocation_at(&cubin->elf, table, i).r_offset;
            if (buffer_append(pcs, &pc, sizeof pc))
                return FAIL(why, -ENOMEM, "out of memory");
        }
    }
    return 0;
}

int cubin_list_subroutines(const struct cubin *cubin, const struct cubin_function *function, struct buffer *pcs,
                           struct failure *why)
{
    uint32_t code = elf_symbol(&cubin->elf, function->symbol).section;
    for (uint32_t i = cubin->sections[code].first_symbol; i; i = cubin->symbols[i].next_in_section) {
        struct elf_symbol symbol = elf_symbol(&cubin->elf, i);
        if (symbol.type != STT_FUNC || symbol.value == 0)
            continue;
        if (symbol.value >= function->code.size)
            return FAIL(why, -EBADMSG, "the subroutine %s lies outside its section", symbol.name);
        uint32_t pc = symbol.value;
        if (buffer_append(pcs, &pc, sizeof pc))
            return FAIL(why, -ENOMEM, "out of memory");
    }
    return 0;
}

static int list_table_entries(struct bytes tables, struct buffer *jumps, struct failure *why)
{
    while (tables.size) {
        struct jump_table_header table;
        size_t size = jump_table_read(tables, &table);
        if (!size)
            return FAIL(why, -EBADMSG, "a jump table is cut off");
        for (size_t at = sizeof table; at < size; at += sizeof(uint32_t)) {
            struct cubin_jump jump = { table.branch_pc, load_u32(tables.data + at) };
            if (buffer_append(jumps, &jump, sizeof jump))
                return FAIL(why, -ENOMEM, "out of memory");
        }
        tables = (struct bytes){ tables.data + size, tables.size - size };
    }
    return 0;
}

int cubin_list_jumps(const struct cubin *cubin, const struct cubin_function *function, struct buffer *jumps,
                     struct failure *why)
{
    struct bytes attributes = attributes_of(cubin, function);
    struct attribute attribute;
    int err = 0;
    for (size_t cursor = 0; !err && attribute_next(attributes, &cursor, &attribute);)
        if (attribute.id == ATTRIBUTE_INDIRECT_BRANCH_TARGETS)
            err = list_table_entries((struct bytes){ attributes.data + attribute.value_offset, attribute.value_size },
                                     jumps, why);
    return err;
}

/* Returns false for a symbol that is no variable of the module, as one in shared memory is not. */
static bool describe_variable(const struct cubin *cubin, uint32_t index, struct cubin_variable *out)
{
    struct elf_symbol symbol = elf_symbol(&cubin->elf, index);
    if (symbol.type != STT_OBJECT && symbol.type != STT_CUDA_OBJECT)
        return false;
    const char *section = elf_section_name(&cubin->elf, symbol.section);
    /* A relocation against the section itself may mean any variable in it. */
    uint32_t section_symbol = cubin->sections[symbol.section].own_symbol;
    *out = (struct cubin_variable){
        .name = symbol.name,
        .symbol = index,
        .offset = symbol.value,
        .size = symbol.size,
        .is_constant = strcmp(section, ".nv.constant3") == 0,
        .is_referenced =
            cubin->symbols[index].is_relocated || (section_symbol && cubin->symbols[section_symbol].is_relocated),
    };
    out->is_initialised = out->is_constant || strcmp(section, ".nv.global.init") == 0;
    return out->is_initialised || cubin_section_is_global(cubin, symbol.section);
}

struct bytes cubin_variable_bytes(const struct cubin *cubin, const struct cubin_variable *variable)
{
    struct bytes all = elf_section_bytes(&cubin->elf, elf_symbol(&cubin->elf, variable->symbol).section);
    return all.size ? (struct bytes){ all.data + variable->offset, variable->size } : all;
}

int cubin_next_variable(const struct cubin *cubin, uint32_t *cursor, struct cubin_variable *out, struct failure *why)
{
    while (*cursor < cubin->elf.symbol_count) {
        if (!describe_variable(cubin, (*cursor)++, out))
            continue;
        uint64_t room = cubin->elf.sections[elf_symbol(&cubin->elf, out->symbol).section].sh_size;
        if (out->offset > room || out->size > room - out->offset)
            return FAIL(why, -EBADMSG, "the variable %s lies outside its section", out->name);
        return 1;
    }
    return 0;
}
