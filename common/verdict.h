/* What the self-test found on one GPU, with one driver and one build of the injector. It is a file in the user's cache.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "common/failure.h"

#define VERDICT_CACHE_VARIABLE "GPUTRACE_CACHE"
#define VERDICT_GATE_VARIABLE "GPUTRACE_GATE"

enum verdict {
    VERDICT_NONE,
    VERDICT_PASSED,
    VERDICT_FAILED,
    VERDICT_UNFINISHED, /* It hung or was killed, for which a busy machine may be to blame. It lapses. */
};

struct verdict_name {
    char text[160];
};

/* Whether a GPU of such an architecture must pass the self-test before its kernels are rewritten. */
bool verdict_is_needed(bool arch_has_run_on_hardware);

/* `gpu_uuid` is as nvidia-smi prints it. */
struct verdict_name verdict_name(const char *gpu_uuid, const char *driver_path, const char *injector_path);

/* Finds the folder, and makes it if asked to. Returns false if there is none that the user can write to. */
bool verdict_find_folder(bool may_create, char out[static PATH_MAX]);

/* `reason` is set for VERDICT_FAILED and VERDICT_UNFINISHED. */
enum verdict verdict_read(const struct verdict_name *name, struct failure *reason);

/* The text of the file: the first, or another and a reason. */
#define VERDICT_PASSED_TEXT "passed"
#define VERDICT_FAILED_TEXT "failed: "
#define VERDICT_UNFINISHED_TEXT "unfinished: "

/* Until then, ranks and later runs are spared the wait for a test that may hang each time. */
#define VERDICT_LAPSE_S 600
#define VERDICT_LAPSE_WORDS "until `gputrace doctor`, or a run ten minutes later, tests it again"
