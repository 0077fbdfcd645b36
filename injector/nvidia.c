/* Finds the driver and CUPTI. */
#include "injector/nvidia.h"

#include <dlfcn.h>
#include <errno.h>

#include "common/clock.h"

struct driver driver;
struct cupti cupti;

static void *find_function(void *library, const char *name, const char **missing)
{
    void *function = dlsym(library, name);
    if (!function)
        *missing = name;
    return function;
}

#define QUOTE(name) #name
#define FIND_IN_DRIVER(function) driver.function = find_function(library, QUOTE(function), &missing);
#define FIND_IN_CUPTI(function) cupti.function = find_function(library, QUOTE(function), &missing);

int driver_load(struct failure *why)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!library)
        return FAIL(why, -ENOENT, "cannot load the NVIDIA driver: %s", dlerror());
    const char *missing = NULL;
    DRIVER_FUNCTIONS(FIND_IN_DRIVER)
    return missing ? FAIL(why, -ENOSYS, "the NVIDIA driver has no %s: install version 580 or later", missing) : 0;
}

int cupti_load(struct failure *why)
{
    /* Two copies of CUPTI in one process do not get on, so the program's own comes first. */
    void *library = dlopen("libcupti.so.12", RTLD_LAZY | RTLD_NOLOAD) ?: dlopen("libcupti.so.13", RTLD_LAZY);
    if (!library)
        return FAIL(why, -ENOENT, "cannot load CUPTI (%s): add its folder to LD_LIBRARY_PATH", dlerror());
    const char *missing = NULL;
    CUPTI_FUNCTIONS(FIND_IN_CUPTI)
    return missing ? FAIL(why, -ENOSYS, "this CUPTI has no %s: use that of CUDA 13", missing) : 0;
}

int driver_check(CUresult result, const char *action, struct failure *why)
{
    if (result == CUDA_SUCCESS)
        return 0;
    const char *name = NULL;
    driver.cuGetErrorName(result, &name);
    return FAIL(why, -EIO, "cannot %s: %s", action, name ?: "unknown CUDA error");
}

int cupti_check(CUptiResult result, const char *action, struct failure *why)
{
    if (result == CUPTI_SUCCESS)
        return 0;
    const char *name = NULL;
    cupti.cuptiGetResultString(result, &name);
    return FAIL(why, -EIO, "cannot %s: %s", action, name ?: "unknown CUPTI error");
}

bool driver_error_is_fault(CUresult result)
{
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT || result == CUDA_ERROR_ASSERT ||
           (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED) ||
           result == CUDA_ERROR_ECC_UNCORRECTABLE || result == CUDA_ERROR_NVLINK_UNCORRECTABLE ||
           result == CUDA_ERROR_CONTAINED;
}

/* cuStreamSynchronize would spin, and without a bound. */
CUresult driver_wait_for_copies(CUstream stream)
{
    static const int64_t COPY_PATIENCE_NS = 60 * NS_PER_S;
    int64_t deadline_ns = clock_monotonic_ns() + COPY_PATIENCE_NS;
    CUresult result;
    while ((result = driver.cuStreamQuery(stream)) == CUDA_ERROR_NOT_READY && clock_monotonic_ns() < deadline_ns)
        clock_sleep_ns(50 * NS_PER_US);
    return result;
}
