/* Worker threads that empty rings and encode their records. They make no CUDA call, so no driver lock stops them. */
#pragma once

#include "common/bytes.h"
#include "common/failure.h"
#include "injector/channel/ring.h"

/* Takes `record_count` records of one launch's stream, on a worker's thread. An empty chunk means that they are lost.
 */
typedef void drain_sink(uint32_t launch_tag, enum stream stream, uint32_t record_count, struct bytes chunk);

struct drain;

/* Borrows the rings until drain_stop. */
int drain_start(struct ring *rings, uint32_t ring_count, drain_sink *sink, struct drain **out, struct failure *why);

/* Every record that could be read at this monotonic time has been handed over. */
int64_t drain_caught_up_ns(const struct drain *drain);

/* After a fault nothing more is written, so records that lie behind an unwritten one can be read. */
void drain_note_writers_died(struct drain *drain);

/* From now on, records are read and thrown away. */
void drain_discard(struct drain *drain);

/* Hands over what has been read, and frees the drain. */
void drain_stop(struct drain *drain);
