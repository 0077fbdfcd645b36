/* The probe of `warps`. Each thread tallies its instructions in its own local memory, and reports them as it leaves. */
#pragma once

#include "sass/recorder.h"

struct warp_probe {
    struct probe probe;
    const struct recorder *recorder;
    const struct recorder *thread_counter; /* Adds each enabled lane's value to the counter of its thread index. */
    struct loan loan;
};

void warp_probe_init(struct warp_probe *probe, const struct recorder *recorder, const struct recorder *thread_counter);
