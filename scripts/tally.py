"""Sums up the results of scripts/test: each check's exit status, and the JUnit reports of those that have one."""

import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree


def outcome_of(case: ElementTree.Element) -> str:
    marks = {child.tag for child in case}
    if marks & {"failure", "error"}:
        return "failed"
    return "skipped" if "skipped" in marks else "passed"


def count_check(report: Path, succeeded: bool) -> Counter[str]:
    if not report.exists():
        return Counter(["passed" if succeeded else "failed"])
    counts = Counter(map(outcome_of, ElementTree.parse(report).iter("testcase")))
    # A runner can fail outside any test, as when it is interrupted.
    if not succeeded and not counts["failed"]:
        counts["failed"] = 1
    return counts


def main(results: Path) -> int:
    totals: Counter[str] = Counter()
    for name, status in map(str.split, (results / "checks").read_text().splitlines()):
        counts = count_check(results / f"{name}.xml", status == "0")
        if counts["failed"]:
            print(f"FAILED: {name}")
        totals += counts
    print(f"{totals['passed']} passed, {totals['failed']} failed, {totals['skipped']} skipped")
    return 1 if totals["failed"] else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
