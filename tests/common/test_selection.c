/* A selection's options: how they are read, refused, handed on and applied. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <string.h>

#include "common/cleanup.h"
#include "common/macros.h"
#include "common/selection.h"

static struct selection selection;

static int start_afresh(void **state)
{
    (void)state;
    selection_release(&selection);
    return clearenv();
}

static void set(const char *option, const char *value)
{
    assert_int_equal(selection_set(&selection, option, value, NULL), 0);
}

static void assert_texts(const char *collect, const char *options)
{
    AUTO(free) char *collect_text = selection_collect_text(&selection);
    AUTO(free) char *options_text = selection_options_text(&selection);
    assert_string_equal(collect_text, collect);
    assert_string_equal(options_text, options);
}

/* `pattern` has an x for each launch that is wanted. */
static void assert_wanted(const char *pattern)
{
    for (size_t ordinal = 0; pattern[ordinal]; ordinal++)
        assert_int_equal(selection_wants_launch(&selection, ordinal), pattern[ordinal] == 'x');
}

static void by_default_everything_is_wanted_for_the_timeline(void **state)
{
    (void)state;
    assert_texts("timeline", "");
    assert_wanted("xxxx");
    assert_true(selection_wants_kernel(&selection, "_Z1f", "f"));
}

static void collectors_are_read_as_people_type_them(void **state)
{
    (void)state;
    set("collect", " Accesses, counts,,counts ");
    assert_int_equal(selection.collectors, COLLECT_COUNTS | COLLECT_ACCESSES);
    assert_texts("timeline,counts,accesses", "");
    set("collect", "timeline");
    assert_int_equal(selection.collectors, 0);
}

static void all_stands_for_every_collector(void **state)
{
    (void)state;
    set("collect", "ALL\r\n");
    assert_texts("timeline,counts,memory,accesses,instructions,values,positions,warps", "");
}

static void a_range_includes_its_start_and_not_its_end(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        { "1:3", ".xx..." }, { " 01 : 0X3\r", ".xx..." }, { "4:", "....xx" }, { ":2", "xx...." }, { "0", "x....." },
    };
    for (size_t i = 0; i < LENGTH_OF(CASES); i++) {
        set("seq", CASES[i][0]);
        for (size_t seq = 0; CASES[i][1][seq]; seq++)
            assert_int_equal(interval_holds(selection.seq, seq), CASES[i][1][seq] == 'x');
    }
}

static void a_range_of_pcs_is_made_of_whole_instructions(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        { "0x1F0", "--pc 0x1f0:0x200" },
        { "1:100", "--pc 0x10:0x70" },
        { "160:", "--pc 0xa0:" },
    };
    for (size_t i = 0; i < LENGTH_OF(CASES); i++) {
        set("pc", CASES[i][0]);
        assert_texts("timeline", CASES[i][1]);
    }
}

static void sizes_have_the_units_of_coreutils(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint64_t bytes;
    } CASES[] = {
        { "1", 1 },         { "12 B", 12 },         { "2k", 2048 },           { " 3 MiB ", 3145728 },
        { "3mb", 3000000 }, { "1.5G", 1610612736 }, { ".25T", 274877906944 }, { "1.234kB", 1234 },
    };
    assert_int_equal(selection_max_bytes(&selection), 10737418240);
    for (size_t i = 0; i < LENGTH_OF(CASES); i++) {
        set("max-size", CASES[i].text);
        assert_int_equal(selection_max_bytes(&selection), CASES[i].bytes);
    }
}

static void the_usual_collectors_yield_to_named_ones_and_to_a_probe(void **state)
{
    static const char *const CASES[][3] = {
        { "skip", "1", "timeline,memory" },
        { "collect", "timeline", "timeline" },
        { "probe", "a.cu", "timeline" },
        { "guards", NULL, "timeline,counts,memory" },
    };
    for (size_t i = 0; i < LENGTH_OF(CASES); i++) {
        start_afresh(state);
        set(CASES[i][0], CASES[i][1]);
        assert_int_equal(selection_settle(&selection, COLLECT_MEMORY, NULL), 0);
        AUTO(free) char *collect = selection_collect_text(&selection);
        assert_string_equal(collect, CASES[i][2]);
    }
}

