"""libgputrace.so brings no names and no libraries into the program that it joins."""

import re
import subprocess

ENTRY_POINTS = ["InitializeInjection", "InitializeInjectionNvtx2", "gputrace_start_agent"]
# The sanitizers' libraries are only in the tests' build.
ALLOWED = re.compile(r"(lib(c|m|dl|pthread|rt|gcc_s|asan|ubsan|tsan)|ld-linux.*)\.so\.\d+")


def inspect(build_dir, *command):
    return subprocess.check_output([*command, build_dir / "injector" / "libgputrace.so"], text=True)


def test_it_exports_only_its_entry_points(build_dir):
    assert inspect(build_dir, "nm", "--dynamic", "--defined-only").split()[2::3] == ENTRY_POINTS


def test_it_links_only_glibc(build_dir):
    needed = re.findall(r"NEEDED +(\S+)", inspect(build_dir, "objdump", "--private-headers"))
    assert "libc.so.6" in needed
    assert [name for name in needed if not ALLOWED.fullmatch(name)] == []
