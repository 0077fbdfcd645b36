// Changes a register in some lanes, a predicate, and a uniform register.
#include <gputrace/probe.cuh>

using namespace gputrace;

GPUTRACE_AFTER("LDG")
{
    if (lane() & 1)
        set_result(result() + 50);
}

GPUTRACE_AFTER("ISETP")
{
    if (thread() < 40)
        set_result_predicate(!result_predicate());
}

GPUTRACE_AFTER("ULDC, LDC")
{
    if (result() == 0x1234)
        set_result(0x4321);
}
