/* `gputrace run --paused`: a program that is ready for an attach, and not traced until then. */
#pragma once

#include "client/location.h"
#include "common/selection.h"

/* Becomes the program, so that it keeps this pid. Returns the exit status of env(1) if it cannot. */
int paused_exec(char *const *words, const struct selection *selection, const struct location *location,
                struct failure *why);
