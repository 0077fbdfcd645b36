/* The tables that users query: the stored views, and those decoded from chunks, which no catalogue lists. */
#pragma once

#define TABLE_NAMES_SQL                                        \
    "SELECT name FROM main.sqlite_schema WHERE type = 'view' " \
    "UNION VALUES ('accesses'), ('lane_accesses'), ('launch_counts')"
