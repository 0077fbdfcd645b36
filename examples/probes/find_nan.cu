// Names each instruction that makes a NaN out of sources that had none. Those that only pass one on stay silent.
#include <gputrace/probe.cuh>

using namespace gputrace;

template <typename T> __device__ void check()
{
    T a = source<T>(0), b = source<T>(1), c = source<T>(2);
    if (guard() && isnan(result<T>()) && !isnan(a) && !isnan(b) && !isnan(c))
        GPUTRACE_PRINT("%s made a NaN from %g, %g, %g", opcode(), a, b, c);
}

GPUTRACE_AFTER("fp32")
{
    check<float>();
}

GPUTRACE_AFTER("fp64")
{
    check<double>();
}
