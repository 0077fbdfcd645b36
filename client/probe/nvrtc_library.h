/* NVIDIA's run-time compiler, which is too large to ship, as found on this machine. */
#pragma once

#include <nvrtc.h>

#include "common/failure.h"

#define NVRTC_FUNCTIONS(X)    \
    X(nvrtcVersion)           \
    X(nvrtcGetErrorString)    \
    X(nvrtcCreateProgram)     \
    X(nvrtcCompileProgram)    \
    X(nvrtcGetProgramLogSize) \
    X(nvrtcGetProgramLog)     \
    X(nvrtcGetCUBINSize)      \
    X(nvrtcGetCUBIN)

struct nvrtc {
#define DECLARE(name) __typeof__(name) *(name);
    NVRTC_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* `program` names the one to be traced, whose Python environment may hold a copy. The library stays loaded. */
int nvrtc_load(struct nvrtc *nvrtc, const char *program, struct failure *why);
