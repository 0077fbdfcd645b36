"""Ten attaches to each kind of running job, as an ordinary user. The jobs run side by side, once for all the tests."""

import csv
import importlib.util
import io
import sqlite3
import subprocess
from contextlib import closing

import pytest
from gpu_harness import BLIND_SPOTS, MODELS, need

pytestmark = pytest.mark.gpu

specification = importlib.util.spec_from_file_location("attach_bench", MODELS.with_name("attach.py"))
bench = importlib.util.module_from_spec(specification)
specification.loader.exec_module(bench)

# How each job of programs/loop.cu is started, and what it runs.
SMALL_JOBS = {
    "direct": ("untraced", "direct"),
    "deep": ("idle", "deep"),
    "graph": ("paused", "graph"),
    "old_graph": ("idle", "graph"),
    "capturing": ("idle", "capturing"),
    "updating": ("paused", "updating"),
}
# Its warps, and the trips of each.
BREVS = 16 * 1000
# Of its graph.
NODES = 3
# These kernels wait, or race, and so do not repeat their counts.
STEADY_COUNTS = """
    SELECT DISTINCT mangled_name, grid_x, grid_y, grid_z, warp_instructions, thread_instructions
    FROM launches JOIN kernels ON kernels.id = kernel_id WHERE instrumented AND kernel_id NOT IN
    (SELECT kernel_id FROM instructions WHERE opcode IN ('SYNCS', 'NANOSLEEP', 'ATOM', 'ATOMG'))"""


def rows(job, sql):
    with closing(sqlite3.connect(job.database)) as database:
        return database.execute(sql).fetchall()


def decoded(job, sql):
    command = [job.site.gputrace, "query", "--db", job.database, "--format", "csv", sql]
    output = subprocess.check_output(command, env=job.site.environment, text=True)
    return [tuple(map(int, row)) for row in list(csv.reader(io.StringIO(output)))[1:]]


def describe(job):
    print(f"{job.name}: check {job.checked!r}, status {job.process.poll()}\n{job.log.read_text()[-1500:]}")
    for attach in job.attaches:
        print(f"  status {attach.status} after {attach.seconds:.1f} s; {attach.footprint}")
    print(job.attaches[-1].summary[:1200])
    by_reason = "SELECT session_id, skip_reason, count(*), count(warp_instructions) FROM launches GROUP BY 1, 2"
    by_cause = "SELECT cause, sum(count), substr(message, -160) FROM diagnostics WHERE severity != 'info' GROUP BY 1"
    if job.database.exists():
        print(rows(job, by_reason), *rows(job, by_cause), sep="\n")


def exercise(jobs, collectors, rounds, capture):
    bench.exercise(list(jobs.values()), collectors, rounds)
    for job in jobs.values():
        job.checked = job.ask("check")
    with capture.global_and_fixture_disabled():
        print("\n" + bench.speed_table(jobs))


@pytest.fixture(scope="module")
def capture(pytestconfig):
    return pytestconfig.pluginmanager.getplugin("capturemanager")


@pytest.fixture(scope="module")
def small(bundle_dir, build_dir, capture):
    with bench.open_site(bundle_dir) as site:
        program = site.copy_in(build_dir / "tests" / "gpu" / "loop")
        jobs = {name: bench.Job(site, name).start(way, [program, kind]) for name, (way, kind) in SMALL_JOBS.items()}
        exercise(jobs, ["counts", "counts,memory,positions", "counts,accesses"], 10, capture)
        yield jobs


@pytest.fixture(scope="module")
def torch(bundle_dir, capture):
    """With the attached jobs come one that is only profiled, and one of each kind that is traced from its start."""
    need("torch")
    with bench.open_site(bundle_dir) as site:
        command = bench.torch_command(site)
        jobs = bench.start_torch_jobs(site, command)
        others = {f"traced_{kind}": ("traced", kind) for _, kind in bench.TORCH_JOBS.values()}
        others["profiled"] = ("idle", "training")
        others = {name: bench.Job(site, name).start(way, [*command, kind]) for name, (way, kind) in others.items()}
        for job in others.values():
            job.checked = job.ask("check")
        exercise(jobs, ["counts", "counts,memory"], 100, capture)
        yield jobs | others


