"""Each fault of a program that `doctor PROGRAM` names, with its cure and the exit status. It never runs the program."""

import os
import random
import re
import struct
import subprocess
import sys

import pytest
from injector.releases import install_cupti, install_driver

MAIN = "int main(void) { return 0; }"
CALLER = "int helper(void); int main(void) { return helper(); }"
HELPER = "int helper(void) { return 0; }"
LEAVES_A_MARK = """
#include <fcntl.h>
__attribute__((constructor)) static void mark(void) { creat("ran", 0600); }
unsigned la_version(unsigned version) { return version; }
"""
KERNEL = "__global__ void saxpy(float *x) { *x *= 2; }"
NEAR = "-Wl,-rpath,$ORIGIN/lib"


def test_the_libraries_are_those_that_the_loader_finds(clinic):
    for program in os.path.realpath(sys.executable), clinic.user.program, clinic.lab.host:
        listing = subprocess.check_output(["ldd", program], text=True, env=clinic.user.environment)
        count = sum("/" in line for line in listing.splitlines())
        clinic.expect("ok", "libraries", f"all {count} are found", "", program)


def test_none_of_its_code_runs(clinic):
    library = clinic.library("lib/libmark.so", LEAVES_A_MARK)
    program = clinic.compile("app", LEAVES_A_MARK + MAIN, library, NEAR, f"-Wl,--audit,{library}")
    clinic.expect("ok", "symbols", "all are resolved", "", program, "its", "arguments")
    assert not (clinic.folder / "ran").exists()
    subprocess.run([program], cwd=clinic.folder, check=True)
    assert (clinic.folder / "ran").exists()


def test_a_missing_library(clinic):
    clinic.compile("app", CALLER, clinic.library("lib/libhelper.so.2", HELPER))
    clinic.expect("failed", "libraries", "./app needs libhelper.so.2", "LD_LIBRARY_PATH", "./app")
    clinic.expect("ok", "symbols", "resolved", "", "./app", LD_LIBRARY_PATH=clinic.libraries("lib"))


@pytest.mark.parametrize(("tags", "status"), [("--disable-new-dtags", "ok"), ("--enable-new-dtags", "failed")])
def test_only_the_old_kind_of_run_path_serves_a_librarys_own_needs(clinic, tags, status):
    outer = clinic.library("lib/libouter.so", "", clinic.library("lib/libinner.so"))
    program = clinic.compile("app", MAIN, outer, NEAR, f"-Wl,{tags},-rpath-link,lib")
    assert (subprocess.run([program], capture_output=True, check=False).returncode == 0) == (status == "ok")
    clinic.expect(status, "libraries", "found", "", program)


def test_an_unresolved_symbol(clinic):
    source = 'int helper(void) __asm__("_ZN4math5solveEPf"); int main(void) { return helper(); }'
    clinic.compile("app", source, clinic.library("lib/libmath.so", "void _ZN4math5solveEPf(void) {}"), NEAR)
    clinic.library("lib/libmath.so")
    clinic.expect("failed", "symbols", "needs math::solve(float*), which no library defines", "link it again", "./app")


def test_a_library_older_than_the_one_it_was_built_with(clinic):
    def build(version):
        (clinic.folder / "map").write_text(version + " { helper; };")
        return clinic.library("lib/libhelper.so", HELPER, "-Wl,--version-script=map")

    clinic.compile("app", CALLER, build("HELPER_2"), NEAR)
    build("HELPER_1")
    clinic.expect("failed", "symbols", "needs version HELPER_2", "build it again", "./app")


def test_a_plug_in_may_take_what_it_lacks_from_its_host(clinic):
    source = "int PyArg_Parse(void), _Py_Dealloc(void); int start(void) { return PyArg_Parse() + _Py_Dealloc(); }"
    clinic.expect("ok", "symbols", "resolved", "", clinic.library("module.so", source))
    clinic.expect("warning", "symbols", "needs helper", "unless the program", clinic.library("plugin.so", CALLER))
    plugin = clinic.library("plugin.so", CALLER, clinic.library("lib/libhost.so", HELPER))
    clinic.expect("warning", "libraries", "needs libhost.so", "unless the program", plugin)
    clinic.expect("ok", "program", "bare.so", "", clinic.library("bare.so", HELPER, "-nostdlib"))


