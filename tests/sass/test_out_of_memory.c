/*
 * Fails the Nth allocation on the way from a cubin to its twin, for every N. The linker sends the library's allocations
 * here, and the sanitizers find what a failure leaks.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "injector/probes/ring_layout.h"
#include "sass/callees.h"
#include "sass/cubin_trim.h"
#include "sass/probe_set.h"
#include "sass/rewriter.h"
#include "tests/sass/test_cubins.h"

/* The allocation that takes this to 0 fails, and no other. */
static int64_t countdown;

#define FAILING(name, parameters, ...)                        \
    void *real_##name parameters __asm__("__real_" #name);    \
    void *failing_##name parameters __asm__("__wrap_" #name); \
    void *failing_##name parameters                           \
    {                                                         \
        return --countdown ? real_##name(__VA_ARGS__) : NULL; \
    }
FAILING(malloc, (size_t size), size)
FAILING(calloc, (size_t count, size_t size), count, size)
FAILING(realloc, (void *old, size_t size), old, size)
FAILING(strdup, (const char *text), text)

/* The cubins are named from the folder of the test cubins. */
struct order {
    const char *cubin;
    const char *kernel;
    const char *probe; /* NULL for none. */
    struct selection selection;
};

struct inputs {
    struct test_cubin module, records, notes, probe;
};

static void inputs_close_auto(struct inputs *inputs)
{
    test_cubin_close_auto(&inputs->module);
    test_cubin_close_auto(&inputs->records);
    test_cubin_close_auto(&inputs->notes);
    test_cubin_close_auto(&inputs->probe);
}

static void routines_release_auto(struct routines *routines)
{
    routines_release(routines);
}

static int rewrite(const struct order *order, const struct whole_kernel *kernel, const struct routines *routines,
                   const struct user_tool *tool, struct cubin_edit *edit)
{
    AUTO(cfg_free) struct cfg *cfg = NULL;
    AUTO(measures_release) struct measures measures = { 0 };
    AUTO(probe_set_release) struct probe_set probes = { 0 };
    struct probe_choice choice = { .collectors = order->selection.collectors, .tool = tool };
    int err = cfg_build(kernel->cubin, &kernel->function, &cfg, NULL)
                  ?: measures_find(cfg, &order->selection, tool ? user_tool_counter_count(tool) : 0, &measures)
                  ?: probe_set_init(&probes, choice, &measures, routines);
    struct rewrite_request request = {
        .kernel = &kernel->function,
        .cfg = cfg,
        .blocks = measures.blocks,
        .block_count = measures.block_count,
        .probes = probes.list,
        .probe_count = probes.count,
        .argument_bytes = sizeof(struct twin_argument),
        .register_limit = SASS_RZ,
    };
    return err ?: rewrite_kernel(&request, edit, &(struct rewrite_result){ 0 }, NULL);
}

static int trim(struct bytes image, const char *name, struct buffer *out)
{
    AUTO(cubin_free) struct cubin *cubin = NULL;
    struct cubin_function kernel;
    return cubin_open(image, &cubin, NULL)
               ?: cubin_find_function(cubin, name, &kernel, NULL)
               ?: cubin_check_copyable(cubin, &kernel, NULL)
               ?: cubin_trim(cubin, &kernel, out, NULL);
}

static int make_twin(const struct order *order, const struct inputs *inputs, struct buffer *out)
{
    AUTO(routines_release) struct routines routines = { 0 };
    AUTO(user_tool_free) struct user_tool *tool = NULL;
    AUTO(whole_kernel_release) struct whole_kernel whole = { 0 };
    AUTO(cubin_edit_free) struct cubin_edit *edit = NULL;
    AUTO(buffer_release) struct buffer edited = { 0 };
    const struct cubin *cubin = inputs->module.cubin;
    struct cubin_function kernel = function_named(cubin, order->kernel);
    int err = routines_open(buffer_bytes(&inputs->records.image), buffer_bytes(&inputs->notes.image), &routines, NULL)
                  ?: (order->probe ? user_tool_open(buffer_bytes(&inputs->probe.image), &tool, NULL) : 0)
                  ?: callees_append(cubin, &kernel, &whole, NULL)
                  ?: cubin_edit_begin(whole.cubin, &whole.function, &edit)
                  ?: rewrite(order, &whole, &routines, tool, edit);
    if (err)
        return err;
    struct cubin_variable variable;
    for (uint32_t cursor = 0; cubin_next_variable(whole.cubin, &cursor, &variable, NULL) > 0;)
        if (!variable.is_constant)
            cubin_edit_bind_variable(edit, &variable, variable.offset);
    return cubin_edit_finish(edit, &edited, NULL) ?: trim(buffer_bytes(&edited), order->kernel, out);
}

static void assert_each_failure_is_reported(struct order order)
{
    AUTO(inputs_close)
    struct inputs inputs = {
        .module = test_cubin_open(order.cubin),
        .records = test_cubin_open("../../../injector/probes/records_sm90"),
        .notes = test_cubin_open("../../../injector/probes/notes_sm90"),
    };
    if (order.probe)
        inputs.probe = test_cubin_open(order.probe);
    AUTO(buffer_release) struct buffer twin = { 0 };
    countdown = 0;
    assert_int_equal(make_twin(&order, &inputs, &twin), 0);
    int64_t allocations = -countdown;
    assert_true(allocations > 0);

    for (int64_t failing = 1; failing <= allocations; failing++) {
        AUTO(buffer_release) struct buffer image = { 0 };
        countdown = failing;
        int err = make_twin(&order, &inputs, &image);
        if (err != -ENOMEM || image.size)
            fail_msg("allocation %jd of %jd failed, and the result was %d", (intmax_t)failing, (intmax_t)allocations,
                     err);
    }
}

static void test_every_collector_reports_each_failure(void **state)
{
    (void)state;
    assert_each_failure_is_reported(
        (struct order){ "control_flow", "three_loops", .selection = { .collectors = COLLECT_ALL, .guards = true } });
}

static void test_appending_callees_reports_each_failure(void **state)
{
    (void)state;
    assert_each_failure_is_reported(
        (struct order){ "callees_linked", "calls_directly", .selection.collectors = COLLECT_COUNTS });
}

static void test_binding_variables_reports_each_failure(void **state)
{
    (void)state;
    assert_each_failure_is_reported(
        (struct order){ "variables_linked", "uses_all", .selection.collectors = COLLECT_COUNTS });
}

static void test_finding_roles_reports_each_failure(void **state)
{
    (void)state;
    assert_each_failure_is_reported(
        (struct order){ "../test_rewriter_kernels", "warp_groups", .selection.collectors = COLLECT_COUNTS });
}

static void test_a_users_probe_reports_each_failure(void **state)
{
    (void)state;
    assert_each_failure_is_reported((struct order){ "../probed_kernels", "poison", .probe = "../probe_find_nan" });
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_collector_reports_each_failure),
        cmocka_unit_test(test_appending_callees_reports_each_failure),
        cmocka_unit_test(test_binding_variables_reports_each_failure),
        cmocka_unit_test(test_finding_roles_reports_each_failure),
        cmocka_unit_test(test_a_users_probe_reports_each_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
