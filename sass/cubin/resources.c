/* Raises the registers and the stack that the driver gives a kernel. */
#include "sass/cubin/attributes.h"
#include "sass/cubin/edit_state.h"
#include "sass/cubin/unaligned.h"
#include "sass/word.h"

static bool find_figure(const struct cubin_edit *edit, const struct buffer *attributes, enum attribute_id id,
                        struct function_figure *out)
{
    for (size_t cursor = 0; attribute_next_figure(buffer_bytes(attributes), &cursor, out);)
        if (out->id == id && out->symbol == edit->kernel.symbol)
            return true;
    return false;
}

/* The compiler never exceeds the limit that it was given, so the driver may count on that. */
static int raise_register_limit(struct cubin_edit *edit, unsigned registers)
{
    struct buffer *attributes = elf_draft_section(&edit->draft, edit->cubin->sections[edit->code_section].attributes);
    if (!attributes)
        return edit_out_of_memory(edit);
    struct attribute limit;
    if (attribute_find(buffer_bytes(attributes), ATTRIBUTE_MAXREG_COUNT, sizeof(uint16_t), &limit) &&
        load_u16(attributes->data + limit.value_offset) < registers)
        store_u16(attributes->data + limit.value_offset, registers);
    return 0;
}

int edit_raise_registers(struct cubin_edit *edit, unsigned registers)
{
    if (registers > SASS_RZ)
        return FAIL(&edit->why, -EINVAL, "no kernel can have %u registers", registers);
    if (registers <= edit->kernel.registers)
        return 0;
    struct buffer *attributes = elf_draft_section(&edit->draft, edit->cubin->module_attributes);
    if (!attributes)
        return edit_out_of_memory(edit);

    struct function_figure count;
    Elf64_Word *code_info = &edit->draft.headers[edit->code_section].sh_info;
    bool in_attributes = find_figure(edit, attributes, ATTRIBUTE_REGCOUNT, &count);
    bool in_header = *code_info >> CODE_INFO_REGISTERS_SHIFT;
    if (!in_attributes && !in_header)
        return FAIL(&edit->why, -ENOTSUP, "the cubin does not state the kernel's register count");
    if (in_attributes)
        store_u32(attributes->data + count.value_offset, registers);
    if (in_header)
        *code_info = (*code_info & CODE_INFO_SYMBOL_MASK) | registers << CODE_INFO_REGISTERS_SHIFT;
    edit->kernel.registers = registers;
    return raise_register_limit(edit, registers);
}

/* These follow a larger frame in the compiler's output. It leaves MAX_STACK_SIZE at 0 where it has no use for it. */
static bool grows_with_the_stack(const struct function_figure *figure)
{
    if (figure->value == CUBIN_UNKNOWN_STACK)
        return false;
    return figure->id == ATTRIBUTE_MIN_STACK_SIZE || figure->id == ATTRIBUTE_FRAME_SIZE ||
           (figure->id == ATTRIBUTE_MAX_STACK_SIZE && figure->value != 0);
}

int edit_grow_stack(struct cubin_edit *edit, uint32_t extra_bytes)
{
    struct buffer *attributes = elf_draft_section(&edit->draft, edit->cubin->module_attributes);
    if (!attributes)
        return edit_out_of_memory(edit);
    struct function_figure figure;
    if (!find_figure(edit, attributes, ATTRIBUTE_MIN_STACK_SIZE, &figure))
        return FAIL(&edit->why, -ENOTSUP, "the cubin does not state the kernel's stack size");

    for (size_t cursor = 0; attribute_next_figure(buffer_bytes(attributes), &cursor, &figure);) {
        if (figure.symbol != edit->kernel.symbol || !grows_with_the_stack(&figure))
            continue;
        if (extra_bytes >= CUBIN_UNKNOWN_STACK - figure.value)
            return FAIL(&edit->why, -ENOTSUP, "a stack of %u bytes cannot grow by %u", figure.value, extra_bytes);
        store_u32(attributes->data + figure.value_offset, figure.value + extra_bytes);
    }
    return 0;
}
