"""Checks that a trace's collectors, which measure the same work in different ways, agree with each other."""

from collections import Counter, namedtuple
from dataclasses import dataclass

# What is decoded of one trace. A million rows take about a second.
MOST_ROWS = 3_000_000
MOST_LAUNCHES = 64
# `memory_sites` is checked where it sums no more launches than this.
MOST_SUMMED_LAUNCHES = 200

STREAMS = {"accesses", "instructions", "values"}
IS_FIRST_LANE = "(mask % (1 << lane) = 0)"
LANES_OF_MASK = " + ".join(f"(mask >> {lane} & 1)" for lane in range(32))

Launch = namedtuple("Launch", "id kernel_id collectors is_counted is_whole rows")


@dataclass
class Coverage:
    launches: int
    # How many launches each comparison covered.
    compared: Counter

    def __str__(self):
        parts = ", ".join(f"{name} {count}" for name, count in self.compared.items() if count)
        return f"agreement, of {self.launches} measured launches: {parts or 'nothing to compare'}"


def measured_launches(trace):
    rows = trace.rows(
        """SELECT l.id, kernel_id, collect, warp_instructions, ifnull(records, 0),
                  records_lost IS 0 AND NOT truncated
           FROM launches AS l JOIN sessions AS s ON s.id = session_id WHERE finished AND instrumented"""
    )
    launches = []
    for launch_id, kernel_id, collect, instructions, records, is_whole in rows:
        collectors = set(collect.split(","))
        decoded = 32 * records * bool(collectors & STREAMS) + (instructions or 0) * ("instructions" in collectors)
        launches.append(Launch(launch_id, kernel_id, collectors, instructions is not None, is_whole, decoded))
    return launches


def sample(launches, most_rows):
    """As many kernels as fit, and then further launches of them."""
    seen, ranked = Counter(), []
    for launch in sorted(launches, key=lambda launch: launch.rows):
        ranked.append((seen[launch.kernel_id], launch.rows, launch.id, launch))
        seen[launch.kernel_id] += 1
    chosen = []
    for *_, launch in sorted(ranked):
        if launch.rows <= most_rows and len(chosen) < MOST_LAUNCHES:
            chosen.append(launch)
            most_rows -= launch.rows
    return chosen


def having(launches, *collectors):
    return [launch for launch in launches if launch.collectors >= set(collectors)]


def among(launches):
    return f"launch_id IN ({', '.join(str(launch.id) for launch in launches)})"


def keyed(rows, key_length):
    return {row[:key_length]: row[key_length:] for row in rows}


def assert_equal(what, left, right):
    """Only a few differences are shown, since a trace can have thousands."""
    wrong = sorted(key for key in left.keys() | right.keys() if left.get(key) != right.get(key))
    shown = "; ".join(f"{key}: {left.get(key)} against {right.get(key)}" for key in wrong[:4])
    if wrong:
        raise AssertionError(f"{what} differ in {len(wrong)} places, such as {shown}")


def counted_runs(trace, launches):
    sql = f"SELECT launch_id, pc, warp_count, thread_count FROM launch_counts WHERE {among(launches)} AND warp_count"
    return keyed(trace.decoded(sql), 2)


def traced_runs(trace, launches):
    sql = f"""SELECT launch_id, pc, sum(runs), sum(runs * ({LANES_OF_MASK}))
              FROM (SELECT launch_id, pc, mask, count(*) AS runs FROM instruction_trace
                    WHERE {among(launches)} GROUP BY 1, 2, 3) GROUP BY 1, 2"""
    return keyed(trace.decoded(sql), 2)


def collective_pcs(trace, kernel_id):
    """No probe runs between a WARPSYNC.COLLECTIVE and the end of its region."""
    sql = f"SELECT pc, opcode FROM instructions WHERE kernel_id = {kernel_id} ORDER BY pc DESC"
    pcs, is_inside = set(), False
    for pc, opcode in trace.rows(sql):
        is_inside = opcode == "ENDCOLLECTIVE" or (is_inside and opcode != "WARPSYNC")
        if is_inside:
            pcs.add(pc)
    return pcs


def compare_instructions(trace, launches):
    what = "instruction_trace and launch_counts, as (launch, pc): (warps, threads),"
    assert_equal(what, traced_runs(trace, launches), counted_runs(trace, launches))


def compare_values(trace, launches):
    runs = f"""SELECT launch_id, pc, sum({IS_FIRST_LANE}), count(*) FROM register_values
               WHERE {among(launches)} AND part = 0 GROUP BY 1, 2"""
    unprobed = {launch.id: collective_pcs(trace, launch.kernel_id) for launch in launches}
    counted = {key: counts for key, counts in counted_runs(trace, launches).items() if key[1] not in unprobed[key[0]]}
    what = "register_values and launch_counts, as (launch, pc): (warps, threads),"
    assert_equal(what, keyed(trace.decoded(runs), 2), counted)


