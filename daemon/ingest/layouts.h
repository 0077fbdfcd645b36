/* Writes what a kernel's measurements refer to: its counting blocks, selected pcs, memory sites and guarded pcs. */
#pragma once

#include "daemon/ingest/store.h"
#include "proto/gputrace.pb-c.h"
#include "schema/launch_layout.h"

/* A row of stored_layouts. */
struct layout {
    int64_t id;
    int64_t kernel_id;
    uint32_t instruction_bytes;
    uint32_t first_pc;
    uint32_t end_pc;
    struct bytes lengths;
    struct bytes sites;
    struct bytes guarded_pcs;
    uint32_t words[]; /* What the three blobs point to. */
};

/* Finds or adds the row. The caller frees `*out`. */
int layouts_add(struct store *store, int64_t kernel_id, const Wire__Code *code, struct layout **out);

static inline bool layout_selects(const struct layout *layout, uint64_t pc)
{
    return layout->first_pc <= pc && pc < layout->end_pc;
}
