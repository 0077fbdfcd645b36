/* The cubin reader: what it finds must be what the sources in cubins/ declare, and no image may make it misbehave. */
#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/macros.h"
#include "sass/callees.h"
#include "sass/cfg.h"
#include "sass/cubin_edit.h"
#include "sass/cubin_trim.h"
#include "tests/sass/test_cubins.h"

static const char *const BUILDS_OF_VARIABLES[] = {
    "variables", "variables_debug", "variables_linked", "variables_unlinked", "variables_sm_80", "variables_sm_100",
};

static void test_the_architecture_is_the_one_compiled_for(void **state)
{
    (void)state;
    const unsigned expected[] = { 90, 90, 90, 90, 80, 100 };
    for (size_t i = 0; i < LENGTH_OF(BUILDS_OF_VARIABLES); i++) {
        AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open(BUILDS_OF_VARIABLES[i]);
        assert_int_equal(cubin_sm(opened.cubin), expected[i]);
    }
}

static void test_parameters_are_counted_in_both_formats(void **state)
{
    (void)state;
    const struct {
        const char *name;
        uint32_t count, bytes;
    } kernels[] = { { "none", 0, 0 }, { "one_byte", 1, 1 }, { "several", 3, 20 }, { "large", 2, 20005 } };
    AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open("parameters");
    for (size_t i = 0; i < LENGTH_OF(kernels); i++) {
        struct cubin_function kernel = function_named(opened.cubin, kernels[i].name);
        assert_true(kernel.is_kernel);
        assert_int_equal(kernel.parameter_count, kernels[i].count);
        assert_int_equal(kernel.parameter_bytes, kernels[i].bytes);
    }
}

static void test_registers_and_stack_are_read(void **state)
{
    (void)state;
    AUTO(test_cubin_close) struct test_cubin attributes = test_cubin_open("attributes");
    AUTO(test_cubin_close) struct test_cubin linked = test_cubin_open("control_flow_linked");
    assert_int_equal(function_named(attributes.cubin, "spills").registers, 24);
    assert_int_equal(function_named(attributes.cubin, "frame_160").stack_bytes, 160);
    assert_int_equal(function_named(linked.cubin, "recursion").stack_bytes, CUBIN_UNKNOWN_STACK);
}

static unsigned count_functions(const struct cubin *cubin)
{
    struct cubin_function function;
    unsigned count = 0;
    for (uint32_t cursor = 0; cubin_next_function(cubin, &cursor, &function, NULL) == 1;)
        count++;
    return count;
}

static void test_a_device_function_is_listed_only_with_a_section_of_its_own(void **state)
{
    (void)state;
    AUTO(test_cubin_close) struct test_cubin whole = test_cubin_open("variables");
    AUTO(test_cubin_close) struct test_cubin linked = test_cubin_open("variables_linked");
    struct cubin_function function;
    assert_int_equal(count_functions(whole.cubin), 2);
    assert_int_equal(cubin_find_function(whole.cubin, "$uses_all$read_zeroed", &function, NULL), -ENOENT);
    assert_int_equal(count_functions(linked.cubin), 3);
    assert_false(function_named(linked.cubin, "read_zeroed").is_kernel);
}

static void test_a_code_section_need_not_name_its_function(void **state)
{
    (void)state;
    AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open("variables");
    const Elf64_Ehdr *header = (const void *)opened.image.data;
    Elf64_Shdr *sections = (void *)(opened.image.data + header->e_shoff);
    for (int i = 0; i < header->e_shnum; i++)
        if (sections[i].sh_flags & SHF_EXECINSTR)
            sections[i].sh_info = 0;
    AUTO(cubin_free) struct cubin *unnamed = NULL;
    assert_int_equal(cubin_open(buffer_bytes(&opened.image), &unnamed, NULL), 0);
    assert_int_equal(count_functions(unnamed), 2);
    assert_true(function_named(unnamed, "uses_all").is_kernel);
}

static void test_variables_are_described_in_every_kind_of_build(void **state)
{
    (void)state;
    const struct cubin_variable expected[] = {
        { "zeroed", .size = 64 },
        { "initialised", .size = 24, .is_initialised = true },
        { "private_counter", .size = 2 },
        { "managed", .size = 4 },
        { "first_constant", .size = 16, .is_constant = true, .is_initialised = true },
    };
    for (size_t i = 0; i < LENGTH_OF(BUILDS_OF_VARIABLES); i++) {
        AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open(BUILDS_OF_VARIABLES[i]);
        for (size_t j = 0; j < LENGTH_OF(expected); j++) {
            struct cubin_variable found = variable_named(opened.cubin, expected[j].name);
            assert_int_equal(found.size, expected[j].size);
            assert_int_equal(found.is_constant, expected[j].is_constant);
            assert_int_equal(found.is_initialised, expected[j].is_initialised);
            assert_true(found.is_constant || found.is_referenced);
        }
    }
}

static void test_an_unused_variable_is_not_referenced(void **state)
{
    (void)state;
    AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open("variables_linked");
    assert_false(variable_named(opened.cubin, "unused").is_referenced);
}