static void an_option_without_effect_is_refused_until_its_cure_is_taken(void **state)
{
    static const struct {
        const char *option, *value, *collect, *cure;
    } CASES[] = {
        { "space", "shared", "counts,values", "memory" },  { "space", "local", "warps", "accesses" },
        { "timestamps", NULL, "counts,memory", "values" }, { "on-full", "drop", "positions", "instructions" },
        { "max-size", "1G", "memory", "warps" },           { "kernel", "f", "timeline", "counts" },
        { "blocks", "0", "timeline", "counts" },           { "space", "constant", "accesses", "memory" },
    };
    for (size_t i = 0; i < LENGTH_OF(CASES); i++) {
        start_afresh(state);
        set(CASES[i].option, CASES[i].value);
        set("collect", CASES[i].collect);
        struct failure why;
        assert_int_equal(selection_settle(&selection, 0, &why), -EINVAL);
        assert_non_null(strstr(why.message, CASES[i].option));
        assert_non_null(strstr(strchr(why.message, ';'), CASES[i].cure));
        set("collect", CASES[i].cure);
        assert_int_equal(selection_settle(&selection, 0, NULL), 0);
    }
}

static void ranges_sizes_and_switches_survive_the_environment(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        { "seq", "3:" },
        { "pc", ":0x80" },
        { "blocks", "7" },
        { "space", "Shared global" },
        { "max-size", "1.5g" },
        { "on-full", " DROP" },
        { "timestamps", NULL },
        { "guards", NULL },
        { "probe", "my probe.cu" },
    };
    for (size_t i = 0; i < LENGTH_OF(CASES); i++)
        set(CASES[i][0], CASES[i][1]);
    assert_int_equal(selection_write_environment(&selection), 0);
    assert_string_equal(getenv("GPUTRACE_MAX_SIZE"), "1536M");
    selection_release(&selection);
    assert_int_equal(selection_read_environment(&selection, NULL), 0);
    assert_texts("timeline", "--seq 3: --pc 0:0x80 --blocks 7:8 --space global,shared --max-size 1536M "
                             "--on-full drop --timestamps --guards --probe 'my probe.cu'");
}

static void skip_every_and_launches_combine(void **state)
{
    (void)state;
    set("skip", "2");
    assert_wanted("..xxxxxxxxxx");
    set("every", "3");
    assert_wanted("..x..x..x..x");
    set("launches", "2");
    assert_wanted("..x..x......");
    set("every", "1");
    assert_wanted("..xx........");
}

static void the_largest_numbers_do_not_wrap(void **state)
{
    (void)state;
    set("skip", "1");
    set("launches", "18446744073709551615");
    assert_wanted(".xx");
    assert_true(selection_wants_launch(&selection, UINT64_MAX));
    set("every", "18446744073709551615");
    assert_wanted(".x.");
}

static void a_kernel_matches_anywhere_in_either_name(void **state)
{
    (void)state;
    set("kernel", "unused");
    set("kernel", "gemm<(float|half)>|^_Z5");
    assert_true(selection_wants_kernel(&selection, "_Z4gemmIfE", "void gemm<float>()"));
    assert_true(selection_wants_kernel(&selection, "_Z5saxpy", "saxpy"));
    assert_false(selection_wants_kernel(&selection, "_Z4gemmIiE", "void gemm<int>()"));
    assert_false(selection_wants_kernel(&selection, "unused", "unused"));
}

