// Writes every result back as it is, and a register and a predicate by number.
#include <gputrace/probe.cuh>

using namespace gputrace;

GPUTRACE_AFTER("all")
{
    set_result(result<double>(0), 0);
    set_result(result<double>(1), 1);
    set_result_predicate(result_predicate());
}

GPUTRACE_BEFORE("memory")
{
    write_register<4>(read_register<4>());
    write_predicate<0>(read_predicate<0>());
}
