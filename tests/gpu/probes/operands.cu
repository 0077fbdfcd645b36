// Picks operands at run time. The vote under a mask that differs by lane makes the compiler use R2UR.
#include <gputrace/probe.cuh>

using namespace gputrace;

GPUTRACE_COUNTER(sum);

GPUTRACE_AFTER("SEL")
{
    unsigned index = lane() % 3, lanes = __ballot_sync(__activemask(), index < source_count());
    GPUTRACE_EMIT("source", source_count(), source_bytes(index), source(index), result_bytes());
    if (index < source_count())
        sum += __shfl_sync(lanes | read_register<200>(), source(1), lane()) +
               __any_sync(lanes | read_register<200>(), index);
}
