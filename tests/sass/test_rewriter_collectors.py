"""Holds twins with any mix of collectors against nvdisasm, and damages some, to show that the checks would notice."""

import re

import pytest
from twin_damage import (
    ALWAYS,
    CONDITION,
    GUARD,
    NEVER,
    NO_SCOREBOARD,
    SECOND_SOURCE,
    SPECIAL_REGISTER,
    STALL,
    VALUE,
    WRITE_SCOREBOARD,
    assert_hazard,
    changed,
    damage,
    damage_each,
    emitted,
    sound_twin,
)
from twin_effects import check_effects
from twin_listing import WORD_BYTES, Cubin
from twin_request import Request
from twin_workshop import Workshop, assert_sound, extract_cubins

STREAMS = "accesses,instructions,values,warps,positions"
BLOCKS = range(40, 111)  # In the model's grid, their coordinates all differ.
BOTH_TIERS = pytest.mark.parametrize("tier", ["spare", "spill"])


@pytest.fixture(scope="module")
def shop(build_dir, tmp_path_factory):
    return Workshop(build_dir, tmp_path_factory.mktemp("twins"))


@BOTH_TIERS
def test_the_hard_kernels_are_sound_under_every_collector(shop, tier):
    assert_sound(shop.twins({shop.hard_kernels: []}, tier, Request(f"{STREAMS},memory", guards=True)))


@pytest.mark.parametrize("tier", ["uniform", "spare", "spill"])
def test_other_thread_blocks_count_in_the_stripe_that_is_not_read(shop, tier):
    chosen = {shop.hard_kernels: ["every_predicate", "diverged_barrier"]}
    assert_sound(shop.twins(chosen, tier, Request("memory", blocks=BLOCKS, guards=True)))


@BOTH_TIERS
def test_only_the_selected_instructions_are_reported(shop, tier):
    """The range cuts basic blocks, and an alloca between its two steps."""
    chosen = {shop.hard_kernels: ["diverged_barrier", "grows_its_stack", "matrix"]}
    assert_sound(shop.twins(chosen, tier, Request(STREAMS, instructions=range(10, 27), blocks=BLOCKS)))


@pytest.mark.parametrize(
    "asked, routines",
    [
        (Request("instructions", timestamps=True), {"record", "note_start"}),
        (Request("positions"), {"note_position"}),
        (Request("warps"), {"record", "note_start", "count_thread"}),
    ],
    ids=["instructions", "positions", "warps"],
)
def test_a_collector_alone_links_only_the_routines_that_it_calls(shop, asked, routines):
    twin = sound_twin(shop, "diverged_barrier", "auto", asked)
    assert sorted(routine.name for routine in twin.routines.values()) == sorted(routines)


@BOTH_TIERS
def test_values_reads_the_uniforms_that_the_recorder_has_borrowed(shop, build_dir, tmp_path, tier):
    [cubin] = (path for path in extract_cubins(build_dir / "tests/gpu/crowded", tmp_path) if Cubin(path).code_sizes())
    code = shop.disassembler.read(Cubin(cubin).words("every_uniform"))
    first = next(index for index, each in enumerate(code) if "UR4" in each.writes)
    asked = Request("values", instructions=range(first, first + 20))
    [report] = shop.twins({cubin: ["every_uniform"]}, tier, asked)
    assert "UR4" in report["twin"].probe_writes
    assert_sound([report])


@pytest.fixture(scope="module")
def self_guarded(shop, tmp_path_factory):
    """The hard kernels, with each comparison of `every_predicate` guarded by its own result, or by its negation."""
    image = shop.hard_kernels.read_bytes()
    for each in shop.disassembler.read(Cubin(shop.hard_kernels).words("every_predicate")):
        if found := re.match(r"ISETP\S* P(\d)", each.text):
            number = int(found[1])
            word = changed(each.word, GUARD, lambda _, number=number: number | number % 2 << 3)
            image = image.replace(each.word.to_bytes(WORD_BYTES, "little"), word.to_bytes(WORD_BYTES, "little"))
    path = tmp_path_factory.mktemp("guards") / "self_guarded.cubin"
    path.write_bytes(image)
    return path


