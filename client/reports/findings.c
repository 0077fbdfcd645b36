/* Picks the few rows worth a line each. None of these reads more than the first records of a stream. */
#include "client/reports/findings.h"

#define MOST_SITES "5"
#define MOST_PLACES "5"
#define MOST_COUNTERS "8"
#define MOST_EVENTS "5"

/* The wire's ProbeName.COUNTER. */
#define COUNTER_KIND "3"

/* A misaligned access costs up to a quarter more than the ideal, which is not worth a line. */
#define LEAST_EXCESS "1.5"

#define PER_REQUEST(figure) "replace(round(" figure " / requests, 1), '.0', '')"

/* An unrolled loop repeats one fault at many pcs, so each kernel has one line for each space. */
const char FINDING_EXCESS[] =
    "WITH sites AS ("
    "  SELECT kernel_id, kernel_name, pc, opcode, space, kind, total(requests) AS requests,"
    "    total(ifnull(sectors, wavefronts)) AS cost, total(ifnull(ideal_sectors, ideal_wavefronts)) AS ideal"
    "  FROM memory_sites WHERE session_id = ?1 GROUP BY kernel_id, pc, space, kind),"
    "worst AS ("
    "  SELECT *, count(*) OVER alike - 1 AS others, row_number() OVER (alike ORDER BY cost - ideal DESC, pc) AS place"
    "  FROM sites WHERE ideal > 0 AND cost >= " LEAST_EXCESS " * ideal WINDOW alike AS (PARTITION BY kernel_id, space))"
    "SELECT 'Excess', printf('%s at 0x%x, %s (%s %s): %s %s a request where %s would do, over %s',"
    "  " SHORT_KERNEL_NAME ", pc, opcode, space, kind, " PER_REQUEST(
        "cost") ","
                "  iif(space = 'shared', 'wavefronts', 'sectors'), " PER_REQUEST(
                    "ideal") ","
                             "  counted(requests, 'request', 'requests'))"
                             "  || iif(others, '; and ' || counted(others, 'more site', 'more sites'), '') "
                             "FROM worst WHERE place = 1 "
                             "ORDER BY cost - ideal DESC, kernel_name LIMIT " MOST_SITES;

/* A warp that has diverged is in several places. */
const char FINDING_WARPS[] =
    "WITH places AS ("
    "  SELECT launch_id, kernel_name, pc, count(*) AS warps, min(block * 1024 + warp) AS first,"
    "    row_number() OVER (ORDER BY count(*) DESC, launch_id, pc) AS place"
    "  FROM positions JOIN (SELECT id, kernel_name FROM launches WHERE session_id = ?1) ON id = launch_id"
    "  GROUP BY launch_id, pc)"
    "SELECT 'Warps', printf('%s in the basic block at 0x%x of %s (launch %d)%s warp %d of block %d', number(warps), pc,"
    "  " SHORT_KERNEL_NAME ", launch_id, iif(warps > 1, ', such as', ':'), first % 1024, first / 1024), place "
    "FROM places WHERE place <= " MOST_PLACES " "
    "UNION ALL SELECT '', 'and more, in the table positions', place FROM places WHERE place = " MOST_PLACES " + 1 "
    "ORDER BY place";

/* A number that stayed 0 has no row, so the names are added. total() cannot overflow, but is exact only to 2^53. */
const char FINDING_COUNTERS[] =
    "WITH numbers AS ("
    "  SELECT name, position, total(value) AS value FROM probe_counters"
    "  WHERE launch_id IN (SELECT id FROM launches WHERE session_id = ?1) GROUP BY name, position"
    "  UNION ALL SELECT DISTINCT text, 0, 0 FROM stored_probe_names WHERE kind = " COUNTER_KIND
    "    AND process_id IN (SELECT process_id FROM launches WHERE session_id = ?1 AND instrumented AND finished)),"
    "counters AS ("
    "  SELECT name, total(value) AS sum, total(position) > 0 AS is_array, max(value) AS most, position,"
    "    row_number() OVER (ORDER BY name) AS place FROM numbers GROUP BY name)"
    "SELECT 'Counter', name || ': ' || iif(abs(sum) < 9e15, number(sum), printf('about %.3e', sum))"
    "  || iif(is_array AND most BETWEEN 1 AND 9e15, ' in all; the most is ' || number(most) || ', at [' || position || "
    "']', ''), place "
    "FROM counters WHERE place <= " MOST_COUNTERS " "
    "UNION ALL SELECT '', 'and more, in the table probe_counters', place FROM counters WHERE place = " MOST_COUNTERS
    " + 1 ORDER BY place";

const char FINDING_EVENTS[] =
    "WITH first AS MATERIALIZED ("
    "  SELECT kernel_name, pc, block, warp, lane, name, text, value0, value1, value2, value3"
    "  FROM launches AS l CROSS JOIN probe_events AS e ON e.launch_id = l.id"
    "  WHERE l.session_id = ?1 AND EXISTS (SELECT 1 FROM stored_probe_names AS n WHERE n.process_id = l.process_id)"
    "  LIMIT " MOST_EVENTS ")"
    "SELECT 'Event', printf('%s at 0x%x, block %d warp %d lane %d: ', " SHORT_KERNEL_NAME ", pc, block, warp, lane)"
    "  || substr(ifnull(rtrim(text, char(10)), name || ifnull(' ' || value0, '') || ifnull(' ' || value1, '')"
    "                                               || ifnull(' ' || value2, '') || ifnull(' ' || value3, '')), 1, "
    "300) "
    "FROM first";
