/* A topological sort that leaves out the edges which close a loop, and finishes the deepest loop first. */
#include "sass/user/block_order.h"

#include <errno.h>

#include "sass/loops.h"

#define BRANCH_MODE SASS_FIELD(32, 2)

enum {
    BRANCH_IF_DIVERGED = 2,
};

struct node {
    bool is_reached;
    bool is_placed;
    uint32_t waits; /* For this many blocks that lead to it. */
};

struct sorter {
    const struct cfg *cfg;
    struct node *nodes;
    struct graph_edge *edges; /* Those within a routine, from blocks that are reached. */
    uint32_t edge_count;
    uint32_t *depth;
    uint32_t *rank;
};

bool block_order_ignores(const struct sass_instruction *instruction)
{
    return instruction->flow == SASS_FLOW_BRANCH && sass_get(instruction->word, BRANCH_MODE) == BRANCH_IF_DIVERGED;
}

static void find_edges(struct sorter *sorter, uint32_t *queue)
{
    const struct cfg *cfg = sorter->cfg;
    sorter->nodes[0].is_reached = true;
    queue[0] = 0;
    for (uint32_t head = 0, tail = 1; head < tail; head++) {
        uint32_t from = queue[head];
        const struct cfg_block *block = &cfg->blocks[from];
        bool goes_on = block_order_ignores(&cfg->instructions[block->first + block->length - 1]);
        for (uint32_t i = 0; i < block->successor_count; i++) {
            uint32_t to = block->successors[i];
            if (goes_on && to != from + 1)
                continue;
            if (cfg->blocks[to].routine == block->routine)
                sorter->edges[sorter->edge_count++] = (struct graph_edge){ from, to };
            if (!sorter->nodes[to].is_reached)
                queue[tail++] = to;
            sorter->nodes[to].is_reached = true;
        }
    }
}

static bool leads_on(const struct sorter *sorter, struct graph_edge edge)
{
    return sorter->rank[edge.to] > sorter->rank[edge.from];
}

/* The compiler puts a callee after its callers. */
static uint64_t urgency(const struct sorter *sorter, uint32_t block)
{
    return (uint64_t)sorter->cfg->blocks[block].routine << 32 | sorter->depth[block];
}

/* Returns the count of blocks if none is left. */
static uint32_t choose_next(const struct sorter *sorter)
{
    uint32_t none = sorter->cfg->block_count, best = none;
    for (uint32_t i = 0; i < sorter->cfg->block_count; i++) {
        const struct node *node = &sorter->nodes[i];
        if (node->is_reached && !node->is_placed && !node->waits &&
            (best == none || urgency(sorter, i) > urgency(sorter, best)))
            best = i;
    }
    return best;
}

static int sort(struct sorter *sorter, struct buffer *order)
{
    for (uint32_t i = 0; i < sorter->edge_count; i++)
        sorter->nodes[sorter->edges[i].to].waits += leads_on(sorter, sorter->edges[i]);
    for (uint32_t next; (next = choose_next(sorter)) < sorter->cfg->block_count;) {
        if (buffer_append(order, &next, sizeof next))
            return -ENOMEM;
        sorter->nodes[next].is_placed = true;
        for (uint32_t i = 0; i < sorter->edge_count; i++)
            if (sorter->edges[i].from == next)
                sorter->nodes[sorter->edges[i].to].waits -= leads_on(sorter, sorter->edges[i]);
    }
    return 0;
}

int block_order_find(const struct cfg *cfg, struct buffer *order)
{
    AUTO(free) struct node *nodes = calloc(cfg->block_count, sizeof *nodes);
    AUTO(free) struct graph_edge *edges = calloc(cfg->edge_count + 1, sizeof *edges);
    AUTO(free) uint32_t *queue = calloc(cfg->block_count, sizeof *queue);
    AUTO(free) uint32_t *depth = calloc(cfg->block_count, sizeof *depth);
    AUTO(free) uint32_t *rank = calloc(cfg->block_count, sizeof *rank);
    if (!nodes || !edges || !queue || !depth || !rank)
        return -ENOMEM;
    struct sorter sorter = { .cfg = cfg, .nodes = nodes, .edges = edges, .depth = depth, .rank = rank };
    find_edges(&sorter, queue);
    struct graph graph = { cfg->block_count, sorter.edge_count, edges };
    return graph_find_loops(&graph, depth, rank) ?: sort(&sorter, order);
}
