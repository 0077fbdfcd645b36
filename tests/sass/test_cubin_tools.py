"""Holds edited cubins and control-flow graphs against nvcc, cuobjdump, nvdisasm and readelf."""

import os
import random
import re
import shutil
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import pytest
from cubin_workshop import BIND, Workshop, attributes, dump, figures, output_of, relocations, section_sizes, symbols

BUILDS = ["", "_debug", "_linked"]
EVERY_EDIT = ["move", "parameter=8", "registers=200", "stack=96", BIND]


@pytest.fixture
def shop(build_dir: Path, tmp_path: Path) -> Workshop:
    return Workshop.of(build_dir, tmp_path)


@pytest.mark.parametrize(
    "kernel", ["none", "one_byte", "several", "nearly_4k", "exactly_4k", "nearly_small_limit", "large", "nearly_full"]
)
def test_an_added_parameter_is_described_as_nvcc_would(shop: Workshop, kernel: str) -> None:
    edited = shop.edited("parameters", kernel, "parameter=8")
    sections, sizes, numbers = dump(edited), section_sizes(edited), symbols(edited)

    def description(name: str) -> list[tuple[str, str]]:
        bank = f"{numbers[f'.nv.constant0.{name}'][0]:#x} "
        records = attributes(sections[f".nv.info.{name}"])
        return sorted((key, value.removeprefix(bank)) for key, value in records if "PARAM" in key)

    assert len(description(kernel)) >= 3
    assert description(kernel) == description(f"{kernel}_plus")
    assert sizes[f".nv.constant0.{kernel}"] == sizes[f".nv.constant0.{kernel}_plus"]


def test_a_grown_stack_is_described_as_nvcc_would(shop: Workshop) -> None:
    edited = shop.edited("attributes", "frame_64", "stack=96")
    assert figures(edited, "frame_64")["MIN_STACK_SIZE"] == 160
    assert figures(edited, "frame_64") == figures(edited, "frame_160")


def test_more_registers_raise_the_count_and_its_limit(shop: Workshop) -> None:
    edited = shop.edited("attributes", "spills", "registers=40")
    assert figures(edited, "spills")["REGCOUNT"] == 40
    assert dict(attributes(dump(edited)[".nv.info.spills"]))["MAXREG_COUNT"] == "0x28"
    assert figures(edited, "mbarrier") == figures(shop.original("attributes"), "mbarrier")


@pytest.mark.parametrize(
    ("cubin", "kernel", "attribute", "pc_pattern"),
    [
        ("control_flow", "irreducible", "EXIT_INSTR_OFFSETS", r"0x\w+"),
        ("control_flow", "diverged_shuffle", "COOP_GROUP_INSTR_OFFSETS", r"0x\w+"),
        ("control_flow", "jump_table", "INDIRECT_BRANCH_TARGETS", r"(?<=Branch: )0x\w+"),
        ("attributes", "unused_bytes", "INT_WARP_WIDE_INSTR_OFFSETS", r"0x\w+"),
        ("attributes", "unused_bytes", "SYSCALL_OFFSETS", r"0x\w+"),
        ("attributes", "unused_bytes", "UNUSED_LOAD_BYTE_OFFSET", r"^0x\w+"),
        ("attributes", "mbarrier", "MBARRIER_INSTR_OFFSETS", r"0x\w+(?= : Instruction)"),
        ("attributes", "spills", "ANNOTATIONS", r"0x\w+"),
    ],
)
def test_attributes_follow_moved_instructions(
    shop: Workshop, cubin: str, kernel: str, attribute: str, pc_pattern: str
) -> None:
    distance = section_sizes(shop.original(cubin))[f".text.{kernel}"]
    before = dict(attributes(dump(shop.original(cubin))[f".nv.info.{kernel}"]))[attribute]
    after = dict(attributes(dump(shop.edited(cubin, kernel, "move"))[f".nv.info.{kernel}"]))[attribute]
    assert after != before
    assert after == re.sub(pc_pattern, lambda pc: hex(int(pc[0], 16) + distance), before)


