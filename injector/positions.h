/* One context's table of where its warps are, which the collector copies while kernels run. */
#pragma once

#include "injector/nvidia.h"
#include "proto/gputrace.pb-c.h"

struct positions;

/* The context must be current and quiet. The table is ready once the copy queued on `stream` is done. */
int positions_open(CUstream stream, struct positions **out, struct failure *why);

/* For a context that has been destroyed. */
void positions_free(struct positions *positions);

CUdeviceptr positions_address(const struct positions *positions);

/* Takes a new snapshot. The context must be current. */
CUresult positions_fetch(struct positions *positions);

/* Sorts the snapshot by launch. Returns 0 or -ENOMEM. */
int positions_index(struct positions *positions);

/* One launch's part of the snapshot, without its `launch_seq`. It lasts until the next fetch. */
Wire__Positions positions_of(const struct positions *positions, uint32_t launch_tag);
