"""The counters of memory sites, guards and threads become the right figures of the right instructions."""

from injector.lab import STORE_PC, probes

# `plain` has four memory sites, of five counters each: three loads of constants, and then the store.
STORE_IDEAL, STORE_EXCESS = 3 * 5 + 3, 3 * 5 + 4
GUARDED_EXIT_PC = 0x40
FIGURES = "pc, space, kind, width, requests, lanes, bytes, sectors, ideal_sectors"


def test_counts_and_memory_are_the_default(lab):
    launches = ["launch trips=3", "launch grid=500 block=64 trips=2"]
    lab.trace(*probes(planted={STORE_EXCESS: 28}), "module", *launches, "sync", collect=None)
    lab.assert_whole(2)
    assert lab.column("SELECT collect FROM sessions") == ["timeline,counts,memory"]
    assert lab.stores() == [(3, 96), (2000, 64000)]

    def sites(warps, runs):
        return [
            (0, "constant", "load", 4, warps, 32 * warps, 128 * warps, None, None),
            (0x50, "constant", "load", 1, runs, 32 * runs, 32 * runs, None, None),
            (0x70, "constant", "load", 8, runs, 32 * runs, 256 * runs, None, None),
            (STORE_PC, "global", "store", 4, runs, 32 * runs, 128 * runs, 32 * runs, 4 * runs),
        ]

    assert lab.decoded(f"SELECT {FIGURES} FROM launch_memory ORDER BY launch_id, pc") == sites(1, 3) + sites(1000, 2000)
    assert lab.rows(f"SELECT {FIGURES} FROM memory_sites ORDER BY pc") == sites(1001, 2003)
    assert lab.rows("SELECT DISTINCT records, records_lost, enabled_warp_instructions FROM launches") == [(None,) * 3]


def test_memory_alone_keeps_no_counts_and_heeds_the_space(lab):
    lab.trace(*probes(planted={4: 1}), "module", "launch trips=3", "sync", collect="memory", options=["--space=global"])
    lab.assert_whole(1)
    assert lab.rows("SELECT pc, requests, sectors, ideal_sectors FROM memory_sites") == [(STORE_PC, 3, 15, 12)]
    assert lab.column("SELECT warp_instructions FROM launches") == [None]
    assert lab.stores() == []


def test_guards_and_threads_have_their_counters_after_those_of_memory(lab):
    planted = {STORE_IDEAL: 1, 20: 1, 21: 32}
    steps = [*probes(planted=planted), "module", "launch grid=100 block=64", "sync"]
    lab.trace(*steps, collect="memory,warps", options=["--guards"])
    lab.assert_whole(1)
    assert lab.rows("SELECT sectors, ideal_sectors FROM memory_sites WHERE space = 'global'") == [(600, 600)]
    enabled = "SELECT enabled_warp_count, enabled_thread_count FROM instruction_counts WHERE pc = ?"
    assert lab.rows(enabled, GUARDED_EXIT_PC) == [(0, 0)]
    assert lab.rows("SELECT thread, instructions FROM thread_counts") == [(n, 100 * (n + 1)) for n in range(64)]


def test_guards_leave_out_the_lanes_that_were_false(lab):
    steps = [*probes(planted={1: 5}), "module", "launch grid=100 block=64 trips=2", "sync"]
    lab.trace(*steps, options=["--guards"])
    lab.assert_whole(1)
    differing = "FROM instruction_counts WHERE enabled_thread_count IS NOT thread_count"
    assert lab.rows(f"SELECT pc, thread_count, enabled_warp_count, enabled_thread_count {differing}") == [
        (GUARDED_EXIT_PC, 6400, 200, 6400 - 200 * 2 * 5)
    ]
    assert lab.column("SELECT thread_instructions - enabled_thread_instructions FROM launches") == [2000]


def test_each_launch_has_a_count_for_each_of_its_thread_indices(lab):
    launches = ["launch grid=70 block=5,3,3 trips=2", "launch grid=2 block=1024 trips=7", "launch block=1"]
    lab.trace("module", *launches, "sync", collect="warps")
    lab.assert_whole(3)
    counts = "SELECT seq, thread, instructions FROM thread_counts JOIN launches ON id = launch_id ORDER BY 1, 2"
    assert lab.rows(counts) == [
        (seq, thread, blocks * (thread + trips))
        for seq, (blocks, threads, trips) in enumerate([(70, 45, 2), (2, 1024, 7), (1, 1, 1)])
        for thread in range(threads)
    ]