def compare_accesses(trace, launches):
    site, chosen = "launch_id, pc, space, kind", among(launches)
    sql = f"SELECT {site}, requests, lanes, bytes, sectors FROM launch_memory WHERE {chosen} AND space != 'constant'"
    summed = keyed(trace.decoded(sql), 4)
    sql = f"SELECT {site}, sum({IS_FIRST_LANE}), count(*), sum(width) FROM lane_accesses WHERE {chosen} GROUP BY {site}"
    recorded = keyed(trace.decoded(sql), 4)
    expected = {key: figures[:3] for key, figures in summed.items()}
    assert_equal(f"lane_accesses and launch_memory, as ({site}): (requests, lanes, bytes),", recorded, expected)

    expected = {key: figures[3:] for key, figures in summed.items() if key[2] == "global" and figures[3] != ""}
    sql = f"SELECT {site}, count(*) FROM sector_accesses WHERE {chosen} AND space = 'global' GROUP BY {site}"
    recorded = {key: sectors for key, sectors in keyed(trace.decoded(sql), 4).items() if key in expected}
    assert_equal(f"sector_accesses and launch_memory, as ({site}): (sectors),", recorded, expected)


def compare_requests(trace, launches):
    """A guard can only make a site's requests and lanes fewer than its instruction's."""
    counted = counted_runs(trace, launches)
    sql = f"SELECT launch_id, pc, requests, lanes FROM launch_memory WHERE {among(launches)}"
    for launch_id, pc, requests, lanes in trace.decoded(sql):
        warps, threads = counted.get((launch_id, pc), (0, 0))
        if not (requests <= warps and requests <= lanes <= threads):
            raise AssertionError(
                f"launch_memory and launch_counts differ at launch {launch_id}, pc {pc}: "
                f"{requests} requests of {lanes} lanes, against {warps} warps and {threads} threads"
            )


def compare_sites(trace, launches):
    figures = ["requests", "lanes", "bytes", "sectors", "ideal_sectors", "wavefronts", "ideal_wavefronts"]
    site, sums = "process_id, kernel_id, pc, space, kind", ", ".join(f"sum({figure})" for figure in figures)
    kernels = f"kernel_id IN ({', '.join(str(launch.kernel_id) for launch in launches)})"
    by_launch = f"SELECT {site}, {sums} FROM launches JOIN launch_memory ON launch_id = id WHERE {kernels}"
    in_total = f"SELECT {site}, {sums} FROM memory_sites WHERE {kernels}"
    sides = (keyed(trace.decoded(f"{sql} GROUP BY {site}"), 5) for sql in (by_launch, in_total))
    assert_equal(f"launch_memory and memory_sites, as ({site}): ({', '.join(figures)}),", *sides)


def compare_totals(trace, launches, table, total):
    sums = f"SELECT id, (SELECT ifnull(sum(instructions), 0) FROM {table} WHERE launch_id = l.id) FROM launches AS l"
    totals = f"SELECT id, {total} FROM launches"
    chosen = among(launches).replace("launch_id", "id")
    assert_equal(
        f"{table} and launches.{total}", *(dict(trace.rows(f"{sql} WHERE {chosen}")) for sql in (sums, totals))
    )


def compare_warps(trace, launches):
    compare_totals(trace, launches, "warps", "warp_instructions")
    rows = trace.rows(
        f"""SELECT launch_id, count(w.end_ns), grid_x * grid_y * grid_z * ((block_x * block_y * block_z + 31) / 32)
            FROM warps AS w JOIN launches AS l ON l.id = launch_id JOIN sessions AS s ON s.id = l.session_id
            WHERE {among(launches)} AND selection NOT LIKE '%--blocks%' GROUP BY 1"""
    )
    assert_equal("warps that ended and those launched", *({row[0]: row[side] for row in rows} for side in (1, 2)))


def compare_threads(trace, launches):
    compare_totals(trace, launches, "thread_counts", "thread_instructions")


def assert_agrees(trace, most_rows=MOST_ROWS):
    """Prints and returns what it covered. Records are compared only in launches that have all of theirs."""
    launches = measured_launches(trace) if trace.database.exists() else []
    counted = [launch for launch in launches if launch.is_counted]
    decoded = sample([launch for launch in launches if launch.is_whole], most_rows)
    decoded_and_counted = [launch for launch in decoded if launch.is_counted]
    launches_of = Counter(launch.kernel_id for launch in launches)
    rarely_run = [launch for launch in launches if launches_of[launch.kernel_id] <= MOST_SUMMED_LAUNCHES]
    comparisons = {
        "instruction_trace": (compare_instructions, having(decoded_and_counted, "instructions")),
        "register_values": (compare_values, having(decoded_and_counted, "values")),
        "lane_accesses": (compare_accesses, having(decoded, "accesses", "memory")),
        "launch_memory": (compare_requests, having(counted, "memory")[:MOST_LAUNCHES]),
        "memory_sites": (compare_sites, having(rarely_run, "memory")),
        "warps": (compare_warps, having([launch for launch in counted if launch.is_whole], "warps")),
        "thread_counts": (compare_threads, having(counted, "warps")),
    }
    for compare, chosen in comparisons.values():
        if chosen:
            compare(trace, chosen)
    coverage = Coverage(len(launches), Counter({name: len(chosen) for name, (_, chosen) in comparisons.items()}))
    print(coverage)
    return coverage
