// Takes every MOV out of the kernel, and does its work in a hook. The program's results stay the same.
#include <gputrace/probe.cuh>

GPUTRACE_COUNTER(moves);

GPUTRACE_REPLACE("MOV")
{
    if (gputrace::guard()) {
        gputrace::set_result(gputrace::source(0));
        moves += 1;
    }
}
