/* Libraries do not log: they describe what went wrong to their caller, who decides where it goes. */
#pragma once

struct failure {
    char message[512];
};

__attribute__((format(printf, 2, 3))) void failure_describe(struct failure *why, const char *format, ...);

/* Describes the failure in `why`, which may be NULL, and yields `error`, a negative errno. */
#define FAIL(why, error, ...) (failure_describe(why, __VA_ARGS__), (error))
