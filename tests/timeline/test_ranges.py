"""NVTX ranges, from the toolkit's own NVTX code to the view, and the launches that they select."""

import re
import subprocess
from pathlib import Path

import pytest
from client.user import assert_refused, facts
from daemon.harness import wait_until

LAUNCH_RANGES = "SELECT name FROM launches LEFT JOIN ranges AS r ON r.id = range_id ORDER BY seq"
COUNTS = "SELECT name, count(*), count(end_ns) FROM ranges GROUP BY 1 ORDER BY 1"
SELECTED = "SELECT seq FROM launches WHERE instrumented ORDER BY seq"


def column(user, sql):
    return [value for (value,) in user.stored(sql)]


@pytest.mark.parametrize("cases", ["init spellings", "spellings init"])
def test_every_way_to_name_a_range_before_or_after_cuda_starts(user, trace, cases):
    summary = trace(cases).stderr
    assert column(
        user, "SELECT name FROM ranges, sessions AS s WHERE duration_ns >= 0 AND s.end_ns > ranges.end_ns"
    ) == [
        *["bytes", "wide é€😀", "attributes", "wide attributes", "registered", "wide registered", None, None],
        *["a" * 1024, "€" * 341, "started", "wide started", "started attributes"],
    ]
    assert facts(summary, "Ranges") == ["13"]


def test_ranges_nest_on_their_thread_and_domains_pop_their_own(user, trace):
    trace("init nesting")
    sql = "SELECT name, domain, parent_id, thread = pid FROM ranges AS r, processes ORDER BY r.id"
    assert user.stored(sql) == [
        *[("outer", None, None, 1), ("read", "io", 1, 1), ("inner", None, 2, 1)],
        *[("epoch", None, None, None), ("read", None, None, None)],
    ]
    assert column(user, "SELECT id FROM ranges WHERE end_ns NOT NULL ORDER BY end_ns") == [2, 3, 1, 5, 4]
    assert column(user, LAUNCH_RANGES) == [None, "inner", None, "inner", "outer", "read", "epoch", None]


def test_the_manuals_query_sums_nested_ranges(user, trace):
    trace("init nesting")
    user.stored("UPDATE stored_launches SET start_ns = 0, end_ns = 1 << seq")
    cookbook = (Path(__file__).parents[2] / "docs/cookbook.md").read_text()
    [sql] = re.findall(r"```sql\n(WITH RECURSIVE within.*?)```", cookbook, re.S)
    assert dict(user.stored(sql)) == {"inner": 2 + 8, "read": 2 + 8 + 32, "outer": 2 + 8 + 16, "epoch": 64}


@pytest.mark.parametrize(
    ("name", "selected"), [("outer", [1, 3, 4]), ("read", [1, 5]), ("io@read", [1]), ("epoch", [5, 6])]
)
def test_a_range_selects_the_launches_inside_it(user, trace, name, selected):
    trace("init nesting", "--range", name)
    assert column(user, SELECTED) == selected


@pytest.mark.parametrize(("options", "selected"), [([], [1, 2]), (["--range", "outer"], [2])])
def test_the_profiler_api_selects_for_every_thread(user, trace, options, selected):
    trace("init profiler", *options, "--profiler-api")
    assert column(user, SELECTED) == selected
    assert column(user, "SELECT selection FROM sessions") == [" ".join([*options, "--profiler-api"])]


@pytest.mark.parametrize(
    ("options", "phrase"), [(["--range", "out"], "called 'out'"), (["--profiler-api"], "cudaProfilerStart")]
)
def test_a_selection_that_never_applies_is_told(trace, options, phrase):
    assert phrase in trace("init nesting", *options, nothing_selected=1).stderr


def test_a_bad_selection_is_refused(user):
    assert_refused(user("run", "--range", "", "true"), 125, "--range", "NVTX range")
    assert_refused(user("run", "--range", "a" * 1025, "true"), 125, "1024 bytes")
    assert_refused(user("run", "true", env={"GPUTRACE_PROFILER_API": "yes"}), 125, "GPUTRACE_PROFILER_API")
    assert user.files() == []


