"""What twins report reaches SQL, under the right launch."""

import pytest
from injector.lab import BOTH, TINY_RINGS, Quirk, samples

STREAMS = range(1, 5)
CREATE_STREAMS = [f"create_stream stream={n}" for n in STREAMS]


@pytest.mark.parametrize("code", ["module", "library"])
def test_each_launch_gets_its_own_counts(lab, code):
    lab.trace(code, "launch trips=7", "launch grid=50,20,3 block=10,7 trips=2000000000", "sync")
    lab.assert_whole(2)
    assert lab.stores() == [(7, 7 * 32), (3000 * 3 * 2_000_000_000, 3000 * 70 * 2_000_000_000)]
    assert lab.rows("SELECT launches, warp_count FROM instruction_counts WHERE pc = 0") == [(2, 1 + 3000 * 3)]


def test_the_timeline_describes_launches_and_rewrites_nothing(lab):
    launches = ["launch kernel=_ZN5space7mangledEPiic grid=2,3,4 block=5,6,7 shared=96", "launch stream=1"]
    lab.trace("fail cuModuleLoadData", "library", "create_stream stream=1", *launches, "sync", collect="timeline")
    lab.assert_outcome([None, None])
    assert lab.rows("""
        SELECT kernel_name, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, instrumented,
               warp_instructions, queued_ns <= start_ns AND start_ns <= end_ns
        FROM launches ORDER BY seq""") == [
        ("space::mangled", 2, 3, 4, 5, 6, 7, 96, 0, None, 1),
        ("plain", 1, 1, 1, 32, 1, 1, 0, 0, None, 1),
    ]
    assert lab.column("SELECT count(DISTINCT stream) FROM launches") == [2]
    uuid = "GPU-00102030-4050-6070-8090-a0b0c0d0e0f0"
    assert lab.rows("SELECT name, uuid, arch FROM devices") == [("Double 0", uuid, "sm_90")]


def test_accesses_of_overlapping_launches_pass_through_tiny_rings(lab):
    launches = [f"launch stream={n} grid=3 block=64 trips={30 + n}" for n in STREAMS]
    lab.trace("module", *CREATE_STREAMS, *launches, "sync", collect="accesses", env=TINY_RINGS)
    lab.assert_whole(len(STREAMS))
    for seq, n in enumerate(STREAMS):
        assert lab.lanes(seq) == samples(30 + n, blocks=3, warps=2)
    assert lab.rows("SELECT DISTINCT records_lost, warp_instructions FROM launches") == [(0, None)]


def test_records_still_in_the_rings_at_exit_are_stored(lab):
    lab.trace("module", "launch grid=100 block=1024 trips=30", "sync", collect=BOTH)
    lab.assert_whole(1)
    assert lab.decoded("SELECT count(*) FROM accesses") == [(3200 * 30,)]
    assert lab.stores() == [(3200 * 30, 102400 * 30)]


def test_every_call_and_way_of_passing_parameters_is_traced(lab):
    ways = [
        "",
        "extra=13",
        "extra=16",
        "cooperative=1",
        "extended=1",
        "extended=1 extra=13",
        "extended=1 cooperative=1",
    ]
    ways += [f"{way} per_thread=1" for way in ways]
    lab.trace("library", *(f"launch {way} trips={n + 1}" for n, way in enumerate(ways)), "sync", collect=BOTH)
    lab.assert_whole(len(ways))
    expected = list(range(1, len(ways) + 1))
    assert lab.trips() == lab.column("SELECT records FROM launches ORDER BY seq") == expected


def test_each_node_of_each_replay_of_a_graph_gets_its_own_results(lab):
    nodes = ["launch stream=1 trips=2", "launch stream=1 trips=3", "launch stream=1 kernel=stateful trips=4"]
    capture = ["create_stream stream=1", "begin_capture stream=1", *nodes, "end_capture stream=1"]
    replays = ["launch_graph", "constant name=offset value=9", "launch_graph", "launch_graph"]
    lab.trace("module", *capture, *replays, "sync", "total", collect=BOTH, options=["--launches", "4"])
    lab.assert_outcome([None] * 6 + ["not_selected", "not_selected", None])
    assert (
        lab.trips()
        == lab.column("SELECT records FROM launches WHERE instrumented ORDER BY seq")
        == [2, 3, 4, 2, 3, 4, 4]
    )
    places = lab.rows("SELECT graph_launch, graph_node FROM launches ORDER BY seq")
    assert places == [(replay, node) for replay in range(3) for node in range(3)]


