/* The inside of a user's tool. */
#pragma once

#include "sass/user/hook.h"
#include "sass/user/tool.h"

struct user_tool {
    const struct sass_arch *arch;
    struct hook *hooks; /* In the order of their lines. */
    size_t hook_count;
    struct user_name *names;
    uint32_t *hashes; /* For each name, the id by which the hooks' code knows it. */
    size_t name_count;
    uint32_t counter_count;
};

/* The counter that a PORT_COUNTER means, or NULL. */
const struct user_name *user_tool_find_counter(const struct user_tool *tool, unsigned port_number);
