// As examples/probes/mov_replace.cu, but a MOV of 0 gives the float 1000.
#include <gputrace/probe.cuh>

GPUTRACE_REPLACE("MOV")
{
    if (gputrace::guard())
        gputrace::set_result(gputrace::source(0) ? gputrace::source(0) : __float_as_uint(1000));
}
