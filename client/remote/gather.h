/* Joins the nodes' tables: the first of each node into one, then the second of each, and so on. */
#pragma once

#include <stdbool.h>

#include "client/remote/host_list.h"
#include "common/bytes.h"

struct gather;

struct gather *gather_new(const struct host_list *hosts);
void gather_free(struct gather *gather);

/* Takes the next piece of a node's stream of tables. */
int gather_add(struct gather *gather, size_t node, struct bytes piece, struct failure *why);

/* No more is awaited from the node. A table that it left unfinished loses its rows. */
void gather_end_node(struct gather *gather, size_t node);

/* Prints each table that every node has finished or never will, with the rows in the order of the hosts. */
int gather_print_ready(struct gather *gather, struct failure *why);