@BOTH_TIERS
def test_a_result_has_the_lanes_of_the_guard_that_it_overwrote(shop, self_guarded, tier):
    [report] = shop.twins({self_guarded: ["every_predicate"]}, tier, Request("values", instructions=range(32)))
    assert {each.guard[0] for each in report["twin"].original[:32] if each.overwrites_guard} == {"!", "P"}
    assert_sound([report])
    twin = report["twin"]
    with pytest.raises(AssertionError, match=r"wrong things about @.*disabled"):
        check_effects(damage(shop, twin, emitted(twin, "SEL"), CONDITION, lambda predicate: predicate ^ 8))


@pytest.fixture(scope="module")
def streaming(shop):
    return sound_twin(shop, "chases_pointers", "spare", Request(STREAMS, blocks=BLOCKS))


def after_moved(twin, pattern):
    places = {index for each in twin.stretches for index in range(each.moved.stop, each.whole.stop)}
    return [index for index in emitted(twin, pattern) if index in places]


WRONG_REPORTS = [
    (r"MOV R\d+, R\d+$", SECOND_SOURCE, lambda number: number ^ 1, r"wrong things.*values"),
    (r"MOV R\d+, 0x80\w$", VALUE, lambda fields: fields - 0x800, r"wrong things.*destination"),
    (r"MOV R\d+, 0x47800\w\w$", VALUE, lambda site: site + (1 << 26), r"wrong things.*values\(\d+\.2"),
    (r"MOV R\d+, 0x5800\w\w$", VALUE, lambda site: site + 1, r"wrong things.*blocks\(1\."),
    (r"IADD3 R\d+, P0, R\d+, 0x", VALUE, lambda amount: amount + 1, r"wrong things.*count_thread"),
    (r"IADD3\.X", GUARD, lambda _: NEVER, r"wrong things.*count_thread"),
    (r"@!P1 STL", GUARD, lambda _: ALWAYS, r"wrong things.*warps\(0\.1"),
    (r"@!P\d IADD3", GUARD, lambda _: NEVER, "wrong stripe"),
    (r"S2R R\d+, SR_CTAID.Z", SPECIAL_REGISTER, lambda special: special - 1, "wrong stripe"),
]


@pytest.fixture(scope="module")
def wrong_reports(shop, streaming):
    return damage_each(shop, streaming, WRONG_REPORTS)


@pytest.mark.parametrize("fault", WRONG_REPORTS, ids=lambda fault: fault[0])
def test_a_wrong_report_is_noticed(wrong_reports, fault):
    with pytest.raises(AssertionError, match=fault[-1]):
        check_effects(wrong_reports[fault])


def test_a_drop_that_is_not_carried_past_the_instruction_is_noticed(shop, streaming):
    loads = [index for index in emitted(streaming, "LDL R") if streaming.code[index + 1].mnemonic == "STL"]
    with pytest.raises(AssertionError, match="misses an earlier drop"):
        check_effects(damage(shop, streaming, loads, GUARD, lambda _: NEVER))


def test_predicates_left_unrestored_after_an_instruction_are_noticed(shop, streaming):
    with pytest.raises(AssertionError, match=r"changes the kernel's \['P"):
        check_effects(damage(shop, streaming, after_moved(streaming, "R2P"), GUARD, lambda _: NEVER))


def test_reading_a_result_that_is_still_loading_is_a_hazard(shop, streaming):
    loads = [
        place for old, place in zip(streaming.original, streaming.places, strict=True) if old.mnemonic in ("LD", "LDG")
    ]
    twin = damage(shop, streaming, loads, WRITE_SCOREBOARD, lambda _: NO_SCOREBOARD)
    assert_hazard(twin, r"MOV .* still being written by LD.*")


def test_reading_a_result_that_is_still_being_computed_is_a_hazard(shop, streaming):
    twin = damage(shop, streaming, after_moved(streaming, "NOP"), STALL, lambda _: 1)
    assert_hazard(twin, r"P2R .* still being computed by ISETP.*")


def test_a_probe_on_a_misaligned_stack_is_noticed(shop):
    twin = sound_twin(shop, "grows_its_stack", "spare", Request("values"))
    with pytest.raises(AssertionError, match="is misaligned"):
        check_effects(damage(shop, twin, emitted(twin, r"LOP3\.LUT R1,"), GUARD, lambda _: NEVER))
