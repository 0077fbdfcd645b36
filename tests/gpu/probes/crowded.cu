// Keeps so many conditions alive that flattening has to borrow predicates.
#include <gputrace/probe.cuh>

GPUTRACE_AFTER("LDG")
{
    unsigned value = gputrace::result(), sum = value;
    bool a = value % 3, b = value % 5, c = value > 90, d = value<300, e = value % 7> 2, f = value % 11 > 4;
#pragma unroll 1
    for (unsigned round = 0; round < value % 4; round++) {
        asm volatile("" : "+r"(sum));
        sum = a ? sum + 1 : sum * 3;
        sum = b ? sum ^ 9 : sum + 5;
        sum = c ? sum * 5 : sum + 7;
        sum = d ? sum + 11 : sum ^ 6;
        sum = e ? sum * 7 : sum + 2;
        sum = f ? sum + 13 : sum ^ 3;
        GPUTRACE_EMIT("round", round, sum, __ballot_sync(__activemask(), f) >> gputrace::lane() & 1);
    }
}