def test_slots_are_cleared_and_used_again(lab):
    """Each of these launches takes 16 KiB of the context's 32 MiB."""
    batches = [f"launch grid=4096 trips={1000 * n + 1} times=1000 more_trips=1" for n in range(6)]
    lab.trace("module", *(step for batch in batches for step in (batch, "sync")))
    lab.assert_whole(6000)
    assert lab.trips() == [4096 * trips for trips in range(1, 6001)]


def test_many_threads_launch_new_kernels_at_once(lab):
    kernels = ["plain", "other", "stateful"]
    launches = [
        f"launch kernel={kernels[n % 3]} stream={n % 5} trips={20 * n + 1} times=20 more_trips=1 &" for n in range(12)
    ]
    lab.trace("library", *CREATE_STREAMS, *launches, "join", "sync", collect=BOTH)
    lab.assert_whole(240)
    assert lab.column("SELECT seq FROM launches ORDER BY 1") == list(range(240))
    assert lab.trips() == lab.column("SELECT records FROM launches ORDER BY seq")
    assert sorted(lab.trips()) == list(range(1, 241))


def test_each_device_and_context_has_its_own_twin(lab):
    contexts = ["retain context=1 device=1", "create_context context=2"]
    launches = [step for n in range(3) for step in (f"launch context={n} trips={n + 1}", f"sync context={n}")]
    elsewhere = ["create_stream context=1 stream=1", "launch stream=1 kernel=other trips=4", "sync context=1"]
    lab.trace("library", *contexts, *launches, *elsewhere, collect=BOTH)
    lab.assert_whole(4)
    assert lab.trips() == lab.column("SELECT records FROM launches ORDER BY seq") == [1, 2, 3, 4]
    devices = lab.column("SELECT d.name FROM launches JOIN devices AS d ON d.id = device_id ORDER BY seq")
    assert devices == ["Double 0", "Double 1", "Double 0", "Double 1"]


@pytest.mark.parametrize(
    ("options", "traced"),
    [
        (["--kernel", "^space::m"], [2, 4, 6, 8, 10, 12]),
        (["--kernel", "_ZN5space|plain", "--launches", "1"], [1, 2]),
        (["--skip", "1", "--every", "2", "--launches", "2"], [3, 4, 7, 8]),
    ],
)
def test_only_selected_launches_are_instrumented(lab, options, traced):
    kernels = ["_ZN5space7mangledEPiic", "plain"]
    lab.trace("module", *(f"launch kernel={kernels[n % 2]} trips={n}" for n in range(1, 13)), "sync", options=options)
    lab.assert_outcome([None if n in traced else "not_selected" for n in range(1, 13)])
    assert lab.trips() == traced


def test_a_twin_that_reports_nothing_has_no_counts(lab):
    lab.trace("module", Quirk.IGNORES_SWAPS.step, "launch", Quirk.NONE.step, "launch trips=5", "sync", collect=BOTH)
    lab.assert_outcome([None, None], results_lost=1)
    assert lab.trips() == [5]
    assert lab.rows("""
        SELECT seq, warp_instructions, message LIKE '%did not report%'
        FROM diagnostics JOIN launches AS l ON l.id = launch_id""") == [(0, None, 1)]


def test_a_fault_loses_counts_but_no_record_that_was_written(lab):
    steps = ["module", "launch block=96 trips=9 action=fault", "sync", "launch"]
    lab.trace(*steps, collect=BOTH, env={"GPUTRACE_RINGS": "1"}, errors=2)
    lab.assert_outcome([None], state="crashed", gpu_fault=1, results_lost=1)
    assert lab.rows("SELECT warp_instructions, end_ns FROM launches") == [(None, None)]
    assert lab.lanes(0) == [row for row in samples(9, warps=3) if row[:3] != (0, 0, 8)]
