"""Holds kernels with their callees appended against nvdisasm's listing of the functions where they were."""

import re
import subprocess
from pathlib import Path

import pytest
import twin_workshop
from cubin_workshop import BIND, Workshop, attributes, dump, output_of

KERNEL = "calls_directly"
BUILDS = ["callees_linked", "callees_debug"]


@pytest.fixture
def shop(build_dir: Path, tmp_path: Path) -> Workshop:
    return Workshop.of(build_dir, tmp_path)


def routines(cubin: Path, section: str = "") -> dict[str, tuple[int, list[str]]]:
    """The start and the instructions of each routine, with every place given as an offset from the routine's start."""
    lines: dict[str, list[tuple[int, str]]] = {}
    places, pending, name = {}, [], ""
    for line in output_of("nvdisasm", "-c", cubin).splitlines():
        if label := re.fullmatch(r"(\.L_\w+):", line):
            pending.append(label[1])
        elif start := re.fullmatch(r"([^.\s]\S*):", line):
            name = start[1]
        elif instruction := re.match(r"\s+/\*(\w+)\*/\s+(.*?)\s*;", line):
            places |= dict.fromkeys(pending, int(instruction[1], 16))
            pending = []
            lines.setdefault(name, []).append((int(instruction[1], 16), " ".join(instruction[2].split())))

    def normal(name: str, start: int, text: str) -> str:
        text = re.sub(r"\.L_\w+", lambda label: hex(places[label[0]] - start), text)
        text = text.replace(f"(({section or name} + ", "((start + ").replace(f"${section}$", "")
        return text.replace("CALL.REL", "CALL").replace("CALL.ABS", "CALL")

    found = {}
    for name, body in lines.items():
        start, texts = body[0][0], [normal(name, body[0][0], text) for _, text in body if text != "NOP"]
        is_padded = texts[-1] == f"BRA `({[pc for pc, text in body if text != 'NOP'][-1] - start:#x})"
        found[name] = (start, texts[:-1] if is_padded else texts)
    return found


def callees_of(texts: list[str]) -> list[str]:
    return [call[1] for text in texts if (call := re.search(r"CALL\.NOINC `\((\S+)\)", text))]


def absolute_calls(cubin: Path, kernel: str) -> list[str]:
    section = output_of("nvdisasm", "-c", cubin).split(f"\n.text.{kernel}:")[1].split("\n.text.")[0]
    return re.findall(r"CALL\.ABS\.NOINC (\S+)", section)


@pytest.mark.parametrize("build", BUILDS)
def test_every_function_in_reach_is_copied_once_and_reads_as_before(shop: Workshop, build: str) -> None:
    before = routines(shop.original(build))
    whole = shop.apply("whole", shop.original(build), KERNEL)
    after = routines(whole, KERNEL)
    order = [KERNEL]
    for name in order:
        order += [callee for callee in dict.fromkeys(callees_of(before[name][1])) if callee in before.keys() - order]
    assert order[:5] == [KERNEL, "recurses", "jumps", "prints", "jumps_again"] and "shares" in order

    copies = {name.removeprefix(f"${KERNEL}$"): body for name, body in after.items() if KERNEL in name}
    assert sorted(copies, key=lambda name: copies[name][0]) == order
    for name in order:
        assert copies[name][1] == before[name][1], name
    assert absolute_calls(whole, KERNEL) == ["`(vprintf)"]


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("attribute", ["COOP_GROUP_INSTR_OFFSETS", "COOP_GROUP_MASK_REGIDS"])
def test_the_kernel_lists_its_callees_special_instructions(shop: Workshop, build: str, attribute: str) -> None:
    whole = shop.apply("whole", shop.original(build), KERNEL)
    sections = dump(whole)

    def listed(function: str) -> list[int]:
        values = [value for name, value in attributes(sections[f".nv.info.{function}"]) if name == attribute]
        assert len(values) <= 1
        return [int(word, 16) for value in values for word in value.split()]

    expected = [
        value + (start if attribute.endswith("OFFSETS") else 0)
        for name, (start, _) in routines(whole, KERNEL).items()
        if name.startswith(f"${KERNEL}$")
        for value in listed(name.removeprefix(f"${KERNEL}$"))
    ]
    assert expected and listed(KERNEL) == expected


