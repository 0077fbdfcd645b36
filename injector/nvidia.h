/* The functions of the driver and of CUPTI that we call. Both are found at run time, so that we link neither. */
#pragma once

#include <stdbool.h>

/* Programs still make the deprecated calls, so we must too. */
#define CUDA_ENABLE_DEPRECATED
#include <cuda.h>
#include <cupti.h>

#include "common/failure.h"

/* Every driver since that of CUDA 12.4 has these. */
#define DRIVER_FUNCTIONS(X)           \
    X(cuCtxGetDevice)                 \
    X(cuCtxGetLimit)                  \
    X(cuCtxPopCurrent)                \
    X(cuCtxPushCurrent)               \
    X(cuCtxSetLimit)                  \
    X(cuCtxSynchronize)               \
    X(cuDeviceGetAttribute)           \
    X(cuDeviceGetName)                \
    X(cuDeviceGetUuid)                \
    X(cuEventCreate)                  \
    X(cuEventDestroy)                 \
    X(cuEventQuery)                   \
    X(cuEventRecord)                  \
    X(cuFuncGetAttribute)             \
    X(cuFuncGetModule)                \
    X(cuFuncGetName)                  \
    X(cuFuncGetParamInfo)             \
    X(cuFuncLoad)                     \
    X(cuFuncSetAttribute)             \
    X(cuFuncSetBlockShape)            \
    X(cuFuncSetCacheConfig)           \
    X(cuFuncSetSharedSize)            \
    X(cuGetErrorName)                 \
    X(cuGraphChildGraphNodeGetGraph)  \
    X(cuGraphClone)                   \
    X(cuGraphCreate)                  \
    X(cuGraphDestroy)                 \
    X(cuGraphExecDestroy)             \
    X(cuGraphExecGetFlags)            \
    X(cuGraphExecKernelNodeSetParams) \
    X(cuGraphGetNodes)                \
    X(cuGraphInstantiateWithFlags)    \
    X(cuGraphKernelNodeGetAttribute)  \
    X(cuGraphKernelNodeGetParams)     \
    X(cuGraphLaunch)                  \
    X(cuGraphMemcpyNodeGetParams)     \
    X(cuGraphMemsetNodeGetParams)     \
    X(cuGraphNodeGetType)             \
    X(cuKernelGetFunction)            \
    X(cuLaunchCooperativeKernel)      \
    X(cuLaunchGridAsync)              \
    X(cuLaunchKernel)                 \
    X(cuLaunchKernelEx)               \
    X(cuMemAlloc)                     \
    X(cuMemFree)                      \
    X(cuMemFreeHost)                  \
    X(cuMemGetAddressRange)           \
    X(cuMemHostAlloc)                 \
    X(cuMemHostGetDevicePointer)      \
    X(cuMemHostRegister)              \
    X(cuMemHostUnregister)            \
    X(cuMemcpyDtoDAsync)              \
    X(cuMemcpyDtoHAsync)              \
    X(cuMemcpyHtoDAsync)              \
    X(cuModuleGetFunction)            \
    X(cuModuleGetGlobal)              \
    X(cuModuleLoadData)               \
    X(cuModuleUnload)                 \
    X(cuParamSetSize)                 \
    X(cuParamSetv)                    \
    X(cuStreamCreate)                 \
    X(cuStreamDestroy)                \
    X(cuStreamGetCtx)                 \
    X(cuStreamIsCapturing)            \
    X(cuStreamQuery)                  \
    X(cuStreamWaitEvent)              \
    X(cuThreadExchangeStreamCaptureMode)

#define CUPTI_FUNCTIONS(X)               \
    X(cuptiActivityDisable)              \
    X(cuptiActivityEnable)               \
    X(cuptiActivityFlushAll)             \
    X(cuptiActivityGetNextRecord)        \
    X(cuptiActivityGetNumDroppedRecords) \
    X(cuptiActivityRegisterCallbacks)    \
    X(cuptiEnableCallback)               \
    X(cuptiGetGraphNodeId)               \
    X(cuptiGetResultString)              \
    X(cuptiSubscribe)                    \
    X(cuptiUnsubscribe)

/* cuda.h renames some functions, as cuMemAlloc to cuMemAlloc_v2. That holds for these members too. */
#define POINTER_TO(function) __typeof__(function) *(function);

extern struct driver {
    DRIVER_FUNCTIONS(POINTER_TO)
    POINTER_TO(cuCtxRecordEvent) /* NULL before CUDA 12.5. */
} driver;

extern struct cupti {
    CUPTI_FUNCTIONS(POINTER_TO)
    bool misses_batches;
} cupti;

/* The driver comes first, since it decides which CUPTI will do. */
int driver_load(struct failure *why);
int cupti_load(struct failure *why);

/* The files of the driver and of this library, once the driver is loaded. */
const char *driver_path(void);
const char *injector_path(void);

/* These return 0 for success. Otherwise they describe the failure, as "cannot <action>: <error>", and return -EIO. */
int driver_check(CUresult result, const char *action, struct failure *why);
int cupti_check(CUptiResult result, const char *action, struct failure *why);

/* Whether it is one of the errors after which a context runs nothing more. */
bool driver_error_is_fault(CUresult result);

/* Waits, for a bounded time, for what we have queued on a stream of our own. */
CUresult driver_wait_for_copies(CUstream stream);
