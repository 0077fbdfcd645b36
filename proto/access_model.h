/*
 * Predicts each access from those before it in its chunk. The encoder and the decoder run the same model, and a
 * chunk holds only where it was wrong. So any change here is a new chunk format.
 */
#pragma once

#include <stdbool.h>

#include "proto/access.h"

enum {
    MODEL_SITES = 4096,
    MODEL_SITE_BYTES = 16, /* Of code. Sites that share an entry only predict worse. */
    /* With `by_pc`. */
    MODEL_KEYED_BITS = 14,
    MODEL_KEYED_SITES = 1 << MODEL_KEYED_BITS,
    MODEL_KEYED_TRIES = 8,
};

/* A step in addresses. A new one is believed the second time, so that the end of a row or a loop misleads only once. */
struct stride {
    int64_t believed;
    int64_t last_seen;
    bool known;
};

/* What one instruction did last. */
struct site {
    uint64_t chunk_serial; /* An entry left by another chunk counts as empty, which saves clearing the table. */
    uint32_t warp_serial;  /* Of the last warp to come here; 0 for none. */
    uint32_t pc;           /* Of the first instruction to come here. */
    uint32_t next_pc;
    uint32_t mask;
    uint32_t shape;
    int32_t lane_stride;
    int32_t row_stride;
    uint32_t block;
    uint32_t warp;
    uint64_t warp_first_address;
    uint64_t last_address;
    struct stride per_visit;
    struct stride per_warp;
    struct stride per_block;
};

/* Starts zeroed. */
struct access_model {
    uint64_t chunk_serial;
    bool by_pc; /* Sites are looked up, which is slower but keeps apart pcs that lie far apart, as joined ones do. */
    struct site sites[MODEL_KEYED_SITES];
};

/* Where in its chunk the model is. It is apart from the sites so that it can live in registers. */
struct model_cursor {
    uint32_t warp_serial;
    uint32_t block;
    uint32_t warp;
    uint32_t *next_pc; /* The prediction, and where the truth then goes. */
};

/* Everything about an access that is mostly fixed for its instruction, but for the strides. */
static inline uint32_t access_shape(const struct access *access)
{
    return access->row_shift | (uint32_t)access->space << 3 | (uint32_t)access->kind << 5 |
           (uint32_t)access->width_shift << 7 | (uint32_t)access->form << 10;
}

static inline void access_set_shape(struct access *access, uint32_t shape)
{
    access->row_shift = shape & 7;
    access->space = shape >> 3 & 3;
    access->kind = shape >> 5 & 3;
    access->width_shift = shape >> 7 & 7;
    access->form = shape >> 10 & 3;
}

static inline bool access_shape_is_valid(uint32_t shape)
{
    uint32_t row_shift = shape & 7, form = shape >> 10;
    return row_shift <= (form == ACCESS_COPY ? ACCESS_LISTED : ACCESS_ONE_ROW) && (shape >> 5 & 3) <= MEMORY_ATOMIC &&
           form <= ACCESS_COPY;
}

/* The entry that has `pc`, or an empty one, or failing those one to share. */
static inline uint32_t model_look_up(const struct access_model *model, uint32_t pc)
{
    const uint32_t golden_ratio = 0x9e3779b1;
    uint32_t index = pc / MODEL_SITE_BYTES * golden_ratio >> (32 - MODEL_KEYED_BITS);
    for (int tries = 1; tries < MODEL_KEYED_TRIES; tries++) {
        if (model->sites[index].chunk_serial != model->chunk_serial || model->sites[index].pc == pc)
            break;
        index = (index + 1) % MODEL_KEYED_SITES;
    }
    return index;
}

/* Moves on to the instruction at `pc`. */
static inline struct site *model_visit(struct access_model *model, struct model_cursor *cursor, uint32_t pc)
{
    struct site *site = &model->sites[model->by_pc ? model_look_up(model, pc) : pc / MODEL_SITE_BYTES % MODEL_SITES];
    if (site->chunk_serial != model->chunk_serial)
        *site = (struct site){ .chunk_serial = model->chunk_serial, .pc = pc, .mask = UINT32_MAX };
    *cursor->next_pc = pc;
    cursor->next_pc = &site->next_pc;
    return site;
}

static inline uint64_t stride_times(const struct stride *stride, int64_t steps)
{
    return (uint64_t)stride->believed * (uint64_t)steps;
}

/* `steps` is positive. */
static inline void stride_learn(struct stride *stride, uint64_t distance, int64_t steps)
{
    int64_t seen = steps == 1 ? (int64_t)distance : (int64_t)distance / steps;
    if (!stride->known || seen == stride->last_seen)
        stride->believed = seen;
    stride->last_seen = seen;
    stride->known = true;
}

/* A warp's first address at a site follows from the previous warp's first; its later ones follow from its own. */
static inline uint64_t site_predict_address(const struct site *site, const struct model_cursor *cursor)
{
    if (site->warp_serial == cursor->warp_serial)
        return site->last_address + stride_times(&site->per_visit, 1);
    return site->warp_first_address + stride_times(&site->per_block, (int64_t)cursor->block - site->block) +
           stride_times(&site->per_warp, (int64_t)cursor->warp - site->warp);
}

static inline void site_learn_strides(struct site *site, const struct model_cursor *cursor, uint64_t address)
{
    int64_t blocks = (int64_t)cursor->block - site->block, warps = (int64_t)cursor->warp - site->warp;
    uint64_t distance = address - site->warp_first_address;
    if (!site->warp_serial)
        site->per_warp.believed = (int64_t)site->lane_stride * 32;
    else if (site->warp_serial == cursor->warp_serial)
        stride_learn(&site->per_visit, address - site->last_address, 1);
    else if (blocks)
        stride_learn(&site->per_block, distance - stride_times(&site->per_warp, warps), blocks);
    else
        stride_learn(&site->per_warp, distance, warps);
}

/* A right prediction confirms the stride that it used, so two like misses far apart do not replace it. */
static inline void site_confirm_stride(struct site *site, const struct model_cursor *cursor)
{
    struct stride *used = site->warp_serial == cursor->warp_serial ? &site->per_visit
                          : site->block != cursor->block           ? &site->per_block
                                                                   : &site->per_warp;
    used->last_seen = used->believed;
}

static inline void site_record_address(struct site *site, const struct model_cursor *cursor, uint64_t address,
                                       bool mispredicted)
{
    if (mispredicted)
        site_learn_strides(site, cursor, address);
    else
        site_confirm_stride(site, cursor);
    site->last_address = address;
    if (site->warp_serial != cursor->warp_serial) {
        site->warp_serial = cursor->warp_serial;
        site->block = cursor->block;
        site->warp = cursor->warp;
        site->warp_first_address = address;
    }
}
