/*
 * Puts the cubin reader, editor and control-flow graph on the command line, so that tests can hold their results
 * against NVIDIA's tools.
 *
 *   cubin_tool cfg CUBIN                  prints each block: function, pc, length, then its successors
 *   cubin_tool edit CUBIN KERNEL EDIT...  writes the edited cubin to stdout
 *   cubin_tool whole CUBIN KERNEL         writes the cubin with the kernel's callees appended to it
 *   cubin_tool trim CUBIN KERNEL          writes the cubin without what the kernel does not need
 *   cubin_tool copyable CUBIN KERNEL      fails if the kernel cannot run in a second module
 *   cubin_tool survey CUBIN...            graphs, edits and trims every kernel, and prints a line for each cubin
 *
 * An EDIT is move, parameter=BYTES, registers=COUNT, stack=BYTES or bind=ADDRESS.
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "sass/callees.h"
#include "sass/cfg.h"
#include "sass/cubin_edit.h"
#include "sass/cubin_trim.h"
#include "tests/sass/read_file.h"

static struct failure why;

static void check(int result, const char *subject)
{
    if (result >= 0)
        return;
    fprintf(stderr, "%s: %s: %s\n", subject, strerror(-result), why.message);
    exit(1);
}

static bool next_function(const struct cubin *cubin, uint32_t *cursor, struct cubin_function *out)
{
    int found = cubin_next_function(cubin, cursor, out, &why);
    check(found, "listing functions");
    return found;
}

static void print_blocks(const struct cubin *cubin)
{
    struct cubin_function function;
    for (uint32_t cursor = 0; next_function(cubin, &cursor, &function);) {
        AUTO(cfg_free) struct cfg *cfg = NULL;
        check(cfg_build(cubin, &function, &cfg, &why), function.name);
        for (const struct cfg_block *block = cfg->blocks; block < cfg->blocks + cfg->block_count; block++) {
            printf("%s %u %u", function.name, block->first * SASS_WORD_BYTES, block->length);
            for (uint32_t i = 0; i < block->successor_count; i++)
                printf(" %u", cfg->blocks[block->successors[i]].first * SASS_WORD_BYTES);
            putchar('\n');
        }
    }
}

/* Appends a copy of the code, and moves every instruction to its copy. */
static void move_all(struct cubin_edit *edit, struct bytes code)
{
    AUTO(buffer_release) struct buffer twice = { 0 };
    for (int copy = 0; copy < 2; copy++)
        check(buffer_append(&twice, code.data, code.size), "copying code");
    for (uint32_t pc = 0; pc < code.size; pc += SASS_WORD_BYTES)
        cubin_edit_move_instruction(edit, pc, code.size + pc);
    cubin_edit_set_code(edit, buffer_bytes(&twice));
}

/* Binds each global variable to `base` plus its symbol's number times 2^32. */
static void bind_all(struct cubin_edit *edit, const struct cubin *cubin, uint64_t base)
{
    struct cubin_variable variable;
    int found;
    for (uint32_t cursor = 0; (found = cubin_next_variable(cubin, &cursor, &variable, &why)) > 0;)
        if (!variable.is_constant)
            cubin_edit_bind_variable(edit, &variable, base + ((uint64_t)variable.symbol << 32));
    check(found, "listing variables");
}

static bool has_value(const char *text, const char *prefix, uint64_t *value)
{
    if (strncmp(text, prefix, strlen(prefix)) != 0)
        return false;
    *value = strtoull(text + strlen(prefix), NULL, 0);
    return true;
}

static void edit_kernel(const struct cubin *cubin, const struct cubin_function *kernel, char **edits,
                        struct buffer *out)
{
    AUTO(cubin_edit_free) struct cubin_edit *edit = NULL;
    check(cubin_edit_begin(cubin, kernel, &edit), kernel->name);
    for (uint64_t value; *edits; edits++) {
        if (strcmp(*edits, "move") == 0)
            move_all(edit, kernel->code);
        else if (has_value(*edits, "parameter=", &value))
            cubin_edit_add_parameter(edit, value);
        else if (has_value(*edits, "registers=", &value))
            cubin_edit_set_registers(edit, value);
        else if (has_value(*edits, "stack=", &value))
            cubin_edit_grow_stack(edit, value);
        else if (has_value(*edits, "bind=", &value))
            bind_all(edit, cubin, value);
        else
            check(-EINVAL, *edits);
    }
    check(cubin_edit_finish(edit, out, &why), kernel->name);
}

