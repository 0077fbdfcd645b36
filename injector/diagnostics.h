/* Every loss, skip and fault, on its way to the `diagnostics` view. docs/tracing.md lists the causes. */
#pragma once

#include <stdint.h>

#include "proto/gputrace.pb-c.h"

struct diagnostic {
    Wire__Diagnostic__Severity severity;
    const char *cause; /* In static storage. */
    uint64_t count;
    const uint64_t *launch_seq; /* NULL unless it is about one launch, which must have been sent. */
};

#define DIAGNOSTIC(SEVERITY, ...) \
    ((struct diagnostic){ .severity = WIRE__DIAGNOSTIC__SEVERITY__##SEVERITY, __VA_ARGS__ })

/* Adds to any like it that has not been sent yet. It never waits, and does nothing for a count of 0. */
__attribute__((format(printf, 2, 3))) void diagnostics_add(struct diagnostic diagnostic, const char *format, ...);

void diagnostics_send(void);
