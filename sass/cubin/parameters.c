/* Gives a kernel one more parameter, with the attributes that the compiler would have written for it. */
#include <string.h>

#include "common/macros.h"
#include "sass/cubin/attributes.h"
#include "sass/cubin/edit_state.h"

enum {
    PARAMETER_ALIGNMENT = 8,
    /* The compiler describes up to this many bytes of parameters with KPARAM_INFO, and more with KPARAM_INFO_V2. */
    MAX_PARAMETER_BYTES = 4352,
    MAX_PARAMETER_BYTES_V2 = 32764,
    KPARAM_DEFAULT_BANK = 0x1f << 12,
    KPARAM_SIZE_SHIFT = 18,
};

/* The value of KPARAM_INFO and of KPARAM_INFO_V2, which pack the last word differently. */
struct parameter_info {
    uint32_t index; /* Always 0. */
    uint16_t ordinal;
    uint16_t offset;
    uint32_t size_and_flags;
};

/* The value of PARAM_CBANK: where in constant bank 0 the parameters are. */
struct parameter_area {
    uint32_t bank_symbol;
    uint16_t offset;
    uint16_t size;
};

static int insert_attribute(struct buffer *attributes, size_t at, enum attribute_id id, const void *value, size_t size)
{
    bool in_header = size == sizeof(uint16_t);
    struct attribute_header header = { in_header ? ATTRIBUTE_FORMAT_HALF : ATTRIBUTE_FORMAT_SIZED, id, size };
    size_t record_size = sizeof header + (in_header ? 0 : size);
    if (!buffer_reserve(attributes, record_size))
        return -ENOMEM;
    uint8_t *record = attributes->data + at;
    memmove(record + record_size, record, attributes->size - at);
    memcpy(record, &header, sizeof header);
    memcpy(record + record_size - size, value, size);
    attributes->size += record_size;
    return 0;
}

static int set_attribute(struct buffer *attributes, enum attribute_id id, const void *value, size_t size)
{
    struct attribute old;
    if (!attribute_find(buffer_bytes(attributes), id, size, &old))
        return insert_attribute(attributes, attributes->size, id, value, size);
    memcpy(attributes->data + old.value_offset, value, size);
    return 0;
}

/* A kernel without parameters has no PARAM_CBANK, and a bank that ends where they would start. */
static int find_area(struct cubin_edit *edit, struct bytes attributes, size_t bank_size, struct parameter_area *out)
{
    const struct section_links *sections = edit->cubin->sections;
    *out = (struct parameter_area){ sections[sections[edit->code_section].parameter_bank].own_symbol, bank_size, 0 };
    struct attribute stated;
    if (attribute_find(attributes, ATTRIBUTE_PARAM_CBANK, sizeof *out, &stated))
        memcpy(out, attributes.data + stated.value_offset, sizeof *out);

    if (!out->bank_symbol || !out->offset || out->offset % PARAMETER_ALIGNMENT ||
        out->size != edit->kernel.parameter_bytes)
        return FAIL(&edit->why, -ENOTSUP, "the cubin does not make clear where the kernel's parameters are");
    if (out->offset + out->size != bank_size)
        return FAIL(&edit->why, -ENOTSUP, "constant bank 0 does not end with the kernel's parameters");
    return 0;
}

static int describe_parameter(struct cubin_edit *edit, struct buffer *attributes, uint32_t offset, uint32_t size_bytes)
{
    struct attribute first = { 0 };
    struct parameter_info info = { .ordinal = edit->kernel.parameter_count, .offset = offset };
    bool is_v2 = attribute_find(buffer_bytes(attributes), ATTRIBUTE_KPARAM_INFO_V2, sizeof info, &first);
    if (!is_v2 && !attribute_find(buffer_bytes(attributes), ATTRIBUTE_KPARAM_INFO, sizeof info, &first))
        first.start = attributes->size;

    uint32_t limit = is_v2 ? MAX_PARAMETER_BYTES_V2 : MAX_PARAMETER_BYTES;
    if ((uint64_t)offset + size_bytes > limit)
        return FAIL(&edit->why, -ENOTSUP, "the kernel's %u bytes of parameters leave no room for %u more within %u",
                    edit->kernel.parameter_bytes, size_bytes, limit);
    info.size_and_flags = is_v2 ? size_bytes : size_bytes << KPARAM_SIZE_SHIFT | KPARAM_DEFAULT_BANK;
    enum attribute_id id = is_v2 ? ATTRIBUTE_KPARAM_INFO_V2 : ATTRIBUTE_KPARAM_INFO;
    return insert_attribute(attributes, first.start, id, &info, sizeof info) ? edit_out_of_memory(edit) : 0;
}

static int grow_area(struct buffer *attributes, struct buffer *bank, struct parameter_area area, uint16_t new_size)
{
    if (!buffer_append_zeros(bank, new_size - area.size))
        return -ENOMEM;
    area.size = new_size;
    int err = set_attribute(attributes, ATTRIBUTE_CBANK_PARAM_SIZE, &area.size, sizeof area.size);
    return err ? err : set_attribute(attributes, ATTRIBUTE_PARAM_CBANK, &area, sizeof area);
}

int edit_add_parameter(struct cubin_edit *edit, uint32_t size_bytes, struct cubin_parameter *out)
{
    const struct section_links *links = &edit->cubin->sections[edit->code_section];
    if (!links->attributes || !links->parameter_bank)
        return FAIL(&edit->why, -ENOTSUP, "the function has no constant bank for parameters");
    struct buffer *attributes = elf_draft_section(&edit->draft, links->attributes);
    struct buffer *bank = elf_draft_section(&edit->draft, links->parameter_bank);
    if (!attributes || !bank)
        return edit_out_of_memory(edit);

    struct parameter_area area;
    uint32_t offset = ALIGN_UP(edit->kernel.parameter_bytes, PARAMETER_ALIGNMENT);
    int err = find_area(edit, buffer_bytes(attributes), bank->size, &area);
    if (!err)
        err = describe_parameter(edit, attributes, offset, size_bytes);
    if (err)
        return err;
    if (grow_area(attributes, bank, area, offset + size_bytes))
        return edit_out_of_memory(edit);
    edit->kernel.parameter_count++;
    edit->kernel.parameter_bytes = offset + size_bytes;
    *out = (struct cubin_parameter){ .offset = offset, .bank_offset = area.offset + offset };
    return 0;
}
