/* Runs a user's hooks in a twin. */
#pragma once

#include "sass/recorder.h"
#include "sass/user/tool.h"

/*
 * Borrows the tool and `recorder`, which may be NULL if the tool emits no events. Only the recorder's `code` is used,
 * so it need not be among the twin's probes. The counters start `counters_offset` bytes into a stripe. It must be the
 * last of the twin's probes, so that the others see what the kernel had before a hook changed it. Returns NULL if
 * memory runs out.
 */
struct probe *user_probe_new(const struct user_tool *tool, const struct recorder *recorder, uint32_t counters_offset);
void user_probe_free(struct probe *probe);
DEFINE_AUTO(struct probe *, user_probe_free)
