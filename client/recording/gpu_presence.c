/* Looks for the device files of NVIDIA's driver. */
#include "client/recording/gpu_presence.h"

#include <glob.h>
#include <string.h>

/* WSL reaches its GPUs through Windows' driver. */
#define WSL_DRIVER "/usr/lib/wsl/lib/libcuda.so.1"

static bool any_exists(const char *pattern)
{
    glob_t found;
    bool exists = glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0;
    globfree(&found);
    return exists;
}

static const char *reason_for_absence(void)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (any_exists("{/dev/nvidia[0-9]*," WSL_DRIVER "}"))
        return visible && (!*visible || !strcmp(visible, "-1")) ? "CUDA_VISIBLE_DEVICES hides every GPU" : NULL;
    if (any_exists("{/dev/nvidiactl,/proc/driver/nvidia}"))
        return "the NVIDIA driver is loaded, but no GPU is available to this job or container";
    return "this machine has no NVIDIA GPU, or its driver is not loaded";
}

bool gpu_is_absent(Wire__Diagnostic *diagnostic)
{
    wire__diagnostic__init(diagnostic);
    diagnostic->severity = WIRE__DIAGNOSTIC__SEVERITY__INFO;
    diagnostic->cause = "no_gpu";
    diagnostic->count = 1;
    diagnostic->message = (char *)reason_for_absence();
    return diagnostic->message != NULL;
}
