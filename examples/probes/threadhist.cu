// Adds up the instructions run by each thread index, so that threads with more than their share of the work stand out.
#include <gputrace/probe.cuh>

GPUTRACE_COUNTERS(instructions, 1024);

GPUTRACE_BLOCK
{
    instructions[gputrace::thread()] += gputrace::block_length();
}