def test_a_program_without_section_headers_is_not_called_sound(clinic):
    program = clinic.compile("app", MAIN)
    image = bytearray(program.read_bytes())
    image[40:48], image[60:64] = bytes(8), bytes(4)  # e_shoff, e_shnum and e_shstrndx
    program.write_bytes(image)
    subprocess.run([program], check=True)
    clinic.expect("note", "libraries", "no section headers", "ldd -r", program)
    lines = clinic.expect("note", "kernels", "no section headers", "", program)
    assert "symbols" not in [line["check"] for line in lines]


def test_the_stub_on_the_programs_path(clinic):
    stub = clinic.library("stubs/libcuda.so.1", "int cuInit(void) { return 34; }", "-nostdlib")
    clinic.compile("app", MAIN, "-Wl,--disable-new-dtags,-rpath,$ORIGIN/stubs")
    clinic.expect("failed", "libcuda", f"{stub} is the toolkit's stub", "-rpath", "./app")
    stub.rename(stub.with_name("libcuda.so"))
    clinic.expect("warning", "libcuda", "libcuda.so is the toolkit's stub", "LD_LIBRARY_PATH", "./app")


def test_two_cuda_versions_mixed(clinic):
    plugin = clinic.library("lib/libplugin.so", "", clinic.library("lib/libcudart.so.12"), "-Wl,-rpath,$ORIGIN")
    clinic.compile("app", MAIN, plugin, clinic.library("lib/libcublas.so.13"), NEAR)
    message = f"CUDA 12 and 13 are mixed: {plugin} needs libcudart.so.12, and ./app needs libcublas.so.13"
    clinic.expect("failed", "cuda", message, "one toolkit", "./app")
    clinic.expect("ok", "cuda", "all of CUDA 12", "", plugin)


def test_a_cuda_newer_than_the_driver(clinic):
    clinic.compile("app", MAIN, clinic.library("lib/libcudart.so.14"), NEAR)
    clinic.expect("failed", "cuda", "the driver only of CUDA 13", "update the driver", "./app")


def test_a_setuid_file(clinic):
    program = clinic.compile("app", MAIN)
    program.chmod(0o4755)
    clinic.expect("warning", "privileges", "is setuid, so for other users it ignores injection", "copy", program)
    if os.getuid() == 0:
        for mode, kind in (0o4755, "setuid"), (0o2755, "setgid"):
            os.chown(program, 65534, 65534)
            program.chmod(mode)
            clinic.expect("failed", "privileges", f"is {kind}, so it ignores injection", "copy", program)


def test_a_file_with_capabilities(clinic):
    program = clinic.compile("app", MAIN)
    revision_2, net_raw = 0x02000000, 1 << 13
    try:
        os.setxattr(program, "security.capability", struct.pack("<5I", revision_2, net_raw, 0, 0, 0))
    except OSError as error:
        pytest.skip(f"cannot give a file capabilities: {error}")
    clinic.expect("failed" if os.getuid() else "warning", "privileges", "has file capabilities", "copy", program)


@pytest.fixture(scope="module")
def with_kernel(toolkit, tmp_path_factory):
    """Fatbins, by the code that they hold."""
    folder = tmp_path_factory.mktemp("kernels")
    (folder / "saxpy.cu").write_text(KERNEL)
    targets = {"sm_86": "compute_86", "sm_90a": "compute_90a", "compute_90": "compute_90"}
    for code, arch in targets.items():
        command = [toolkit / "bin" / "nvcc", "-fatbin", "--no-compress", f"-gencode=arch={arch},code={code}"]
        subprocess.run([*command, "-o", folder / code, folder / "saxpy.cu"], check=True)
    return {code: folder / code for code in targets}


def holding(fatbin):
    return f'__asm__(".section .nv_fatbin, \\"a\\"; .balign 8; .incbin \\"{fatbin}\\"; .previous");'