@pytest.mark.parametrize(
    ("build", "kernel"),
    [("callees", KERNEL), ("callees_linked", "calls_nothing"), ("callees_linked", "calls_by_pointer")],
)
def test_a_kernel_with_no_direct_call_to_another_section_is_unchanged(shop: Workshop, build: str, kernel: str) -> None:
    assert shop.apply("whole", shop.original(build), kernel).read_bytes() == shop.original(build).read_bytes()


def test_a_callee_with_an_unknown_instruction_is_called_where_it_is(shop: Workshop) -> None:
    original = shop.original("callees_linked")
    row = re.search(r"\] \.text\.jumps\s+\S+\s+\w+ (\w+)", output_of("readelf", "-SW", original))
    assert row
    offset, image = int(row[1], 16), original.read_bytes()
    damaged = shop.scratch / "damaged.cubin"
    damaged.write_bytes(image[:offset] + b"\xff" * 16 + image[offset + 16 :])
    whole = shop.apply("whole", damaged, KERNEL)
    # nvdisasm cannot read the instruction either, so it is mended.
    whole.write_bytes(whole.read_bytes().replace(b"\xff" * 16 + image[offset + 16 :][:32], image[offset:][:48]))
    assert absolute_calls(whole, KERNEL) == ["`(jumps)", "`(vprintf)"]


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("tier", ["auto", "spill"])
def test_the_twin_of_a_whole_kernel_is_sound(shop: Workshop, build_dir: Path, build: str, tier: str) -> None:
    whole = shop.apply("whole", shop.original(build), KERNEL)
    twin_workshop.assert_sound(twin_workshop.Workshop(build_dir, shop.scratch).twins({whole: [KERNEL]}, tier, True))


def obstacle(shop: Workshop, cubin: Path, kernel: str) -> str:
    return subprocess.run([shop.tool, "copyable", cubin, kernel], capture_output=True).stderr.decode()


@pytest.mark.parametrize("build", BUILDS)
def test_a_kernel_that_can_come_by_a_copys_function_pointer_is_refused(shop: Workshop, build: str) -> None:
    def twin(kernel: str, *edits: str) -> Path:
        return shop.apply("edit", shop.apply("whole", shop.original(build), kernel), kernel, *edits)

    assert re.search("address of (increments|triples)", obstacle(shop, twin("stores_pointer", BIND), "stores_pointer"))
    assert "takes the address" in obstacle(shop, twin("calls_by_pointer"), "calls_by_pointer")
    assert obstacle(shop, twin("calls_by_pointer", BIND), "calls_by_pointer") == ""
    assert obstacle(shop, twin(KERNEL), KERNEL) == ""


def test_whole_program_function_pointers_are_numbers_that_any_copy_shares(shop: Workshop) -> None:
    assert obstacle(shop, shop.original("callees"), "stores_pointer") == ""
    assert absolute_calls(shop.original("callees"), "calls_by_pointer") == []


def test_a_launch_from_the_device_is_refused(shop: Workshop, build_dir: Path) -> None:
    cubins = twin_workshop.extract_cubins(build_dir / "tests/gpu/linked_launch", shop.scratch)
    cubin = max(cubins, key=lambda path: path.stat().st_size)
    assert "can launch child from the device" in obstacle(shop, cubin, "parent")
    assert obstacle(shop, cubin, "child") == ""


def test_a_texture_reference_is_refused(shop: Workshop) -> None:
    assert "reference picture" in obstacle(shop, shop.original("texture"), "uses_reference")
    assert obstacle(shop, shop.original("texture"), "plain") == ""
