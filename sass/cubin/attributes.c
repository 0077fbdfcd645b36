/* Walks the records of a .nv.info section. */
#include "sass/cubin/attributes.h"

#include "sass/cubin/unaligned.h"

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