static void run_on_kernel(const char *command, const struct cubin *cubin, struct bytes image, char **arguments)
{
    struct cubin_function kernel;
    AUTO(buffer_release) struct buffer changed = { 0 };
    AUTO(whole_kernel_release) struct whole_kernel whole = { 0 };
    check(cubin_find_function(cubin, arguments[0], &kernel, &why), arguments[0]);
    if (strcmp(command, "edit") == 0)
        edit_kernel(cubin, &kernel, arguments + 1, &changed);
    else if (strcmp(command, "whole") == 0)
        check(callees_append(cubin, &kernel, &whole, &why), kernel.name);
    else if (strcmp(command, "trim") == 0)
        check(cubin_trim(cubin, &kernel, &changed, &why), kernel.name);
    else if (strcmp(command, "copyable") == 0)
        check(cubin_check_copyable(cubin, &kernel, &why), kernel.name);
    else
        check(-EINVAL, command);
    if (changed.size || whole.image.size)
        image = buffer_bytes(changed.size ? &changed : &whole.image);
    fwrite(image.data, 1, image.size, stdout);
}

static void check_edit_reads_back(const struct cubin *cubin, const struct cubin_function *kernel)
{
    static char *edits[] = { "move", "parameter=8", "registers=255", "stack=96", "bind=0x7f0000000000", NULL };
    AUTO(buffer_release) struct buffer image = { 0 };
    AUTO(cubin_free) struct cubin *edited = NULL;
    struct cubin_function twin;
    edit_kernel(cubin, kernel, edits, &image);
    check(cubin_open(buffer_bytes(&image), &edited, &why), kernel->name);
    check(cubin_find_function(edited, kernel->name, &twin, &why), kernel->name);

    AUTO(buffer_release) struct buffer lean_image = { 0 };
    AUTO(cubin_free) struct cubin *lean = NULL;
    check(cubin_trim(edited, &twin, &lean_image, &why), kernel->name);
    check(cubin_open(buffer_bytes(&lean_image), &lean, &why), kernel->name);
    check(cubin_find_function(lean, kernel->name, &twin, &why), kernel->name);
    if (twin.code.size != 2 * kernel->code.size || twin.registers != 255 ||
        twin.parameter_count != kernel->parameter_count + 1)
        check(FAIL(&why, -EINVAL, "the edit did not take"), kernel->name);
}

static void survey(const struct cubin *cubin, const char *path)
{
    unsigned kernels = 0, blocks = 0;
    struct cubin_function function;
    for (uint32_t cursor = 0; next_function(cubin, &cursor, &function);) {
        AUTO(cfg_free) struct cfg *cfg = NULL;
        check(cfg_build(cubin, &function, &cfg, &why), function.name);
        if (function.is_kernel)
            check_edit_reads_back(cubin, &function);
        kernels += function.is_kernel;
        blocks += cfg->block_count;
    }
    printf("%u kernels, %u blocks: %s\n", kernels, blocks, path);
}

static void run(const char *command, const char *path, char **arguments)
{
    AUTO(buffer_release) struct buffer image = { 0 };
    AUTO(cubin_free) struct cubin *cubin = NULL;
    check(read_file(path, &image), path);
    check(cubin_open(buffer_bytes(&image), &cubin, &why), path);
    if (strcmp(command, "cfg") == 0)
        print_blocks(cubin);
    else if (strcmp(command, "survey") == 0)
        survey(cubin, path);
    else if (*arguments)
        run_on_kernel(command, cubin, buffer_bytes(&image), arguments);
    else
        check(-EINVAL, command);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        check(FAIL(&why, -EINVAL, "cubin_tool COMMAND CUBIN [ARGUMENT...]"), "usage");
    int end = strcmp(argv[1], "survey") == 0 ? argc : 3;
    for (int i = 2; i < end; i++)
        run(argv[1], argv[i], argv + i + 1);
    return 0;
}
