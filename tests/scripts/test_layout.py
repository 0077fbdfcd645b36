"""Each folder includes only what the table in docs/architecture.md allows it, and the docs fit the tree."""

import re
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
ROWS = re.findall(r"(?m)^\| `(\w+)/` \|.*\|(.*)\|$", (REPOSITORY / "docs/architecture.md").read_text())
MAY_USE = {folder: set(re.findall(r"`(\w+)/`", others)) for folder, others in ROWS}
SUFFIXES = {".c", ".h", ".cu", ".cuh", ".S"}


def folders_used_by(folder):
    """Each other folder, with a file that includes from it."""
    used = {}
    for path in (REPOSITORY / folder).rglob("*"):
        text = path.read_text() if path.suffix in SUFFIXES else ""
        for first in re.findall(r'(?m)^\s*#\s*include\s*["<]([^/">]+)/', text):
            if first != folder and first in {*MAY_USE, "tests", "bench", ".."}:
                used[first] = str(path.relative_to(REPOSITORY))
    return used


def test_includes_follow_the_table():
    assert MAY_USE.keys() == {"client", "common", "daemon", "include", "injector", "proto", "sass", "schema"}
    for folder, allowed in MAY_USE.items():
        used = folders_used_by(folder)
        assert used.keys() == allowed, (folder, used)


def test_the_table_has_no_circle():
    earlier = set()
    for folder, allowed in MAY_USE.items():
        assert allowed <= earlier, folder
        earlier.add(folder)


def test_the_contributors_guide_names_real_files_and_what_is_in_them():
    guide = (REPOSITORY / "CONTRIBUTING.md").read_text()
    for path in re.findall(r"`(\w+/[\w/.]*)`", guide):
        assert (REPOSITORY / path).exists(), path
    steps = re.findall(r"(?m)^\| `(\w+/[\w/.]+)` \|(.*)\|$", guide)
    assert len(steps) > 15
    for path, step in steps:
        for name in re.findall(r"`(\w+)`", step):
            assert re.search(rf"\b{name}\b", (REPOSITORY / path).read_text()), (path, name)


def test_every_link_of_the_docs_leads_to_a_file_and_a_heading():
    for page in [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
            target = page.parent / (name or page.name)
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
                assert anchor in {re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings}, (page, anchor)
