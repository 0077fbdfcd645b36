"""A GPU that needs the self-test is rewritten only once it has passed. GPUTRACE_GATE=all makes the double need it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from injector.lab import Quirk
from injector.releases import install_driver

STEPS = ["module", "launch trips=3", "sync"]
CANNOT_STORE = """
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
int rename(const char *from, const char *to) {
    return strstr(to, "_driver-") ? -1 : renameat(AT_FDCWD, from, AT_FDCWD, to);
}
"""
TESTING = "testing GPU 0 (Double 0, sm_90) before its first use"


@pytest.fixture
def gated(clinic):
    clinic.user.environment["GPUTRACE_GATE"] = "all"
    return clinic.lab


def verdicts(lab):
    return sorted(lab.user.cache.glob("GPU-*_driver-*"))


def last_launch(lab):
    return lab.rows("SELECT skip_reason, duration_ns >= 0 FROM launches ORDER BY id DESC")[0]


def test_a_failure_is_found_once_and_leaves_the_timeline_with_the_reason(gated):
    first, second = gated.trace(*STEPS).stderr, gated.trace(*STEPS).stderr
    assert TESTING in first and TESTING not in second
    assert gated.rows("SELECT skip_reason, duration_ns >= 0 FROM launches") == [("self_test", 1)] * 2
    for message in gated.column("SELECT message FROM diagnostics WHERE cause = 'self_test'"):
        assert "failed the self-test" in message and "count of BREV" in message
    assert "failed the self-test" in second


def test_a_pass_holds_for_one_gpu_driver_and_build(gated, build_dir):
    gated.trace(*STEPS)
    (verdict,) = verdicts(gated)
    verdict.write_text("passed\n")
    assert TESTING not in gated.trace(*STEPS, env={"HOME": "/"}).stderr
    assert gated.trips() == [3]

    other_gpu = gated.trace(
        "init device=1", *STEPS[:2], "sync", env={"DOUBLE_DEVICES": "2", "CUDA_VISIBLE_DEVICES": "0,1"}
    )
    assert "testing GPU 1" in other_gpu.stderr and TESTING not in other_gpu.stderr
    assert last_launch(gated) == ("self_test", 1)

    driver = install_driver(gated.double, gated.folder / "driver", "13.1")
    assert TESTING in gated.trace(*STEPS, env={"LD_LIBRARY_PATH": f"{driver.parent}:{gated.double}"}).stderr

    for part in "client/gputrace", "daemon/gputraced", "injector/libgputrace.so":
        (gated.folder / "build" / part).parent.mkdir(parents=True)
        shutil.copy(build_dir / part, gated.folder / "build" / part)
    gated.user.program = gated.folder / "build" / "client" / "gputrace"
    assert TESTING in gated.trace(*STEPS).stderr


def test_doctor_tests_anew_and_a_lost_or_damaged_verdict_is_made_again(clinic, gated):
    gated.trace(*STEPS)
    (verdict,) = verdicts(gated)
    verdict.write_text("passed\n")
    clinic.expect("failed", "self-test", "GPU 0", "", self_test=True)
    assert verdict.read_text().startswith("failed: ")
    verdict.write_text("pas")
    assert TESTING in gated.trace(*STEPS).stderr


def test_a_failure_that_cannot_be_stored_leaves_no_earlier_pass(clinic, gated):
    gated.trace(*STEPS)
    verdicts(gated)[0].write_text("passed\n")
    clinic.expect(
        "failed", "self-test", "GPU 0", "", self_test=True, LD_PRELOAD=clinic.library("full.so", CANNOT_STORE)
    )
    assert verdicts(gated) == []


def test_many_ranks_test_each_gpu_once(gated):
    ranks = [
        gated.user.start("run", "--db", f"{rank}.db", *gated.command(STEPS), env={"DOUBLE_DEVICES": "2"})
        for rank in range(4)
    ]
    summaries = [gated.user.finish(rank).stderr for rank in ranks]
    assert ["".join(summaries).count(f"testing GPU {gpu}") for gpu in (0, 1)] == [1, 1]
    assert all("failed the self-test" in summary and "has not passed" not in summary for summary in summaries)


def test_a_gpu_that_cannot_be_tested_now_is_not_blamed(gated):
    result = gated.user("run", "true", env={"DOUBLE_QUIRKS": str(Quirk.MEMORY_IS_FULL.value)})
    assert "GPU 0 could not be tested" in result.stderr and "OUT_OF_MEMORY" in result.stderr
    assert verdicts(gated) == []
    assert TESTING in gated.user("run", "true").stderr


def test_a_test_that_ran_out_of_time_is_tried_again_later_and_a_failed_one_is_not(gated):
    def grow_old():
        (verdict,) = verdicts(gated)
        os.utime(verdict, (verdict.stat().st_mtime - 601,) * 2)

    hang = {"DOUBLE_QUIRKS": str(Quirk.TWINS_HANG.value)}
    # On a busy machine, the trial that rewrites nothing runs out of time first, which gives no verdict.
    for patience_ms in 3000, 12_000, 48_000:
        if not verdicts(gated):
            said = gated.user("run", "true", env=hang | {"GPUTRACE_CHECK_MS": str(patience_ms)}).stderr
    assert "GPU 0 did not finish the self-test" in said
    said = gated.trace(*STEPS).stderr
    assert TESTING not in said and last_launch(gated) == ("self_test", 1)
    assert "ten minutes later" in gated.column("SELECT message FROM diagnostics WHERE cause = 'self_test'")[0]
    grow_old()
    assert "GPU 0 failed the self-test" in gated.trace(*STEPS).stderr
    grow_old()
    assert TESTING not in gated.trace(*STEPS).stderr


def test_an_injector_without_a_verdict_only_times(gated, daemons):
    daemon = daemons.service()
    assert gated.user.finish(gated.start(STEPS, gated.injection(daemon.socket_path))).returncode == 0
    daemon.stop()
    gated.database = daemon.database
    gated.assert_outcome(["self_test"], self_test=1)
    assert "run `gputrace doctor`" in gated.column("SELECT message FROM diagnostics WHERE cause = 'self_test'")[0]
    assert not gated.user.cache.exists()


def test_a_cache_that_is_not_the_users_own_is_not_believed(gated):
    gated.trace(*STEPS)
    verdicts(gated)[0].write_text("passed\n")
    if os.getuid() == 0:
        os.chown(gated.user.cache, 65534, 65534)
    else:
        gated.user.cache.chmod(0o500)
    assert "set GPUTRACE_CACHE" in gated.trace(*STEPS).stderr
    assert last_launch(gated) == ("self_test", 1)


@pytest.mark.skipif(os.getuid() != 0, reason="only root can make another user's file")
def test_another_users_verdict_is_not_believed(gated):
    gated.trace(*STEPS)
    (verdict,) = verdicts(gated)
    verdict.write_text("passed\n")
    os.chown(verdict, 65534, 65534)
    assert TESTING in gated.trace(*STEPS).stderr
    assert last_launch(gated) == ("self_test", 1)


def test_nothing_is_tested_for_the_timeline_or_on_a_proven_gpu(clinic):
    lab = clinic.lab
    assert "testing" not in lab.trace(*STEPS, collect="timeline", env={"GPUTRACE_GATE": "all"}).stderr
    assert "testing" not in lab.trace(*STEPS).stderr
    assert (lab.trips(), verdicts(lab)) == ([3], [])


def test_an_unproven_architecture_is_gated_and_any_other_gets_the_timeline(clinic):
    lab = clinic.lab
    assert "testing" not in lab.trace(*STEPS, env={"DOUBLE_SM": "70"}).stderr
    assert last_launch(lab) == ("unsupported_arch", 1)
    assert "sm_70" in lab.column("SELECT message FROM diagnostics WHERE cause = 'unsupported_arch'")[0]
    assert "testing GPU 0" in lab.trace(*STEPS, env={"DOUBLE_SM": "80", "CUDA_VISIBLE_DEVICES": "0"}).stderr
    assert last_launch(lab) == ("self_test", 1)


def test_blackwell_code_is_rewritten_only_on_the_gpu_that_it_is_for(clinic, toolkit):
    lab, source = clinic.lab, Path(__file__).parents[1] / "injector" / "kernels.cu"
    (lab.folder / "first.cubin").unlink()
    command = [toolkit / "bin" / "nvcc", "-cubin", "-arch=sm_100f", "-DVARIANT=1", "-o", lab.folder / "first.cubin"]
    subprocess.run([*command, source], check=True)
    for sm, reason in ("100", None), ("103", "unsupported_arch"):
        lab.trace(*STEPS, env={"DOUBLE_SM": sm, "GPUTRACE_GATE": "off"})
        assert last_launch(lab) == (reason, 1)
    assert "-arch=sm_103" in lab.column("SELECT message FROM diagnostics WHERE cause = 'unsupported_arch'")[0]


@pytest.mark.parametrize("sm", ["75", "80", "86", "89", "90", "100", "103", "120", "121"])
def test_the_self_tests_kernel_gets_a_twin_in_every_trial(clinic, sm):
    """Otherwise no such GPU could ever pass."""
    for collect, tier in ("counts,memory", ""), ("all", "spare"), ("all", "spill"):
        variables = {"DOUBLE_SM": sm, "GPUTRACE_GATE": "off", "GPUTRACE_TIER": tier}
        result = clinic.user(
            "run", "-v", "--collect", collect, clinic.user.program, "self-test-kernel", "0", env=variables
        )
        assert result.returncode == 0 and f"bytes of sm_{sm} code" in result.stderr
        assert f"twin of self_test: tier {tier or 'uniform'}" in result.stderr, result.stderr
        assert "twin of self_test_call" in result.stderr and "not_decoded" not in result.stderr, result.stderr


def test_attach_tests_the_gpu_too(gated):
    program = gated.user.start("run", "--paused", *gated.command(["module", "pause", "launch", "sync", "pause"]))
    gated.await_pause(program)
    attach = gated.user.start("attach", str(program.pid))
    assert TESTING in attach.stderr.readline()
    assert any("attached to process" in line for line in attach.stderr)
    assert gated.user.finish(program, "\n\n").returncode == gated.user.finish(attach).returncode == 0
    assert last_launch(gated) == ("self_test", 1)
    assert "failed the self-test" in gated.column("SELECT message FROM diagnostics WHERE cause = 'self_test'")[0]
