/* Which sessions make one run. Naming the last run and retention must agree on it. */
#pragma once

/*
 * The rows of `table`, each with its `run`: the highest id among the sessions that were started together with it.
 *
 * A run_id that ends in a slash and a number tells only a run's size, as it has no name. Its sessions fall into
 * bouts, with a time between any two in which none ran. A rank that ran gputrace twice took part in two runs.
 */
#define SESSIONS_WITH_RUNS_SQL(table)                                                                                \
    "(SELECT *, max(id) OVER (PARTITION BY ifnull(run_id, id), bout, age) AS run FROM ("                             \
    "  SELECT *, row_number() OVER (PARTITION BY run_id, bout, iif(run_id IS NULL OR rank IS NULL, -id, rank)"       \
    "    ORDER BY id DESC) AS age FROM ("                                                                            \
    "  SELECT *, total(starts_bout) OVER (PARTITION BY run_id ORDER BY start_ns, id) AS bout FROM ("                 \
    "  SELECT *, rtrim(run_id, '-0123456789') GLOB '*/' AND start_ns > max(ifnull(end_ns, 9e18)) OVER ("             \
    "    PARTITION BY run_id ORDER BY start_ns, id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS starts_bout" \
    "  FROM " table "))))"
