// Each lane loops for as long as its value says, and some divide by zero, which calls a subroutine.
#include <gputrace/probe.cuh>

using namespace gputrace;

GPUTRACE_COUNTER(started);
GPUTRACE_COUNTERS(ended, 10);

GPUTRACE_ENTRY
{
    started++;
}

GPUTRACE_EXIT
{
    ended[thread()] += 1ULL << 32;
}

GPUTRACE_BEFORE("Global  store,")
{
    if (!guard())
        return;
    unsigned lanes = __activemask(), steps = 0;
    for (unsigned n = source(0) % 13 + 1; n != 1; steps++) {
        if (n == 5)
            GPUTRACE_EMIT("five", steps, __activemask());
        n = n & 1 ? 3 * n + 1 : n / 2;
    }
    float share = float(steps + 1) / float(lane() % 4);
    unsigned odd = __ballot_sync(lanes, steps & 1), first = __shfl_sync(lanes, steps, __ffs(lanes) - 1);
    GPUTRACE_PRINT("%u %g %u %u %u %d %d", steps, share, lanes, odd, first, __all_sync(lanes, steps < 99), -int(steps));
}