def test_relocations_follow_moved_instructions_and_the_symbol_grows(shop: Workshop) -> None:
    original, edited = shop.original("variables_linked"), shop.edited("variables_linked", "uses_all", "move")
    size = section_sizes(original)[".text.uses_all"]
    before, after = dump(original), dump(edited)
    expected = [(offset + size, *rest) for offset, *rest in relocations(before, ".text.uses_all")]
    assert expected and relocations(after, ".text.uses_all") == expected
    assert relocations(after, ".text.uses_zeroed") == relocations(before, ".text.uses_zeroed")
    assert symbols(edited)["uses_all"][1] == section_sizes(edited)[".text.uses_all"] == 2 * size


@pytest.mark.parametrize("build", BUILDS)
def test_every_use_of_a_bound_variable_holds_its_address(shop: Workshop, build: str) -> None:
    base = 0x7F00FFFFFFFC  # An addend carries into the upper half.
    unbound = shop.edited(f"variables{build}", "uses_all", "move")
    before, numbers, sizes = dump(unbound), symbols(unbound), section_sizes(unbound)
    after = dump(shop.edited(f"variables{build}", "uses_all", "move", f"bind={base}"))

    bound = set()
    for section in (name for name in sizes if re.match(r"\.text|\.nv\.(constant|global\.init)", name)):
        words = [int(word, 16) for word in before.get(section, "").split() if word.startswith("0x")]
        kept = []
        for offset, symbol, kind, addend in relocations(before, section):
            if f".text.{symbol}" in sizes:
                kept.append((offset, symbol, kind, addend))
                continue
            high, low = divmod(base + (numbers[symbol][0] << 32) + addend, 1 << 32)
            first, values = {"R_CUDA_ABS32_LO_32": (1, [low]), "R_CUDA_ABS32_HI_32": (1, [high])}.get(
                kind, (0, [low, high])
            )
            words[offset // 4 + first : offset // 4 + first + len(values)] = values
            bound.add(symbol)
        assert [int(word, 16) for word in after.get(section, "").split() if word.startswith("0x")] == words
        assert relocations(after, section) == kept
    assert {"zeroed", "initialised", "managed"} <= bound


def segment_contents(cubin: Path) -> list[list[str]]:
    sizes = section_sizes(cubin)
    rows = output_of("readelf", "-lW", cubin).split("Segment Sections...\n")[1].splitlines()
    return [[name for name in row.split()[1:] if sizes[name] and name != ".nv.global"] for row in rows]


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize(("cubin", "kernel"), [("control_flow", "jump_table"), ("variables", "uses_all")])
def test_an_edited_cubin_is_well_formed(shop: Workshop, cubin: str, kernel: str, build: str) -> None:
    original, edited = shop.original(cubin + build), shop.edited(cubin + build, kernel, *EVERY_EDIT)
    assert segment_contents(edited) == segment_contents(original)
    placements = re.findall(r"\] \.\S+\s+\S+\s+\w{16} (\w+) .* (\d+)$", output_of("readelf", "-SW", edited), re.M)
    assert placements and all(int(offset, 16) % int(alignment) == 0 for offset, alignment in placements)

    def instruction_count(path: Path) -> int:
        return len(re.findall(r"/\*\w{4}\*/ .*;", output_of("nvdisasm", "-c", path)))

    added = section_sizes(original)[f".text.{kernel}"] // 16
    assert instruction_count(edited) == instruction_count(original) + added


@dataclass
class Flow:
    """A function's control flow between single instructions, which does not depend on how blocks are cut."""

    starts: set[int] = field(default_factory=set)
    steps: set[tuple[int, int]] = field(default_factory=set)


def our_flows(tool: Path, cubin: Path) -> dict[str, Flow]:
    flows: dict[str, Flow] = defaultdict(Flow)
    for name, *numbers in map(str.split, output_of(tool, "cfg", cubin).splitlines()):
        start, length, *successors = map(int, numbers)
        pcs = range(start, start + 16 * length, 16)
        flows[name].starts.add(start)
        flows[name].steps |= {*pairwise(pcs), *((pcs[-1], successor) for successor in successors)}
    return flows


@dataclass
class ListedFlow(Flow):
    calls: set[int] = field(default_factory=set)  # Local ones, for which nvdisasm draws no edge to the callee.
    traps: set[int] = field(default_factory=set)


def pcs_of(mnemonic: str, node: str) -> set[int]:
    return {int(pc, 16) for pc in re.findall(rf"([0-9a-f]{{4,}}):(?:\\ |@!?P\d)+{re.escape(mnemonic)}", node)}


def nvdisasm_flows(cubin: Path) -> dict[str, ListedFlow]:
    graph = output_of("nvdisasm", "-bbcfg", "-poff", cubin)
    flows: dict[str, ListedFlow] = defaultdict(ListedFlow)
    sections = {name: section for section, name in subroutine_owners(cubin)}
    for name, cluster in re.findall(r'subgraph "cluster_(.*?)" \{\n(.*?)\n\}\n', graph, flags=re.DOTALL):
        function = sections[name]
        blocks = {}
        for label, text in re.findall(r'^"(.*)"\n\[label=(.*)', cluster, flags=re.MULTILINE):
            blocks[label] = [int(pc, 16) for pc in re.findall(r"(?:\\l|>)([0-9a-f]{4,}):\\ ", text)]
            flows[function].calls |= pcs_of("CALL.REL", text)
            flows[function].traps |= pcs_of("BPT", text)
        edges = re.findall(r'^"(.*?)":\S+ -> "(.*?)"', cluster, flags=re.MULTILINE)
        flows[function].starts |= {pcs[0] for pcs in blocks.values()}
        flows[function].steps |= {step for pcs in blocks.values() for step in pairwise(pcs)}
        flows[function].steps |= {(blocks[source][-1], blocks[target][0]) for source, target in edges}
    return flows


def subroutine_owners(cubin: Path) -> list[tuple[str, str]]:
    """For each function symbol: the function whose section holds it, and its own name."""
    owners = dict(re.findall(r"\[ *(\d+)\] \.text\.(\S+)", output_of("readelf", "-SW", cubin)))
    rows = re.findall(r" FUNC .* (\d+) (\S+)$", output_of("readelf", "-sW", cubin), flags=re.MULTILINE)
    return [(owners[section], name) for section, name in rows]


def assert_flow_agrees_with_nvdisasm(tool: Path, cubin: Path) -> None:
    ours, theirs = our_flows(tool, cubin), nvdisasm_flows(cubin)
    assert ours.keys() == theirs.keys()
    for name, flow in ours.items():
        # nvdisasm also cuts blocks at labels that nothing branches to, and leaves out code that nothing reaches.
        listed = {pc for step in theirs[name].steps for pc in step} | theirs[name].starts
        # We cut after every call and trap, where nvdisasm does not always.
        resumptions = {pc + 16 for pc in theirs[name].calls | theirs[name].traps}
        assert resumptions & listed <= flow.starts, name
        assert flow.starts & listed <= theirs[name].starts | resumptions, name
        assert theirs[name].steps <= flow.steps, name
        assert {source for source, _ in flow.steps - theirs[name].steps} & listed <= theirs[name].calls, name


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("cubin", ["control_flow", "variables"])
def test_blocks_and_edges_agree_with_nvdisasm(shop: Workshop, cubin: str, build: str) -> None:
    assert_flow_agrees_with_nvdisasm(shop.tool, shop.original(cubin + build))


def test_cublas_kernels_can_be_graphed_and_edited(shop: Workshop) -> None:
    """A seeded sample of its cubins, or all of them with GPUTRACE_TEST_FULL=1."""
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))
    library = next(toolkit.glob("lib*/libcublas.so.*"), None)
    if not library:
        pytest.skip("cuBLAS is not installed")
    output_of("cuobjdump", "-xelf", "sm_90", library, cwd=shop.scratch)
    cubins = sorted(shop.scratch.glob("*.cubin"))
    if os.environ.get("GPUTRACE_TEST_FULL") != "1":
        cubins = random.Random(1).sample([path for path in cubins if path.stat().st_size < 1 << 20], 20)

    counts = [int(line.split()[0]) for line in output_of(shop.tool, "survey", *cubins).splitlines()]
    assert counts == [output_of("readelf", "-sW", path).count("[<other>: 10]") for path in cubins]
    assert sum(counts) > 0
    shutil.rmtree(shop.scratch)
