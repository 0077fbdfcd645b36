/* Opens the cubins that the build compiles from cubins/. Include it after cmocka.h. */
#pragma once

#include <string.h>

#include "sass/cubin.h"
#include "tests/sass/read_file.h"

struct test_cubin {
    struct buffer image;
    struct cubin *cubin;
};

static inline struct test_cubin test_cubin_open(const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.cubin", TEST_CUBINS, name);
    struct test_cubin opened = { 0 };
    assert_int_equal(read_file(path, &opened.image), 0);
    assert_int_equal(cubin_open(buffer_bytes(&opened.image), &opened.cubin, NULL), 0);
    return opened;
}

static inline void test_cubin_close_auto(struct test_cubin *opened)
{
    cubin_free(opened->cubin);
    buffer_release(&opened->image);
}

static inline struct cubin_function function_named(const struct cubin *cubin, const char *name)
{
    struct cubin_function function;
    assert_int_equal(cubin_find_function(cubin, name, &function, NULL), 0);
    return function;
}

/* The compiler may add a prefix to the name of a static variable. */
static inline struct cubin_variable variable_named(const struct cubin *cubin, const char *name)
{
    struct cubin_variable variable = { 0 };
    for (uint32_t cursor = 0; cubin_next_variable(cubin, &cursor, &variable, NULL) == 1;) {
        bool is_static = strncmp(variable.name, "__nv_static", strlen("__nv_static")) == 0;
        if (is_static ? strstr(variable.name, name) != NULL : strcmp(variable.name, name) == 0)
            return variable;
    }
    fail_msg("no variable %s", name);
    return variable;
}
