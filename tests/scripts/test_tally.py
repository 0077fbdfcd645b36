"""The last line of scripts/test, from reports that pytest really wrote."""

import subprocess
import sys
from pathlib import Path

TALLY = Path(__file__).resolve().parents[2] / "scripts" / "tally.py"

GOOD_TESTS = """
import pytest
def test_passes(): assert 1
def test_is_skipped(): pytest.skip()
"""
BAD_TESTS = """
def test_fails(): assert 0
def test_cannot_start(missing_fixture): pass
"""


def tally(results, checks, tests):
    (results / "test_sample.py").write_text(tests)
    subprocess.run([sys.executable, "-m", "pytest", "--junit-xml=pytest.xml"], cwd=results, capture_output=True)
    (results / "checks").write_text(checks)
    result = subprocess.run([sys.executable, TALLY, results], capture_output=True, text=True)
    return result.returncode, result.stdout.splitlines()


def test_a_check_counts_once_and_a_report_by_its_tests(tmp_path):
    assert tally(tmp_path, "ruff 0\npytest 0\n", GOOD_TESTS) == (0, ["2 passed, 0 failed, 1 skipped"])


def test_failed_checks_are_named_and_fail_the_run(tmp_path):
    lines = ["FAILED: ruff", "FAILED: pytest", "1 passed, 3 failed, 1 skipped"]
    assert tally(tmp_path, "ruff 1\npytest 1\n", GOOD_TESTS + BAD_TESTS) == (1, lines)


def test_a_runner_that_fails_outside_any_test_fails_the_run(tmp_path):
    assert tally(tmp_path, "pytest 2\n", GOOD_TESTS) == (1, ["FAILED: pytest", "1 passed, 1 failed, 1 skipped"])
