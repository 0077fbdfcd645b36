/* All that the injector writes to stderr: warnings, and under `run -v` or GPUTRACE_VERBOSE an account of its work. */
#pragma once

#include <stdbool.h>

extern bool log_is_on;

/* Writes one whole line. Use LOG, which evaluates nothing while the log is off. */
__attribute__((format(printf, 1, 2))) void log_write(const char *format, ...);

#define LOG(...) (log_is_on ? log_write(__VA_ARGS__) : (void)0)

/* Writes one line even while the log is off. Nobody asked for it, so it is dropped if stderr stays full for a second.
 */
__attribute__((format(printf, 1, 2))) void log_warn(const char *format, ...);
