/* A user's probe file, compiled against <gputrace/probe.cuh>: its hooks and names, as read from the cubin. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/bytes.h"
#include "common/cleanup.h"
#include "common/failure.h"

/* What NVRTC needs besides the architecture. */
#define USER_TOOL_NVRTC_OPTIONS "-std=c++17", "-default-device"

/* As the wire's ProbeName.Kind. */
enum user_name_kind {
    USER_NAME_EVENT = 1,
    USER_NAME_FORMAT,
    USER_NAME_COUNTER,
};

/* As the wire's ProbeName. Events and formats share their ids; a counter's is the place of its first number. */
struct user_name {
    enum user_name_kind kind;
    uint32_t id;
    char *text;
    uint32_t size;
};

struct user_tool;

/*
 * Keeps nothing of `image`, a cubin. Returns -ENOTSUP if the probe breaks a rule, with a message that lacks only the
 * file's name. The tool never changes, so threads may share it.
 */
int user_tool_open(struct bytes image, struct user_tool **out, struct failure *why);
void user_tool_free(struct user_tool *tool);
DEFINE_AUTO(struct user_tool *, user_tool_free)

/* They last as long as the tool. */
const struct user_name *user_tool_names(const struct user_tool *tool, size_t *count);

/* How many 64-bit numbers its counters take in a stripe. */
uint32_t user_tool_counter_count(const struct user_tool *tool);

/* Whether it writes to STREAM_EVENTS. */
bool user_tool_emits_events(const struct user_tool *tool);
