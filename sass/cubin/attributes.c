/* Walks the records of a .nv.info section. */
#include "sass/cubin/attributes.h"

#include "sass/cubin/unaligned.h"

enum {
    ANNOTATION_SPILL = 1
};

/* For attributes that are lists of equal entries, each starting with a pc: the size of an entry. */
static const uint8_t ENTRY_BYTES[UINT8_MAX + 1] = {
    [ATTRIBUTE_EXIT_INSTR_OFFSETS] = 4,        [ATTRIBUTE_S2RCTAID_INSTR_OFFSETS] = 4,
    [ATTRIBUTE_LD_CACHEMOD_INSTR_OFFSETS] = 4, [ATTRIBUTE_ATOM_SYS_INSTR_OFFSETS] = 4,
    [ATTRIBUTE_COOP_GROUP_INSTR_OFFSETS] = 4,  [ATTRIBUTE_ATOMF16_EMUL_INSTR_OFFSETS] = 4,
    [ATTRIBUTE_ATOM16_EMUL_INSTR_REG_MAP] = 8, [ATTRIBUTE_INT_WARP_WIDE_INSTR_OFFSETS] = 4,
    [ATTRIBUTE_MBARRIER_INSTR_OFFSETS] = 16,   [ATTRIBUTE_UNUSED_LOAD_BYTE_OFFSET] = 8,
    [ATTRIBUTE_SYSCALL_OFFSETS] = 4,           [ATTRIBUTE_SW_WAR_MEMBAR_SYS_INSTR_OFFSETS] = 4,
    [ATTRIBUTE_STACK_CANARY_TRAP_OFFSETS] = 4, [ATTRIBUTE_LOCAL_CTA_ASYNC_STORE_OFFSETS] = 4,
};

bool attribute_next(struct bytes section, size_t *cursor, struct attribute *out)
{
    struct attribute_header header;
    size_t left = section.size - *cursor;
    if (left < sizeof header)
        return false;
    memcpy(&header, section.data + *cursor, sizeof header);
    if (header.format < ATTRIBUTE_FORMAT_NONE || header.format > ATTRIBUTE_FORMAT_SIZED)
        return false;
    bool sized = header.format == ATTRIBUTE_FORMAT_SIZED;
    if (sized && header.value > left - sizeof header)
        return false;

    *out = (struct attribute){
        .id = header.id,
        .format = header.format,
        .start = *cursor,
        .value_offset = *cursor + (sized ? sizeof header : offsetof(struct attribute_header, value)),
        .value_size = sized ? header.value : sizeof header.value,
    };
    *cursor = out->value_offset + out->value_size;
    return true;
}

bool attribute_find(struct bytes section, enum attribute_id id, size_t value_size, struct attribute *out)
{
    for (size_t cursor = 0; attribute_next(section, &cursor, out);)
        if (out->id == id && out->value_size == value_size)
            return true;
    return false;
}

bool attribute_next_figure(struct bytes section, size_t *cursor, struct function_figure *out)
{
    struct attribute attribute;
    while (attribute_next(section, cursor, &attribute)) {
        if (attribute.value_size != sizeof out->symbol + sizeof out->value)
            continue;
        out->id = attribute.id;
        out->symbol = load_u32(section.data + attribute.value_offset);
        out->value_offset = attribute.value_offset + sizeof out->symbol;
        out->value = load_u32(section.data + out->value_offset);
        return true;
    }
    return false;
}

size_t jump_table_read(struct bytes entries, struct jump_table_header *out)
{
    if (entries.size < sizeof *out)
        return 0;
    memcpy(out, entries.data, sizeof *out);
    size_t size = sizeof *out + out->target_count * sizeof(uint32_t);
    return size <= entries.size ? size : 0;
}

size_t attribute_measure_entry(enum attribute_id id, struct bytes entries, size_t *pc_offset)
{
    struct jump_table_header table;
    *pc_offset = 0;
    switch (id) {
    case ATTRIBUTE_INDIRECT_BRANCH_TARGETS:
        return jump_table_read(entries, &table);
    case ATTRIBUTE_ANNOTATIONS:
        *pc_offset = sizeof(uint32_t);
        return entries.size >= 8 && load_u32(entries.data) == ANNOTATION_SPILL ? 8 : 0;
    default:
        return entries.size >= ENTRY_BYTES[id] ? ENTRY_BYTES[id] : 0;
    }
}
