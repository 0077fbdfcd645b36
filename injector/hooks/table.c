/* Which hooks run around which of the driver's calls. The timeline has a table of its own. */
#include "injector/graphs/graphs.h"
#include "injector/hooks/legacy.h"

#define HOOK(function, before, after) [CUPTI_DRIVER_TRACE_CBID_##function] = { before, after }
#define HOOK_BOTH(function, before, after) \
    [CUPTI_DRIVER_TRACE_CBID_##function] = { before, after }, HOOK(function##_ptsz, before, after)

static const struct hook_pair HOOKS[] = {
    HOOK_BOTH(cuLaunchKernel, hook_before_launch, hook_after_launch),
    HOOK_BOTH(cuLaunchKernelEx, hook_before_launch, hook_after_launch),
    HOOK_BOTH(cuLaunchCooperativeKernel, hook_before_launch, hook_after_launch),
    HOOK(cuLaunchCooperativeKernelMultiDevice, hook_before_launch, hook_after_launch),
    HOOK(cuLaunch, hook_before_launch, hook_after_launch),
    HOOK(cuLaunchGrid, hook_before_launch, hook_after_launch),
    HOOK(cuLaunchGridAsync, hook_before_launch, hook_after_launch),
    HOOK(cuFuncSetBlockShape, NULL, legacy_after_change),
    HOOK(cuFuncSetSharedSize, NULL, legacy_after_change),
    HOOK(cuParamSetSize, NULL, legacy_after_change),
    HOOK(cuParamSeti, NULL, legacy_after_change),
    HOOK(cuParamSetf, NULL, legacy_after_change),
    HOOK(cuParamSetv, NULL, legacy_after_change),
    HOOK_BOTH(cuGraphLaunch, graphs_before_replay, graphs_after_replay),
    HOOK(cuGraphInstantiate, graphs_before_instantiate, graphs_after_instantiate),
    HOOK(cuGraphInstantiate_v2, graphs_before_instantiate, graphs_after_instantiate),
    HOOK(cuGraphInstantiateWithFlags, graphs_before_instantiate, graphs_after_instantiate),
    HOOK_BOTH(cuGraphInstantiateWithParams, graphs_before_instantiate, graphs_after_instantiate),
    HOOK(cuGraphExecDestroy, graphs_before_exec_destroy, NULL),
    HOOK(cuGraphDestroy, graphs_before_source_destroy, NULL),
    HOOK(cuGraphDestroyNode, graphs_before_node_destroy, NULL),
    HOOK(cuGraphNodeSetParams, graphs_before_source_node_change, NULL),
    HOOK(cuGraphAddNode, graphs_before_node_add, NULL),
    HOOK(cuGraphAddNode_v2, graphs_before_node_add, NULL),
    HOOK(cuGraphExecUpdate, graphs_before_update, graphs_after_update),
    HOOK(cuGraphExecUpdate_v2, graphs_before_update, graphs_after_update),
    HOOK(cuGraphExecChildGraphNodeSetParams, graphs_before_update, graphs_after_update),
    HOOK(cuGraphExecNodeSetParams, graphs_before_update, graphs_after_update),
    HOOK(cuGraphExecKernelNodeSetParams, graphs_before_update, graphs_after_update),
    HOOK(cuGraphExecKernelNodeSetParams_v2, graphs_before_update, graphs_after_update),
    HOOK(cuGraphExecMemcpyNodeSetParams, graphs_before_update, graphs_after_update),
    HOOK(cuGraphExecMemsetNodeSetParams, graphs_before_update, graphs_after_update),
    HOOK(cuGraphNodeSetEnabled, NULL, graphs_after_enable),
    HOOK(cuStreamDestroy_v2, hook_before_capture_change, hook_after_capture_change),
    HOOK(cuCtxGetLimit, NULL, hook_after_limit_read),
    HOOK_BOTH(cuStreamBeginCapture, hook_before_capture_change, hook_after_capture_change),
    HOOK_BOTH(cuStreamBeginCapture_v2, hook_before_capture_change, hook_after_capture_change),
    HOOK_BOTH(cuStreamBeginCaptureToGraph, hook_before_capture_change, hook_after_capture_change),
    HOOK_BOTH(cuStreamEndCapture, hook_before_capture_change, hook_after_capture_change),
    HOOK(cuModuleLoad, hook_before_module_load, hook_after_module_load),
    HOOK(cuModuleLoadData, hook_before_module_load, hook_after_module_load),
    HOOK(cuModuleLoadDataEx, hook_before_module_load, hook_after_module_load),
    HOOK(cuModuleLoadFatBinary, hook_before_module_load, hook_after_module_load),
    HOOK(cuLibraryGetModule, hook_before_module_load, hook_after_module_load),
    HOOK(cuFuncSetAttribute, hook_before_module_load, hook_after_attribute_change),
    HOOK(cuKernelSetAttribute, hook_before_module_load, hook_after_attribute_change),
    HOOK(cuFuncGetAttribute, hook_before_module_load, hook_after_function_use),
    HOOK(cuKernelGetAttribute, hook_before_module_load, hook_after_function_use),
    HOOK(cuKernelGetFunction, hook_before_module_load, hook_after_function_use),
    HOOK(cuFuncLoad, hook_before_module_load, hook_after_function_use),
    HOOK(cuOccupancyMaxActiveBlocksPerMultiprocessor, hook_before_module_load, hook_after_function_use),
    HOOK(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, hook_before_module_load, hook_after_function_use),
    HOOK(cuFuncSetCacheConfig, NULL, hook_after_cache_config),
    HOOK(cuKernelSetCacheConfig, NULL, hook_after_cache_config),
    HOOK(cuDevicePrimaryCtxRetain, NULL, hook_after_retain),
    HOOK(cuDevicePrimaryCtxRelease, hook_before_release, hook_after_teardown),
    HOOK(cuDevicePrimaryCtxRelease_v2, hook_before_release, hook_after_teardown),
    HOOK(cuDevicePrimaryCtxReset, hook_before_reset, hook_after_teardown),
    HOOK(cuDevicePrimaryCtxReset_v2, hook_before_reset, hook_after_teardown),
    HOOK(cuCtxDestroy, hook_before_destroy, hook_after_teardown),
    HOOK(cuCtxDestroy_v2, hook_before_destroy, hook_after_teardown),
};

struct hook_pair hooks_for(CUpti_CallbackId id)
{
    return id < LENGTH_OF(HOOKS) ? HOOKS[id] : (struct hook_pair){ 0 };
}
