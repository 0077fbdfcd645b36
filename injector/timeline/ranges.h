/* The NVTX ranges that are open: those that each thread has pushed, and those started for the whole process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From now on, a range that opens outside any trace costs nothing, and is never known. */
void ranges_follow_only_in_traces(void);

/*
 * Tells a new trace of the open ranges that were started or that this thread pushed, and counts those that a fork
 * dropped as lost. Each other thread tells it of its pushed ones, when it next can.
 */
void ranges_send_started(void);

/* A domain is a name from names_keep, or NULL for the default one. Each has its own order of pushes and pops. */
void ranges_push(const char *domain, const char *name);
void ranges_pop(const char *domain);

/* Returns the range's id, or 0 if it is lost. */
uint64_t ranges_start(const char *domain, const char *name);
void ranges_end(uint64_t id);

/* The calling thread's innermost pushed range, else the newest started one, else 0. */
uint64_t ranges_current(void);

/* Whether the calling thread is in a range that is called `wanted`, as NAME or as DOMAIN@NAME. */
bool ranges_include(const char *wanted);
