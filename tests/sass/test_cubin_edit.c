/* The cubin editor's refusals, and shapes of input that nvcc 13 does not make. NVIDIA's tools check the rest. */
#include <elf.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "sass/cubin/relocations.h"
#include "sass/cubin/unaligned.h"
#include "sass/cubin_edit.h"
#include "tests/sass/test_cubins.h"

static const uint64_t ADDRESS = 0x7f12fffffff0;

static struct cubin_edit *begin(const struct cubin *cubin, const char *name)
{
    struct cubin_function kernel = function_named(cubin, name);
    struct cubin_edit *edit = NULL;
    assert_int_equal(cubin_edit_begin(cubin, &kernel, &edit), 0);
    return edit;
}

/* Frees the edit. */
static struct test_cubin finish(struct cubin_edit *edit)
{
    struct test_cubin result = { 0 };
    assert_int_equal(cubin_edit_finish(edit, &result.image, NULL), 0);
    assert_int_equal(cubin_open(buffer_bytes(&result.image), &result.cubin, NULL), 0);
    cubin_edit_free(edit);
    return result;
}

/* Frees the edit. */
static void assert_refused(struct cubin_edit *edit, int error, const char *reason)
{
    struct buffer image = { 0 };
    struct failure why;
    assert_int_equal(cubin_edit_finish(edit, &image, &why), error);
    assert_non_null(strstr(why.message, reason));
    assert_null(image.data);
    cubin_edit_free(edit);
}

/* These two point into the image, for a test to tamper with it. */
static Elf64_Shdr *section_named(const struct test_cubin *opened, const char *name)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)opened->image.data;
    Elf64_Shdr *sections = (Elf64_Shdr *)(opened->image.data + header->e_shoff);
    const char *names = (const char *)opened->image.data + sections[header->e_shstrndx].sh_offset;
    for (uint32_t i = 0; i < header->e_shnum; i++)
        if (strcmp(names + sections[i].sh_name, name) == 0)
            return &sections[i];
    fail_msg("no section %s", name);
    return sections;
}

static Elf64_Rela *address_table_entry(const struct test_cubin *opened, const char *variable)
{
    Elf64_Rela *entry = (Elf64_Rela *)(opened->image.data + section_named(opened, ".rela.nv.constant4")->sh_offset);
    while (ELF64_R_SYM(entry->r_info) != variable_named(opened->cubin, variable).symbol)
        entry++;
    return entry;
}

static void reopen(struct test_cubin *opened)
{
    cubin_free(TAKE(opened->cubin));
    assert_int_equal(cubin_open(buffer_bytes(&opened->image), &opened->cubin, NULL), 0);
}

static struct cubin_edit *bind(const struct cubin *cubin, const char *variable_name)
{
    struct cubin_edit *edit = begin(cubin, "uses_all");
    struct cubin_variable variable = variable_named(cubin, variable_name);
    cubin_edit_bind_variable(edit, &variable, ADDRESS);
    return edit;
}

static uint64_t address_table_value(const struct test_cubin *opened, uint64_t offset)
{
    return load_u64(opened->image.data + section_named(opened, ".nv.constant4")->sh_offset + offset);
}

static void test_added_parameters_follow_each_other(void **state)
{
    (void)state;
    AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open("parameters");
    struct cubin_edit *edit = begin(opened.cubin, "one_byte");
    struct cubin_parameter first = cubin_edit_add_parameter(edit, 4);
    struct cubin_parameter second = cubin_edit_add_parameter(edit, 16);
    assert_int_equal(first.offset, 8);
    assert_int_equal(second.offset, 16);
    assert_int_equal(second.bank_offset, 0x210 + 16);

    AUTO(test_cubin_close) struct test_cubin edited = finish(edit);
    assert_int_equal(function_named(edited.cubin, "one_byte").parameter_count, 3);
    assert_int_equal(function_named(edited.cubin, "one_byte").parameter_bytes, 32);
}

static void test_a_parameter_past_either_limit_is_refused(void **state)
{
    (void)state;
    AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open("parameters");
    struct cubin_edit *small = begin(opened.cubin, "at_small_limit");
    struct cubin_edit *large = begin(opened.cubin, "full");
    cubin_edit_add_parameter(small, 8);
    cubin_edit_add_parameter(large, 8);
    assert_refused(small, -ENOTSUP, "within 4352");
    assert_refused(large, -ENOTSUP, "within 32764");
}

static void test_a_parameter_never_overwrites_other_constants(void **state)
{
    (void)state;
    AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open("parameters");
    section_named(&opened, ".nv.constant0.several")->sh_size += 4;
    reopen(&opened);
    struct cubin_edit *edit = begin(opened.cubin, "several");
    cubin_edit_add_parameter(edit, 8);
    assert_refused(edit, -ENOTSUP, "does not end with");
}

static void test_the_first_error_sticks(void **state)
{
    (void)state;
    AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open("variables");
    struct cubin_edit *edit = begin(opened.cubin, "uses_all");
    cubin_edit_set_code(edit, (struct bytes){ opened.image.data, 16 });
    cubin_edit_set_registers(edit, 256);
    cubin_edit_add_parameter(edit, 8);
    assert_refused(edit, -EINVAL, "16 bytes of code");
}

static void test_impossible_moves_are_refused(void **state)
{
    (void)state;
    AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open("variables");
    struct cubin_edit *twice = begin(opened.cubin, "uses_all");
    struct cubin_edit *outside = begin(opened.cubin, "uses_all");
    struct cubin_edit *unaligned = begin(opened.cubin, "uses_all");
    cubin_edit_move_instruction(twice, 0, 16);
    cubin_edit_move_instruction(twice, 0, 32);
    cubin_edit_move_instruction(outside, 0, function_named(opened.cubin, "uses_all").code.size);
    cubin_edit_move_instruction(unaligned, 8, 16);
    assert_refused(twice, -EINVAL, "moved twice");
    assert_refused(outside, -EINVAL, "past the end");
    assert_refused(unaligned, -EINVAL, "no instruction");
}

