/* Loop depths, against graphs of known shape and against the textbook definitions. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "common/cleanup.h"
#include "common/macros.h"
#include "sass/loops.h"

enum {
    NODES = 10,
    ROUNDS = 20000,
};

#define BIT(node) (1U << (node))

/* The nodes that paths of at least one edge lead to from `start`, never entering those in `avoided`. */
static unsigned reached_from(const struct graph *graph, uint32_t start, unsigned avoided)
{
    unsigned reached = 0;
    for (uint32_t round = 0; round < graph->node_count; round++)
        for (const struct graph_edge *edge = graph->edges; edge < graph->edges + graph->edge_count; edge++)
            if ((reached | BIT(start)) & BIT(edge->from))
                reached |= BIT(edge->to) & ~avoided;
    return reached;
}

static bool dominates(const struct graph *graph, uint32_t dominator, uint32_t node)
{
    return dominator == 0 || !((reached_from(graph, 0, BIT(dominator)) | BIT(0)) & BIT(node));
}

static bool is_reducible(const struct graph *graph)
{
    struct graph_edge forward[2 * NODES];
    struct graph rest = { .node_count = graph->node_count, .edges = forward };
    for (uint32_t i = 0; i < graph->edge_count; i++)
        if (!dominates(graph, graph->edges[i].to, graph->edges[i].from))
            forward[rest.edge_count++] = graph->edges[i];
    for (uint32_t node = 0; node < graph->node_count; node++)
        if (reached_from(&rest, node, 0) & BIT(node))
            return false;
    return true;
}

static uint32_t natural_loops_around(const struct graph *graph, uint32_t node)
{
    unsigned headers = 0;
    for (const struct graph_edge *edge = graph->edges; edge < graph->edges + graph->edge_count; edge++)
        if (dominates(graph, edge->to, edge->from) &&
            (node == edge->to || ((reached_from(graph, node, BIT(edge->to)) | BIT(node)) & BIT(edge->from))))
            headers |= BIT(edge->to);
    return __builtin_popcount(headers);
}

/* Node 0 reaches every other. */
static struct graph random_graph(struct graph_edge *edges, unsigned *seed)
{
    struct graph graph = { .node_count = NODES, .edges = edges };
    for (uint32_t node = 1; node < NODES; node++)
        edges[graph.edge_count++] = (struct graph_edge){ rand_r(seed) % 2 ? node - 1 : rand_r(seed) % node, node };
    for (int extra = rand_r(seed) % NODES; extra > 0; extra--)
        edges[graph.edge_count++] = (struct graph_edge){ rand_r(seed) % NODES, rand_r(seed) % NODES };
    return graph;
}

static void test_random_graphs_agree_with_the_definitions(void **state)
{
    (void)state;
    unsigned seed = 1, reducible_count = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct graph_edge edges[2 * NODES];
        struct graph graph = random_graph(edges, &seed);
        uint32_t depth[NODES], rank[NODES];
        assert_int_equal(graph_find_loops(&graph, depth, rank), 0);

        bool reducible = is_reducible(&graph);
        reducible_count += reducible;
        for (uint32_t node = 0; node < NODES; node++) {
            assert_int_equal(depth[node] > 0, (reached_from(&graph, node, 0) & BIT(node)) != 0);
            if (reducible)
                assert_int_equal(depth[node], natural_loops_around(&graph, node));
        }
        for (uint32_t i = 0; i < graph.edge_count; i++)
            assert_true(rank[edges[i].from] < rank[edges[i].to] ||
                        (reached_from(&graph, edges[i].to, 0) & BIT(edges[i].from)));
    }
    assert_in_range(reducible_count, ROUNDS / 10, ROUNDS - ROUNDS / 10);
}

static void test_a_cycle_that_node_0_does_not_reach_is_a_loop(void **state)
{
    (void)state;
    const struct graph_edge edges[] = { { 1, 2 }, { 2, 1 }, { 2, 0 } };
    const uint32_t expected[] = { 0, 1, 1 };
    uint32_t depth[3];
    assert_int_equal(graph_find_loops(&(struct graph){ 3, LENGTH_OF(edges), edges }, depth, NULL), 0);
    assert_memory_equal(depth, expected, sizeof depth);
}

/* Recursion would overflow the stack here, and quadratic work would run into the time limit. */
static void test_half_a_million_nested_loops(void **state)
{
    (void)state;
    const uint32_t count = 1000000;
    AUTO(free) struct graph_edge *edges = calloc(2 * count, sizeof *edges);
    AUTO(free) uint32_t *depth = calloc(count, sizeof *depth);
    struct graph graph = { .node_count = count, .edges = edges };
    for (uint32_t node = 1; node < count; node++)
        edges[graph.edge_count++] = (struct graph_edge){ node - 1, node };
    for (uint32_t node = 0; node < count / 2; node++)
        edges[graph.edge_count++] = (struct graph_edge){ count - 1 - node, node };

    assert_int_equal(graph_find_loops(&graph, depth, NULL), 0);
    for (uint32_t node = 0; node < count; node++)
        assert_int_equal(depth[node], MIN(node + 1, count - node));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_random_graphs_agree_with_the_definitions),
        cmocka_unit_test(test_a_cycle_that_node_0_does_not_reach_is_a_loop),
        cmocka_unit_test(test_half_a_million_nested_loops),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
