"""The linker copies a probe faithfully, and refuses one that breaks the rules of probe_abi.h."""

import re
from ctypes import c_int32

import pytest
from twin_lane import address_terms
from twin_layout import PACING_BITS, without_padding
from twin_listing import REGISTER, Cubin
from twin_workshop import Workshop, assert_sound, extract_cubins

PROBES = "tests/sass/test_rewriter_probes.cubin"
FIRST_PARAMETER, INPUT_RETURN_PC = 0x210, 8


@pytest.fixture(scope="module")
def shop(build_dir, tmp_path_factory):
    return Workshop(build_dir, tmp_path_factory.mktemp("twins"))


def link(shop, name):
    return shop.run_tool(shop.hard_kernels, "auto", f"{shop.build_dir / PROBES}:{name}")


def test_a_probe_that_keeps_the_rules_makes_sound_twins(build_dir, tmp_path):
    """Unlike the built-in one, it has no frame, and ends with a store that the compiler gave no scoreboard."""
    shop = Workshop(build_dir, tmp_path, probe=f"{PROBES}:keeps_the_rules")
    assert_sound([shop.hard_twin("chases_pointers", tier, traces=True) for tier in ("spare", "spill")])


def test_a_probe_borrows_uniform_predicates_from_a_kernel_that_uses_them_all(build_dir, tmp_path):
    shop = Workshop(build_dir, tmp_path, probe=f"{PROBES}:uses_a_uniform_predicate")
    cubins = dict.fromkeys(extract_cubins(build_dir / "tests/gpu/crowded", tmp_path), ("every_uniform",))
    for tier in "spare", "spill":
        [report] = shop.twins(cubins, tier, traces=True)
        assert "UP0" in report["twin"].probe_writes
        assert_sound([report])


@pytest.mark.parametrize(
    "name, culprit",
    [
        ("parts_the_lanes", "BSSY"),
        ("waits_for_the_block", "BAR"),
        ("sleeps", "NANOSLEEP"),
        ("traps", "BPT"),
        ("calls_a_function", "CALL"),
        ("prints", r"\w+"),
        ("uses_a_variable", "U?LDC"),
        ("uses_a_constant", "U?LDC"),
        ("indexes_its_frame", r"\w+"),
        ("loads_16_local_bytes", "LDL"),
        ("lets_some_lanes_leave", "EXIT"),
        ("uses_shared_memory", r"\w+"),
        ("writes_past_its_input", "STL"),
    ],
)
def test_a_probe_that_breaks_a_rule_is_refused_with_the_instruction_at_fault(shop, name, culprit):
    result = link(shop, name)
    assert (result.returncode, result.stdout) == (1, "")
    assert re.match(rf"the probe's {culprit} at 0x", result.stderr), result.stderr


def test_a_probe_that_is_not_there_is_named(shop):
    result = link(shop, "missing")
    assert result.returncode == 1 and "missing" in result.stderr


def local_offset(instruction):
    terms = address_terms(next(operand for operand in instruction.operands if "[" in operand))
    return "R1" in terms, int(terms[-1], 16) if "0x" in terms[-1] else 0


def compiled_frame_offset(compiled):
    """The frame ends at the kernel's stack pointer, so it starts as far below as the probe would have moved its own."""
    moves = (each for each in compiled if "R1" in each.reads & each.writes)
    return sum(c_int32(int(re.search(r"-?0x\w+", move.text)[0], 16)).value for move in moves)


def with_moved_places(old, new, input_offset, frame_offset, argument_offset):
    """Both texts, without the address in which they should differ, once that is found right."""
    if old.mnemonic in ("LDL", "STL"):
        in_frame, offset = local_offset(old)
        assert local_offset(new) == (True, offset + (frame_offset if in_frame else input_offset)), new
    elif (found := re.search(r"c\[0x0\]\[(0x\w+)\]", old.text)) and int(found[1], 16) >= FIRST_PARAMETER:
        assert f"c[0x0][{int(found[1], 16) - FIRST_PARAMETER + argument_offset:#x}]" in new.text
    else:
        return old.text, new.text
    return (re.sub(r"\[.*\]", "", each.text) for each in (old, new))


@pytest.mark.parametrize("tier", ["spare", "spill"])
def test_the_linked_probe_is_the_compiled_one_with_its_registers_moved(shop, tier):
    twin = shop.hard_twin("chases_pointers", tier, traces=True)["twin"]
    compiled = without_padding(shop.disassembler.read(Cubin(shop.access_probe).words("record")))
    input_offset = local_offset(twin.code[twin.probe[-2]])[1] - INPUT_RETURN_PC
    frame_offset = compiled_frame_offset(compiled)
    assert frame_offset > input_offset + INPUT_RETURN_PC
    shifts = set()
    for index, old in zip(twin.probe, compiled, strict=False):
        new = twin.code[index]
        assert (new.waits, new.word & PACING_BITS) == (old.waits, old.word & PACING_BITS), new
        if "R1" in old.writes:
            assert new.mnemonic == "NOP"
        elif old.mnemonic == "EXIT":
            assert (new.mnemonic, new.guard, twin.target(index)) == ("BRA", old.guard, twin.probe[len(compiled)])
        else:
            before, after = with_moved_places(old, new, input_offset, frame_offset, twin.before.parameters_end)
            assert (REGISTER.sub(r"\1\2\4", before), old.jump) == (REGISTER.sub(r"\1\2\4", after), new.jump)
            assert new.write_scoreboard == old.write_scoreboard and old.read_scoreboard in (0, new.read_scoreboard)
            pairs = zip(REGISTER.findall(before), REGISTER.findall(after), strict=True)
            shifts |= {(file, int(moved) - int(number)) for (_, file, number, _), (_, _, moved, _) in pairs}
    assert len(shifts) == len(dict(shifts)), "each file of registers moves as one"
