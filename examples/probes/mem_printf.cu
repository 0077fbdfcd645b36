// Prints a line for each address in global memory that a thread touches.
#include <gputrace/probe.cuh>

GPUTRACE_BEFORE("global, generic")
{
    gputrace::memory_access access = gputrace::access();
    if (access.happens)
        GPUTRACE_PRINT("%s of %u bytes at %#llx", gputrace::opcode(), access.bytes, access.address);
}
