/* Probes save registers below the kernel's deepest frame, which a program may have left no room for. */
#pragma once

#include "injector/contexts.h"
#include "sass/rewriter.h"

/*
 * Raises the current context's stack limit if the twin needs that, and says how far its stack then reaches.
 * Returns 0 or -EBUSY.
 */
int stack_make_room(struct context *context, uint32_t declared_bytes, const struct rewrite_result *twin,
                    uint32_t *depth_bytes, struct failure *why);

/* The limit as it would be without us. */
size_t stack_limit_as_seen(const struct context *context, size_t limit);

/* Puts back the program's limit, unless it has set another since. The context must be current and quiet. */
void stack_restore_limit(struct context *context);
