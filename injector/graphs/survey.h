/* What is in a graph, child graphs included. */
#pragma once

#include "injector/graphs/node_params.h"

/* A kernel or a child graph. */
struct node {
    CUgraphNodeType type;
    CUgraphNode source; /* The driver knows the node by this, whichever graphs have updated it since. */
    CUgraphNode clone;  /* The driver's own, only to be shown to CUPTI. */
    uint64_t id;        /* As CUPTI's records give it. */
    uint32_t end;       /* A child graph's nodes follow it, up to this index. */

    uint32_t kernel_index;
    struct node_params params;
    bool is_cooperative;
    bool is_disabled;
    const struct function *twin_of; /* NULL unless it holds a twin. */

    UT_hash_handle by_source;
    UT_hash_handle by_clone;
};

/* Device memory that a copy or memset writes. */
struct span {
    CUdeviceptr begin;
    CUdeviceptr end;
};

/* A graph's nodes, depth first. Starts zeroed. */
struct survey {
    struct buffer nodes;
    struct buffer written; /* Spans. */
    uint32_t kernel_count;
};

/* Reads a graph. Returns -ENOTSUP, with the cause, for one that we must leave alone. */
int survey_take(struct survey *survey, CUgraph graph, struct failure *why);
void survey_release(struct survey *survey);

static inline void survey_release_auto(struct survey *survey)
{
    survey_release(survey);
}

static inline struct node *survey_begin(const struct survey *survey)
{
    return (struct node *)survey->nodes.data;
}

static inline struct node *survey_end(const struct survey *survey)
{
    return survey->nodes.size ? (struct node *)(survey->nodes.data + survey->nodes.size) : survey_begin(survey);
}

/* These return 0 or -ENOMEM. */
int survey_note_written(struct survey *survey, struct span span);
int survey_note_copy(struct survey *survey, const CUDA_MEMCPY3D *copy);
int survey_note_memset(struct survey *survey, const CUDA_MEMSET_NODE_PARAMS *fill);