static void test_registers_never_shrink_and_an_unknown_stack_stays_unknown(void **state)
{
    (void)state;
    AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open("control_flow_linked");
    struct cubin_edit *edit = begin(opened.cubin, "recursion");
    cubin_edit_set_registers(edit, 4);
    cubin_edit_grow_stack(edit, 64);
    AUTO(test_cubin_close) struct test_cubin edited = finish(edit);
    struct cubin_function twin = function_named(edited.cubin, "recursion");
    assert_int_equal(twin.registers, function_named(opened.cubin, "recursion").registers);
    assert_int_equal(twin.stack_bytes, CUBIN_UNKNOWN_STACK);
}

static void test_the_register_count_in_a_section_header_is_raised_too(void **state)
{
    (void)state;
    AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open("variables_sm_80");
    struct cubin_edit *edit = begin(opened.cubin, "uses_all");
    cubin_edit_set_registers(edit, 200);
    AUTO(test_cubin_close) struct test_cubin edited = finish(edit);
    struct cubin_function twin = function_named(edited.cubin, "uses_all");
    assert_int_equal(twin.registers, 200);
    assert_int_equal(section_named(&edited, ".text.uses_all")->sh_info, 200U << 24 | twin.symbol);
}

static uint32_t section_symbol(const struct test_cubin *opened, const char *name)
{
    const Elf64_Sym *symbols = (const Elf64_Sym *)(opened->image.data + section_named(opened, ".symtab")->sh_offset);
    ptrdiff_t section = section_named(opened, name) - section_named(opened, "");
    uint32_t i = 0;
    while (ELF64_ST_TYPE(symbols[i].st_info) != STT_SECTION || symbols[i].st_shndx != section)
        i++;
    return i;
}

static void test_a_relocation_against_the_section_is_bound(void **state)
{
    (void)state;
    AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open("variables");
    Elf64_Rela *entry = address_table_entry(&opened, "zeroed");
    entry->r_info = ELF64_R_INFO(section_symbol(&opened, ".nv.global"), R_CUDA_64);
    entry->r_addend = variable_named(opened.cubin, "zeroed").offset + 20;
    reopen(&opened);
    assert_true(variable_named(opened.cubin, "zeroed").is_referenced);

    AUTO(test_cubin_close) struct test_cubin edited = finish(bind(opened.cubin, "zeroed"));
    AUTO(test_cubin_close) struct test_cubin other = finish(bind(opened.cubin, "private_counter"));
    assert_int_equal(address_table_value(&edited, entry->r_offset), ADDRESS + 20);
    assert_false(variable_named(edited.cubin, "zeroed").is_referenced);
    assert_int_equal(address_table_value(&other, entry->r_offset), 0);
}

static void test_a_changed_section_that_another_overlaps_is_refused(void **state)
{
    (void)state;
    AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open("variables");
    section_named(&opened, ".debug_frame")->sh_offset = section_named(&opened, ".nv.constant4")->sh_offset + 1;
    reopen(&opened);
    assert_refused(bind(opened.cubin, "zeroed"), -EBADMSG, "overlap");
}

static void test_an_addend_kept_in_place_is_added(void **state)
{
    (void)state;
    AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open("variables");
    Elf64_Rela entry = *address_table_entry(&opened, "zeroed");
    Elf64_Shdr *table = section_named(&opened, ".rela.nv.constant4");
    table->sh_type = SHT_REL;
    table->sh_size = table->sh_entsize = sizeof(Elf64_Rel);
    memcpy(opened.image.data + table->sh_offset, &entry, sizeof(Elf64_Rel));
    store_u64(opened.image.data + section_named(&opened, ".nv.constant4")->sh_offset + entry.r_offset, 40);
    reopen(&opened);

    AUTO(test_cubin_close) struct test_cubin edited = finish(bind(opened.cubin, "zeroed"));
    assert_int_equal(address_table_value(&edited, entry.r_offset), ADDRESS + 40);
}

static void test_what_cannot_be_bound_is_refused(void **state)
{
    (void)state;
    AUTO(test_cubin_close) struct test_cubin opened = test_cubin_open("variables");
    Elf64_Rela *entry = address_table_entry(&opened, "zeroed");
    entry->r_info = ELF64_R_INFO(ELF64_R_SYM(entry->r_info), 99);
    reopen(&opened);
    assert_refused(bind(opened.cubin, "zeroed"), -ENOTSUP, "type 99");
    assert_refused(bind(opened.cubin, "first_constant"), -EINVAL, "constant bank");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_added_parameters_follow_each_other),
        cmocka_unit_test(test_a_parameter_past_either_limit_is_refused),
        cmocka_unit_test(test_a_parameter_never_overwrites_other_constants),
        cmocka_unit_test(test_the_first_error_sticks),
        cmocka_unit_test(test_impossible_moves_are_refused),
        cmocka_unit_test(test_registers_never_shrink_and_an_unknown_stack_stays_unknown),
        cmocka_unit_test(test_the_register_count_in_a_section_header_is_raised_too),
        cmocka_unit_test(test_a_relocation_against_the_section_is_bound),
        cmocka_unit_test(test_a_changed_section_that_another_overlaps_is_refused),
        cmocka_unit_test(test_an_addend_kept_in_place_is_added),
        cmocka_unit_test(test_what_cannot_be_bound_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
