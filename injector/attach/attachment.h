/* One attach after another: each is a trace of its own, with its own selection, connection, kernels and twins. */
#pragma once

#include <stdbool.h>

#include "common/selection.h"
#include "injector/descriptor.h"

/* Starts to follow modules and graphs, for a process that is paused. */
int attachment_prepare(struct failure *why);

/* The next three are the agent's. This one takes over the selection, and the connection on which the trace will go. */
int attachment_begin(struct selection *selection, const char *token, struct descriptor connection, struct failure *why);

/* Ends the trace in bounded time. A failure means that it was cut short, or with -ESHUTDOWN, that exit will end it. */
int attachment_end(struct failure *why);

/* Call now and then. It finishes what a call that was blocked kept attachment_end from doing. */
void attachment_tend(void);

/* From the exit callback of a launch or a wait. After a detach, it frees what the trace has left on the GPU. */
void attachment_tidy(void);

/* As the process exits: waits for an attach or a detach that is under way, and allows no more. */
void attachment_freeze(void);