static void a_bad_value_is_explained_and_changes_nothing(void **state)
{
    (void)state;
    static const char *const CASES[][3] = {
        { "collect", "accesses,count", "--collect: this version has no collector 'count'" },
        { "collect", " , ", "no collector is named" },
        { "kernel", "(", "--kernel: '(' is not" },
        { "skip", "", "not a whole number" },
        { "skip", "-1", "not a whole number" },
        { "skip", "1.5", "not a whole number" },
        { "skip", "1,000", "not a whole number" },
        { "skip", "0x10", "not a whole number" },
        { "skip", "18446744073709551616", "too large" },
        { "every", "0", "of 1 or more" },
        { "launches", "0", "of 1 or more" },
        { "seq", "3:3", "is empty" },
        { "seq", ":0", "is empty" },
        { "seq", ":", "not a range" },
        { "seq", "1-3", "not a range" },
        { "seq", "-1:", "not a range" },
        { "blocks", "1:2:3", "not a range" },
        { "blocks", "0:18446744073709551616", "too large" },
        { "blocks", "18446744073709551615", "too large" },
        { "pc", "1f0", "not a range" },
        { "pc", "0010", "hex needs its 0x" },
        { "space", "global,texture", "no memory space 'texture'; choose from global, shared, local, constant" },
        { "max-size", "0", "not a size" },
        { "max-size", "G", "not a size" },
        { "max-size", "-1G", "not a size" },
        { "max-size", "1,5G", "not a size" },
        { "max-size", "10 gigs", "not a size" },
        { "max-size", "16777216T", "too large" },
        { "on-full", "wait,drop", "neither wait nor drop" },
        { "guards", "2", "neither 0 nor 1" },
        { "probe", "", "path of a .cu file" },
        { "colour", "red", "no option --colour" },
    };
    set("collect", "counts");
    set("kernel", "f");
    set("skip", " 010 ");
    for (size_t i = 0; i < LENGTH_OF(CASES); i++) {
        struct failure why;
        assert_int_equal(selection_set(&selection, CASES[i][0], CASES[i][1], &why), -EINVAL);
        assert_non_null(strstr(why.message, CASES[i][2]));
        assert_texts("timeline,counts", "--kernel f --skip 10");
    }
}

static void the_environment_carries_a_selection_and_nothing_stale(void **state)
{
    (void)state;
    setenv("GPUTRACE_SKIP", "5", 1);
    set("collect", "accesses");
    set("kernel", "a b$");
    set("launches", "4");
    set("every", "2");
    assert_int_equal(selection_write_environment(&selection), 0);
    assert_null(getenv("GPUTRACE_SKIP"));
    selection_release(&selection);
    assert_int_equal(selection_read_environment(&selection, NULL), 0);
    assert_texts("timeline,accesses", "--kernel 'a b$' --launches 4 --every 2");
}

static void an_empty_variable_is_unset_and_a_bad_one_is_named(void **state)
{
    (void)state;
    setenv("GPUTRACE_COLLECT", "", 1);
    setenv("GPUTRACE_EVERY", "often", 1);
    struct failure why;
    assert_int_equal(selection_read_environment(&selection, &why), -EINVAL);
    assert_string_equal(why.message, "GPUTRACE_EVERY: 'often' is not a whole number of 1 or more");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(by_default_everything_is_wanted_for_the_timeline, start_afresh),
        cmocka_unit_test_setup(collectors_are_read_as_people_type_them, start_afresh),
        cmocka_unit_test_setup(all_stands_for_every_collector, start_afresh),
        cmocka_unit_test_setup(a_range_includes_its_start_and_not_its_end, start_afresh),
        cmocka_unit_test_setup(a_range_of_pcs_is_made_of_whole_instructions, start_afresh),
        cmocka_unit_test_setup(sizes_have_the_units_of_coreutils, start_afresh),
        cmocka_unit_test_setup(the_usual_collectors_yield_to_named_ones_and_to_a_probe, start_afresh),
        cmocka_unit_test_setup(an_option_without_effect_is_refused_until_its_cure_is_taken, start_afresh),
        cmocka_unit_test_setup(ranges_sizes_and_switches_survive_the_environment, start_afresh),
        cmocka_unit_test_setup(skip_every_and_launches_combine, start_afresh),
        cmocka_unit_test_setup(the_largest_numbers_do_not_wrap, start_afresh),
        cmocka_unit_test_setup(a_kernel_matches_anywhere_in_either_name, start_afresh),
        cmocka_unit_test_setup(a_bad_value_is_explained_and_changes_nothing, start_afresh),
        cmocka_unit_test_setup(the_environment_carries_a_selection_and_nothing_stale, start_afresh),
        cmocka_unit_test_setup(an_empty_variable_is_unset_and_a_bad_one_is_named, start_afresh),
    };
    return cmocka_run_group_tests(tests, NULL, start_afresh);
}