def assert_ten_whole_sessions(job, allowed=()):
    describe(job)
    assert [attach.status for attach in job.attaches] == [0] * bench.ATTACHES
    assert job.checked.endswith(" 0"), "its results changed"
    assert rows(job, "SELECT state, launch_count > 0 FROM sessions") == [("complete", 1)] * bench.ATTACHES
    assert {cause for (cause,) in rows(job, "SELECT cause FROM diagnostics WHERE severity != 'info'")} <= set(allowed)
    assert "gputrace:" not in job.log.read_text().replace("gputrace: paused", "")


def sessions_with_counts(job):
    return rows(job, "SELECT count(DISTINCT session_id) FROM launches WHERE warp_instructions")[0][0]


@pytest.mark.parametrize(
    ("name", "allowed"),
    [
        ("direct", ["no_code"]),
        ("deep", ["no_code"]),
        ("graph", []),
        ("capturing", ["no_code", "context_busy", "graph"]),
        ("updating", []),
    ],
)
def test_a_small_loop_has_the_counts_of_its_model(small, name, allowed):
    job = small[name]
    assert_ten_whole_sessions(job, allowed)
    assert sessions_with_counts(job) == bench.ATTACHES
    brevs = """SELECT DISTINCT c.warp_count, c.thread_count FROM launches l JOIN launch_counts c ON c.launch_id = l.id
               JOIN instructions i ON i.kernel_id = l.kernel_id AND i.pc = c.pc WHERE i.opcode = 'BREV'"""
    assert decoded(job, brevs) == [(BREVS, 32 * BREVS)]
    assert job.finish() == 0


def test_a_graph_from_before_a_cold_attach_is_only_timed(small):
    job = small["old_graph"]
    assert_ten_whole_sessions(job, ["graph", "times_lost"])
    assert rows(job, "SELECT DISTINCT skip_reason FROM launches") == [("graph",)]
    for untimed, timed in rows(
        job, "SELECT sum(end_ns IS NULL), sum(duration_ns > 0) FROM launches GROUP BY session_id"
    ):
        assert untimed <= NODES < timed, "only the replay that runs at the detach lacks times"
    assert job.finish() == 0


@pytest.mark.parametrize("name", ["untraced", "idle", "graph", "deep"])
def test_a_pytorch_job_has_the_counts_that_it_has_under_run(torch, name):
    job, reference = torch[name], torch["traced_" + bench.TORCH_JOBS[name][1]]
    assert_ten_whole_sessions(job, BLIND_SPOTS if name == "graph" else [*BLIND_SPOTS, "no_code"])
    assert sessions_with_counts(job) == bench.ATTACHES
    if reference.process.poll() is None:
        reference.ask("time")
        assert reference.finish() == 0
    assert job.checked == reference.checked
    found = rows(job, STEADY_COUNTS)
    assert len(found) >= 3
    assert [(row[0][:80], *row[1:]) for row in set(found) - set(rows(reference, STEADY_COUNTS))] == []


@pytest.fixture(scope="module")
def kernels_in_a_step(torch):
    count = int(torch["alone"].ask("profile"))
    assert count > 0
    return count


@pytest.mark.parametrize("name", ["profiled", "idle"])
def test_torch_profiler_works_beside_an_idle_injector_and_after_attaches(torch, kernels_in_a_step, name):
    job = torch[name]
    assert job.ask("profile") == str(kernels_in_a_step), job.log.read_text()[-1500:]


def test_an_attach_after_torch_profiler_works_or_names_it(torch):
    job = torch["profiled"]
    job.ask("profile")
    job.ask("run")
    attach = job.attach("counts")
    print(attach.summary[:1200])
    assert job.ask("check") == job.checked, job.log.read_text()[-1500:]
    assert sessions_with_counts(job) == 1 if attach.status == 0 else "holds CUPTI" in attach.summary


def test_the_pytorch_jobs_exit_cleanly(torch):
    statuses = {name: torch[name].finish() for name in bench.TORCH_JOBS}
    assert statuses == dict.fromkeys(bench.TORCH_JOBS, 0), [torch[name].log.read_text()[-500:] for name in statuses]
