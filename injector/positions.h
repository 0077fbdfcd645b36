/* One context's table of where its warps are, and the thread that sends it while a launch lingers. */
#pragma once

#include <stdbool.h>

#include "injector/nvidia.h"
#include "injector/probes/ring_layout.h"

struct context;
struct positions;

/* The context must be current and quiet. The table is ready once the copy queued on its stream is done. */
int positions_open(const struct context *context, struct positions **out, struct failure *why);

/* Ends the thread, which sends nothing more. */
void positions_stop(struct positions *positions);

/* The context must be current and quiet. */
CUresult positions_deallocate(struct positions *positions);

/* After that, or for a context that has been destroyed, and has taken the driver's side of the table with it. */
void positions_free(struct positions *positions);

void positions_describe(const struct positions *positions, struct twin_argument *argument);

/* Whether the thread has asked for the table in vain, as when every warp is blocked. It is true once for each time. */
bool positions_need_fetch(struct positions *positions);

/* Copies the table through the driver, and sends it. The context must be current. */
CUresult positions_fetch(struct positions *positions);
