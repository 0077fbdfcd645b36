/* How the double of CUPTI watches the double of the driver. */
#pragma once

#include <cupti.h>
#include <stdbool.h>

#include "control.h"

struct observer {
    void (*notify)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
    /* Returns a ticket for `time_kernel`. */
    uint64_t (*note_kernel)(const CUpti_ActivityKernel9 *record);
    void (*time_kernel)(uint64_t ticket, uint64_t start_ns, uint64_t end_ns);
};

/* NULL until CUPTI is loaded. */
extern const struct observer *_Atomic double_observer;

/* Whether the injector's call of this function is to fail. */
bool double_fails(const char *function);

/* Ends the process, for what would crash, hang or change a real program. */
_Noreturn void double_report_misuse(const char *what);
