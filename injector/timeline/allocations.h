/* Allocations and frees, from the program's calls. The daemon pairs them, so none is remembered here. */
#pragma once

#include "injector/timeline/timeline.h"

struct hook_pair allocations_hooks_for(CUpti_CallbackId id);
void allocations_end_context(CUcontext handle);