def test_the_users_own_nvtx_tool_is_kept(user, trace):
    other = {"NVTX_INJECTION64_PATH": str(user.folder / "other.so")}
    assert_refused(user("run", "--range", "a", "true", env=other), 125, "other.so", "unset")
    trace("init nesting", env=other, ranges_not_traced=1)
    assert user.stored(COUNTS) == []


def test_a_program_that_never_uses_cuda_sees_no_difference(user, trace, program):
    untraced = subprocess.check_output([program, "results"], env=user.environment, text=True)
    assert trace("flood=200000 results").stdout == untraced
    assert user.stored("SELECT count(*) FROM processes") == [(0,)]


def test_a_child_has_the_open_ranges_and_not_its_parents_past(user, trace):
    trace("flood=3 push fork init launch pop")
    sql = "SELECT process_id, name, count(end_ns) FROM ranges GROUP BY 1, 2"
    assert user.stored(sql) == [(1, "pushed", 1), (2, "brief", 3), (2, "pushed", 1)]
    assert column(user, LAUNCH_RANGES) == ["pushed", "pushed"]


def test_a_child_has_an_open_range_whose_thread_does_nothing_more(user, trace):
    trace("push fork init_on_thread")
    assert user.stored("SELECT process_id, name, end_ns FROM ranges ORDER BY 1") == [
        (1, "pushed", None),
        (2, "pushed", None),
    ]


def test_a_child_of_a_traced_process_adds_nothing(user, trace):
    trace("init push fork flood=5 pop", env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert user.stored(COUNTS) == [("brief", 5, 5), ("pushed", 1, 1)]


def test_an_open_range_outlasts_a_kill(user, program):
    job = user.start("run", program, "init", "results", "push", "die")
    wait_until(lambda: user("query", "SELECT name FROM ranges").stdout.count("pushed"))
    assert user.finish(job, "\n").returncode == -9
    assert user.stored(COUNTS) == [("a", 1, 1), ("pushed", 1, 0)]


def test_threads_that_outrun_the_daemon_wait_and_lose_nothing(user, trace):
    trace("init threads=60000", env={"GPUTRACE_STALL_MS": "60000"})
    assert user.stored(COUNTS) == [("brief", 240000, 240000), ("left open", 4, 0)]


@pytest.mark.parametrize("cases", ["flood=200000 push init", "init pause flood=200000 push resume"])
def test_a_flood_that_nothing_takes_is_counted_and_spares_open_ranges(user, trace, cases):
    result = trace(f"{cases} launch", env={"GPUTRACE_STALL_MS": "3000"}, ranges_lost=...)
    kept = 200000 - result.causes["ranges_lost"]
    assert user.stored(COUNTS) == [("brief", kept, kept), ("pushed", 1, 0)]
    assert column(user, LAUNCH_RANGES) == ["pushed"]


def test_memory_does_not_grow_with_ranges_that_nothing_takes(trace):
    first_kib, second_kib = map(int, trace("flood=300000 peak flood=2000000 peak").stdout.split())
    assert second_kib - first_kib < 8192


def test_pushes_past_the_limit_are_counted_and_their_pops_end_nothing(user, trace):
    trace("init push=65540 pop=5", ranges_lost=4)
    assert user.stored(COUNTS) == [("pushed", 65536, 1)]


def test_registered_names_past_the_limit_are_counted(user, trace):
    trace("init register=20000", range_names_lost=...)
    assert user.stored(COUNTS) == [("", 1, 1)]


def test_the_real_injector_takes_nvtx_calls_without_cuda(user, build_dir, program):
    untraced = subprocess.check_output([program, "results"], env=user.environment, text=True)
    user.program = build_dir / "client" / "gputrace"
    result = user("run", program, "spellings", "threads=100", "fork", "results", "handle")
    assert (result.returncode, result.stdout) == (0, (untraced + "taken\n") * 2), result.stderr
