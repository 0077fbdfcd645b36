/* One context's device memory for counters. Each launch takes a zeroed slot, which the collector reads and returns. */
#pragma once

#include <stdbool.h>

#include "injector/nvidia.h"
#include "sass/slot.h"

/* Freed with free(), once the context is gone or after slots_deallocate. */
struct slots;

struct slot {
    uint32_t offset;
    uint32_t stripe_count;
    uint32_t stripe_bytes;
};

/* The context must be current and quiet. Waits for what is queued on `stream`, which the slots go on to use. */
int slots_open(CUstream stream, struct slots **out, struct failure *why);

/* The context must be current and quiet. */
void slots_deallocate(struct slots *slots);

/* If all are in use, waits a moment for the collector. Returns 0 or -ENOSPC. */
int slots_take(struct slots *slots, uint32_t stripe_bytes, uint64_t grid_warps, struct slot *out, struct failure *why);
void slots_return(struct slots *slots, struct slot slot);

struct slot_argument slots_describe(const struct slots *slots, struct slot slot);

/*
 * The rest is for the collector, with the context current. It marks the slots of launches that have ended, fetches
 * them in one go, and sums each. slots_fetch also clears the pages whose slots have all been returned.
 */
void slots_mark(struct slots *slots, struct slot slot);
bool slots_need_fetch(struct slots *slots);
CUresult slots_fetch(struct slots *slots);
void slots_sum(const struct slots *slots, struct slot slot, uint64_t *restrict sums); /* It fills one stripe. */