@pytest.mark.parametrize(
    ("code", "fit", "unfit"), [("sm_86", [86, 89], [80, 90]), ("sm_90a", [90], [100]), ("compute_90", [90, 120], [89])]
)
def test_kernels_with_no_code_for_this_gpu(clinic, with_kernel, code, fit, unfit):
    program = clinic.compile("app", MAIN, clinic.library(f"lib/{code}.so", holding(with_kernel[code])), NEAR)
    for sm in fit:
        clinic.expect("ok", "kernels", "all have code", "", program, DOUBLE_SM=sm)
    for sm in unfit:
        message = (
            f"{code}.so has no code for sm_{sm}, though it has for sm_{code.split('_')[1]}, of these kernels: saxpy("
        )
        clinic.expect("failed", "kernels", message, f"-arch=sm_{sm}", program, DOUBLE_SM=sm)


@pytest.mark.parametrize("code", ["sm_90a", "compute_90"])
def test_kernels_of_a_newer_cuda_than_the_driver(clinic, with_kernel, code):
    old = install_driver(clinic.lab.double, clinic.folder / "old", "12.8").parent
    install_cupti(clinic.lab.double, old, "12.8")
    program = clinic.compile("app", MAIN + holding(with_kernel[code]))
    clinic.expect("failed", "kernels", "needs a driver of CUDA 13.", "update the driver", program, LD_LIBRARY_PATH=old)


def test_ptx_that_is_too_new_for_the_driver_to_compile(clinic, with_kernel):
    fatbin = clinic.folder / "newer"
    fatbin.write_bytes(re.sub(rb"\.version 9\.\d", b".version 9.2", with_kernel["compute_90"].read_bytes()))
    program = clinic.compile("app", MAIN + holding(fatbin))
    clinic.expect("failed", "kernels", "only PTX that needs a driver of CUDA 13.2", "-arch=sm_90", program)


def test_what_cannot_be_started(clinic):
    scripts = {"dos": "#!/bin/sh\r\n", "lost": "#!/usr/bin/env -S no-such-python -u\n", "data": "\1\0\n"}
    for name, text in (scripts | {"fine": "#!/usr/bin/env sh\n", "nested": "#!./fine\n"}).items():
        (clinic.folder / name).write_text(text)
        (clinic.folder / name).chmod(0o755)
    clinic.expect("failed", "program", "no such program", "check its name", "./absent")
    clinic.expect("failed", "program", "Windows line ends", "dos2unix", "./dos")
    clinic.expect("failed", "program", "no-such-python, is missing", "#! line", "./lost")
    clinic.expect("failed", "program", "cannot be read as a program", "name the program", "./data")
    clinic.expect("ok", "program", "/sh", "", "./fine")
    clinic.expect("ok", "program", "/sh", "", "./nested")
    clinic.expect("warning", "program", "linked statically", "-static", clinic.compile("static", MAIN, "-static"))
    foreign = clinic.compile("foreign", MAIN, "-Wl,--dynamic-linker=/lib/ld-other.so")
    clinic.expect("failed", "libraries", "needs /lib/ld-other.so", "build the program", foreign)
    foreign.write_bytes(foreign.read_bytes()[:18] + b"\x15\0" + foreign.read_bytes()[20:])
    clinic.expect("failed", "program", "another kind of processor", "build it", foreign)


@pytest.mark.parametrize("text", ["true\n", "true", "", "#!\ntrue\n"])
def test_a_script_that_names_no_interpreter_is_the_shells_as_it_is_for_run(clinic, text):
    (clinic.folder / "bare").write_text(text)
    (clinic.folder / "bare").chmod(0o755)
    assert clinic.user("run", "./bare").returncode == 0
    clinic.expect("ok", "program", "/bin/sh", "", "./bare")


def test_a_damaged_program_gets_an_answer(clinic):
    program = clinic.compile("app", CALLER, clinic.library("lib/libhelper.so", HELPER), NEAR)
    whole, chance = program.read_bytes(), random.Random(1)
    for _ in range(20):
        damaged = bytearray(whole)
        for _ in range(40):
            damaged[chance.choice([chance.randrange(20, 2000), -chance.randrange(1, 2000)])] = chance.randrange(256)
        program.write_bytes(damaged)
        assert "program" in [line["check"] for line in clinic.examine(program)]
