/* Sums a kernel's counts in memory, so that `instruction_counts` costs one write a commit and not one a launch. */
#pragma once

#include "daemon/ingest/processes.h"
#include "proto/launch_counts.h"

/* For one kernel of one process. Its key is the id of its layout of counting blocks. */
struct totals {
    struct id_entry entry;
    int64_t id; /* 0 until it is first flushed. */
    int64_t kernel_id;
    uint32_t instruction_bytes;
    size_t block_count;
    uint32_t *block_lengths;
    /* Over every instruction of every launch so far. While these fit in SQL's integers, every other sum does. */
    struct block_count instructions;

    struct totals *next_unflushed;
    uint64_t unflushed_launches;
    struct block_count *unflushed;
    struct block_count *decoded; /* Room for one launch. */
};

/* Finds or makes the process's totals for the code's counting blocks, and stores their layout. */
int totals_open(struct store *store, struct stored_process *process, int64_t kernel_id, const Wire__Code *code,
                struct totals **out);

/* Decodes a launch's blob, and yields how many instructions it ran. Returns 0 or -EPROTO. */
int totals_decode(struct store *store, struct totals *totals, struct bytes blob, struct block_count *instructions);

/* Adds the launch that was just decoded. */
void totals_add_decoded(struct stored_process *process, struct totals *totals, struct block_count instructions);

int totals_flush(struct store *store, struct stored_process *process);
void totals_release(void *entry);
