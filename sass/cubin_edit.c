/* The life of an edit: it checks and gathers changes, keeps the first error, and writes the result. */
#include "sass/cubin_edit.h"

#include "common/macros.h"
#include "sass/cubin/edit_state.h"
#include "sass/word.h"

int cubin_edit_begin(const struct cubin *cubin, const struct cubin_function *kernel, struct cubin_edit **out)
{
    struct cubin_edit *edit = calloc(1, sizeof *edit);
    if (!edit)
        return -ENOMEM;
    edit->cubin = cubin;
    edit->kernel = *kernel;
    edit->code_section = elf_symbol(&cubin->elf, kernel->symbol).section;
    edit->instruction_count = DIVIDE_UP(kernel->code.size, SASS_WORD_BYTES);
    edit->moved_to = malloc(edit->instruction_count * sizeof *edit->moved_to);
    edit->bindings = calloc(cubin->elf.symbol_count, sizeof *edit->bindings);
    if (!edit->moved_to || !edit->bindings || elf_draft_begin(&edit->draft, &cubin->elf)) {
        cubin_edit_free(edit);
        return -ENOMEM;
    }
    for (uint32_t i = 0; i < edit->instruction_count; i++)
        edit->moved_to[i] = NOT_MOVED;
    *out = edit;
    return 0;
}

void cubin_edit_free(struct cubin_edit *edit)
{
    if (!edit)
        return;
    elf_draft_release(&edit->draft);
    free(edit->moved_to);
    free(edit->bindings);
    free(edit);
}

static int replace_code(struct cubin_edit *edit, struct bytes code)
{
    if (code.size < edit->kernel.code.size || code.size % SASS_WORD_BYTES || code.size > INT32_MAX)
        return FAIL(&edit->why, -EINVAL, "%zu bytes of code cannot replace %zu", code.size, edit->kernel.code.size);
    if (elf_draft_set_code(&edit->draft, edit->kernel.symbol, code))
        return edit_out_of_memory(edit);
    edit->kernel.code = elf_draft_bytes(&edit->draft, edit->code_section);
    return 0;
}

void cubin_edit_set_code(struct cubin_edit *edit, struct bytes code)
{
    if (!edit->error)
        edit->error = replace_code(edit, code);
}

static int note_move(struct cubin_edit *edit, uint32_t from_pc, uint32_t to_pc)
{
    uint32_t index = from_pc / SASS_WORD_BYTES;
    if (from_pc % SASS_WORD_BYTES || to_pc % SASS_WORD_BYTES || index >= edit->instruction_count)
        return FAIL(&edit->why, -EINVAL, "no instruction can move from %#x to %#x", from_pc, to_pc);
    if (edit->moved_to[index] != NOT_MOVED)
        return FAIL(&edit->why, -EINVAL, "the instruction at %#x was moved twice", from_pc);
    edit->moved_to[index] = to_pc;
    edit->moved_end = MAX(edit->moved_end, (uint64_t)to_pc + SASS_WORD_BYTES);
    return 0;
}

void cubin_edit_move_instruction(struct cubin_edit *edit, uint32_t from_pc, uint32_t to_pc)
{
    if (!edit->error)
        edit->error = note_move(edit, from_pc, to_pc);
}

void cubin_edit_set_registers(struct cubin_edit *edit, unsigned registers)
{
    if (!edit->error)
        edit->error = edit_raise_registers(edit, registers);
}

void cubin_edit_grow_stack(struct cubin_edit *edit, uint32_t extra_bytes)
{
    if (!edit->error && extra_bytes)
        edit->error = edit_grow_stack(edit, extra_bytes);
}

struct cubin_parameter cubin_edit_add_parameter(struct cubin_edit *edit, uint32_t size_bytes)
{
    struct cubin_parameter parameter = { 0 };
    if (!edit->error)
        edit->error = edit_add_parameter(edit, size_bytes, &parameter);
    return parameter;
}

void cubin_edit_bind_variable(struct cubin_edit *edit, const struct cubin_variable *variable, uint64_t address)
{
    if (edit->error)
        return;
    if (variable->is_constant)
        edit->error = FAIL(&edit->why, -EINVAL, "%s is in a constant bank, which cannot be shared", variable->name);
    else
        edit->bindings[variable->symbol] = (struct binding){ true, address };
}

static int write_image(struct cubin_edit *edit, struct buffer *out)
{
    if (edit->moved_end > edit->kernel.code.size)
        return FAIL(&edit->why, -EINVAL, "an instruction was moved past the end of the code");
    /* Moves come first, so that a binding patches each instruction where it now is. */
    int err = edit_apply_moves(edit);
    if (!err)
        err = edit_apply_bindings(edit);
    if (err)
        return err;
    err = elf_draft_write(&edit->draft, out);
    if (err == -EBADMSG)
        return FAIL(&edit->why, err, "its cubin's sections overlap");
    return err ? edit_out_of_memory(edit) : 0;
}

int cubin_edit_finish(struct cubin_edit *edit, struct buffer *out, struct failure *why)
{
    if (!edit->error)
        edit->error = write_image(edit, out);
    if (edit->error)
        return FAIL(why, edit->error, "%s", edit->why.message);
    edit->error = FAIL(&edit->why, -EINVAL, "the edit is already finished");
    return 0;
}