/* As in a file with too many sections for the ELF header's 16 bits. */
static void test_the_section_count_may_be_in_the_first_section(void **state)
{
    (void)state;
    AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open("variables");
    Elf64_Ehdr *header = (Elf64_Ehdr *)opened.image.data;
    Elf64_Shdr *first = (Elf64_Shdr *)(opened.image.data + header->e_shoff);
    first->sh_size = header->e_shnum;
    first->sh_link = header->e_shstrndx;
    header->e_shnum = 0;
    header->e_shstrndx = SHN_XINDEX;

    AUTO(cubin_free) struct cubin *cubin = NULL;
    assert_int_equal(cubin_open(buffer_bytes(&opened.image), &cubin, NULL), 0);
    assert_int_equal(variable_named(cubin, "zeroed").size, 64);
}

static void test_every_cut_image_is_refused(void **state)
{
    (void)state;
    AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open("variables");
    for (size_t size = 1; size < opened.image.size; size++) {
        AUTO(free) uint8_t *cut = malloc(size);
        memcpy(cut, opened.image.data, size);
        struct cubin *cubin = NULL;
        struct failure why = { 0 };
        assert_int_equal(cubin_open((struct bytes){ cut, size }, &cubin, &why), -EBADMSG);
        assert_string_not_equal(why.message, "");
    }
}

static bool edit_succeeds(const struct cubin *cubin, const struct cubin_function *function)
{
    AUTO(cubin_edit_free) struct cubin_edit *edit = NULL;
    AUTO(buffer_release) struct buffer image = { 0 };
    AUTO(free) uint8_t *code = calloc(2, function->code.size);
    struct cubin_variable variable;
    assert_int_equal(cubin_edit_begin(cubin, function, &edit), 0);
    cubin_edit_set_code(edit, (struct bytes){ code, 2 * function->code.size });
    for (uint32_t pc = 0; pc < function->code.size; pc += SASS_WORD_BYTES)
        cubin_edit_move_instruction(edit, pc, function->code.size + pc);
    cubin_edit_set_registers(edit, 200);
    cubin_edit_grow_stack(edit, 64);
    cubin_edit_add_parameter(edit, 8);
    for (uint32_t cursor = 0; cubin_next_variable(cubin, &cursor, &variable, NULL) == 1;)
        if (!variable.is_constant)
            cubin_edit_bind_variable(edit, &variable, 0x1000);
    return cubin_edit_finish(edit, &image, NULL) == 0;
}

/* Each step may refuse a damaged cubin, but what it writes must be one. */
static void append_callees_and_trim(const struct cubin *cubin, const struct cubin_function *kernel)
{
    AUTO(whole_kernel_release) struct whole_kernel whole = { 0 };
    AUTO(buffer_release) struct buffer image = { 0 };
    if (callees_append(cubin, kernel, &whole, NULL) || cubin_check_copyable(whole.cubin, &whole.function, NULL) ||
        cubin_trim(whole.cubin, &whole.function, &image, NULL))
        return;
    assert_memory_equal(image.data, "\177ELF", 4);
}

/* Returns how many functions could be graphed and edited. */
static unsigned use_everything(struct bytes image)
{
    AUTO(cubin_free) struct cubin *cubin = NULL;
    if (cubin_open(image, &cubin, NULL))
        return 0;
    struct cubin_function function;
    unsigned count = 0;
    for (uint32_t cursor = 0; cubin_next_function(cubin, &cursor, &function, NULL) == 1;) {
        AUTO(cfg_free) struct cfg *cfg = NULL;
        bool graphed = cfg_build(cubin, &function, &cfg, NULL) == 0;
        count += edit_succeeds(cubin, &function) && graphed;
        if (function.is_kernel)
            append_callees_and_trim(cubin, &function);
    }
    return count;
}

/* Under the sanitizers, any stray access fails this test. The copy is at an odd address. */
static void damage_at_random(const char *name, unsigned kernel_count, int rounds)
{
    AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open(name);
    AUTO(free) uint8_t *allocation = malloc(opened.image.size + 1);
    uint8_t *copy = memcpy(allocation + 1, opened.image.data, opened.image.size);
    struct bytes image = { copy, opened.image.size };
    assert_int_equal(use_everything(image), kernel_count);

    unsigned seed = 1;
    int refused = 0;
    for (int round = 0; round < rounds; round++) {
        memcpy(copy, opened.image.data, image.size);
        for (int bytes = 1 + rand_r(&seed) % 16; bytes > 0; bytes--)
            copy[rand_r(&seed) % image.size] = rand_r(&seed) % 2 ? rand_r(&seed) : rand_r(&seed) % 32;
        refused += use_everything(image) < kernel_count;
    }
    assert_in_range(refused, rounds / 20, rounds - rounds / 20);
}

static void test_damaged_images_are_handled_safely(void **state)
{
    (void)state;
    damage_at_random("variables", 2, 5000);
    damage_at_random("variables_linked", 2, 5000);
    damage_at_random("control_flow", 11, 1500);
    damage_at_random("callees_linked", 4, 1500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_architecture_is_the_one_compiled_for),
        cmocka_unit_test(test_parameters_are_counted_in_both_formats),
        cmocka_unit_test(test_registers_and_stack_are_read),
        cmocka_unit_test(test_a_device_function_is_listed_only_with_a_section_of_its_own),
        cmocka_unit_test(test_a_code_section_need_not_name_its_function),
        cmocka_unit_test(test_variables_are_described_in_every_kind_of_build),
        cmocka_unit_test(test_an_unused_variable_is_not_referenced),
        cmocka_unit_test(test_the_section_count_may_be_in_the_first_section),
        cmocka_unit_test(test_every_cut_image_is_refused),
        cmocka_unit_test(test_damaged_images_are_handled_safely),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
