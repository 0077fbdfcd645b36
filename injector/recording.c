/* Counts the calls that are being recorded. */
#include "injector/recording.h"

#include <stdatomic.h>

#include "common/clock.h"

_Thread_local bool thread_records;

static _Atomic uint32_t open_number;
static atomic_int calls_inside;

void recording_open(void)
{
    static uint32_t last_number;
    open_number = ++last_number;
}

bool recording_is_open(void)
{
    return open_number;
}

void recording_close(void)
{
    open_number = 0;
}

bool recording_wait_for_calls(int64_t deadline_ns)
{
    for (; calls_inside; clock_sleep_ns(NS_PER_MS))
        if (clock_monotonic_ns() >= deadline_ns)
            return false;
    return true;
}

uint32_t recording_enter(void)
{
    if (!open_number)
        return 0;
    /* Counted before it looks again, so that whoever closes it either sees this call or is seen by it. */
    calls_inside++;
    uint32_t number = open_number;
    thread_records = true;
    if (!number)
        recording_leave();
    return number;
}

void recording_leave(void)
{
    if (thread_records)
        calls_inside--;
    thread_records = false;
}
