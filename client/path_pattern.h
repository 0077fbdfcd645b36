/* A file's name with %h for the host, %p for the process id, %q{VAR} for a variable and %% for a percent sign. */
#pragma once

#include <stdbool.h>

/* A mistake ends the command as misuse of `source`, such as "--db". The caller frees the result. */
char *path_pattern_expand(const char *pattern, const char *source);

/* Whether it has %h or %q{VAR}. Two nodes can give out the same process id. */
bool path_pattern_tells_nodes_apart(const char *pattern);

/* The pattern that expands to `path`, for the caller to free. */
char *path_pattern_escape(const char *path);
