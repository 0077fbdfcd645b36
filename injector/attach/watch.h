/*
 * The subscription to CUPTI of a process that can be attached, and all that we learn through it: contexts, modules,
 * graphs and captures. An idle process has one only around each attach, and a paused one for good.
 */
#pragma once

#include <stdbool.h>

#include "common/failure.h"

/* The attachment's lock orders these three. */
int watch_start(struct failure *why);
bool watch_is_on(void);

/* Call once no twin is left. Returns false, and changes nothing, while other threads are busy. */
bool watch_stop(void);

/* Around the hooks of each call. Returns false, and they must not run, once the watch has stopped. */
bool watch_enter(void);

/* Does nothing unless this thread has entered. */
void watch_leave(void);
