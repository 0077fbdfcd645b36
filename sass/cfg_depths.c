/* Finds loops twice: among the blocks of each routine, and among the routines, where a loop is recursion. */
#include "sass/cfg_depths.h"

#include <errno.h>

#include "common/macros.h"
#include "sass/loops.h"

struct scratch {
    struct graph_edge *edges; /* Room for all of the graph's. */
    uint32_t *depths;         /* These have room for a value for each block, and so for each routine. */
    uint32_t *ranks;
    uint32_t *first_blocks;
};

static bool starts_routine(const struct cfg *cfg, uint32_t block)
{
    return block == 0 || cfg->blocks[block].routine != cfg->blocks[block - 1].routine;
}

/* The compiler also uses CALL as a plain jump within a routine, which is no call here. */
bool cfg_edge_is_call(const struct cfg *cfg, const struct cfg_block *from, uint32_t to)
{
    enum sass_flow flow = cfg->instructions[from->first + from->length - 1].flow;
    return !cfg_edge_is_local(cfg, from, to) ||
           ((flow == SASS_FLOW_CALL || flow == SASS_FLOW_INDIRECT_CALL) && starts_routine(cfg, to));
}

static struct graph graph_without_calls(const struct cfg *cfg, struct graph_edge *edges)
{
    struct graph graph = { .node_count = cfg->block_count, .edges = edges };
    for (uint32_t i = 0; i < cfg->block_count; i++) {
        const struct cfg_block *block = &cfg->blocks[i];
        for (uint32_t j = 0; j < block->successor_count; j++)
            if (!cfg_edge_is_call(cfg, block, block->successors[j]))
                edges[graph.edge_count++] = (struct graph_edge){ i, block->successors[j] };
    }
    return graph;
}

int cfg_find_nesting(const struct cfg *cfg, struct graph_nesting *nesting)
{
    AUTO(free) struct graph_edge *edges = calloc(cfg->edge_count + 1UL, sizeof *edges);
    if (!edges)
        return -ENOMEM;
    struct graph graph = graph_without_calls(cfg, edges);
    return graph_find_nesting(&graph, nesting);
}

static int measure_loops(struct cfg *cfg, const struct scratch *scratch)
{
    struct graph graph = graph_without_calls(cfg, scratch->edges);
    int err = graph_find_loops(&graph, scratch->depths, NULL);
    for (uint32_t i = 0; !err && i < cfg->block_count; i++)
        cfg->blocks[i].loop_depth = scratch->depths[i];
    return err;
}

/* Also ranks the routines, callers first. */
static int measure_recursion(struct cfg *cfg, const struct scratch *scratch, uint32_t routine_count)
{
    struct graph graph = { .node_count = routine_count, .edges = scratch->edges };
    for (uint32_t i = 0; i < cfg->block_count; i++) {
        const struct cfg_block *block = &cfg->blocks[i];
        for (uint32_t j = 0; j < block->successor_count; j++)
            if (cfg_edge_is_call(cfg, block, block->successors[j]))
                scratch->edges[graph.edge_count++] =
                    (struct graph_edge){ block->routine, cfg->blocks[block->successors[j]].routine };
    }
    int err = graph_find_loops(&graph, scratch->depths, scratch->ranks);
    for (uint32_t i = 0; !err && i < cfg->block_count; i++) {
        bool recurses = scratch->depths[cfg->blocks[i].routine] > 0;
        cfg->blocks[i].loop_depth += recurses;
        cfg->may_recurse |= recurses;
    }
    return err;
}

/* Gives the blocks of the routine at `first` their depth, and passes it on to the routines that they call. */
static void pass_depth_on(struct cfg *cfg, uint32_t first, uint32_t *entry_depths)
{
    uint32_t routine = cfg->blocks[first].routine;
    uint32_t entry_depth = entry_depths[routine];
    for (uint32_t i = first; i < cfg->block_count && cfg->blocks[i].routine == routine; i++) {
        struct cfg_block *block = &cfg->blocks[i];
        block->call_loop_depth = entry_depth + block->loop_depth;
        for (uint32_t j = 0; j < block->successor_count; j++) {
            uint32_t callee = cfg->blocks[block->successors[j]].routine;
            entry_depths[callee] = MAX(entry_depths[callee], block->call_loop_depth);
        }
    }
}

static void measure_calls(struct cfg *cfg, const struct scratch *scratch, uint32_t routine_count)
{
    for (uint32_t i = 0; i < cfg->block_count; i++) {
        if (starts_routine(cfg, i)) {
            scratch->first_blocks[scratch->ranks[cfg->blocks[i].routine]] = i;
            scratch->depths[cfg->blocks[i].routine] = 0;
        }
    }
    for (uint32_t rank = 0; rank < routine_count; rank++)
        pass_depth_on(cfg, scratch->first_blocks[rank], scratch->depths);
}

int cfg_measure_depths(struct cfg *cfg)
{
    AUTO(free) struct graph_edge *edges = calloc(cfg->edge_count + 1UL, sizeof *edges);
    AUTO(free) uint32_t *depths = calloc(cfg->block_count, sizeof *depths);
    AUTO(free) uint32_t *ranks = calloc(cfg->block_count, sizeof *ranks);
    AUTO(free) uint32_t *first_blocks = calloc(cfg->block_count, sizeof *first_blocks);
    if (!edges || !depths || !ranks || !first_blocks)
        return -ENOMEM;
    struct scratch scratch = { edges, depths, ranks, first_blocks };
    uint32_t routine_count = cfg->blocks[cfg->block_count - 1].routine + 1;

    int err = measure_loops(cfg, &scratch);
    if (!err)
        err = measure_recursion(cfg, &scratch, routine_count);
    if (!err)
        measure_calls(cfg, &scratch, routine_count);
    return err;
}
