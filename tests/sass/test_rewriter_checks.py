"""Damages sound twins, to show that the checks would notice each kind of fault."""

from dataclasses import replace
from functools import partial

import pytest
import twin_damage
from twin_damage import (
    BRANCH_DISTANCE,
    DESTINATION,
    GUARD,
    NEVER,
    NO_SCOREBOARD,
    OFFSET,
    READ_SCOREBOARD,
    REUSE,
    STALL,
    VALUE,
    WAITS,
    assert_hazard,
    damage_each,
    emitted,
    sound_twin,
)
from twin_effects import check_effects, check_resources
from twin_hazards import check_counted_scoreboards
from twin_layout import Twin, check_instructions, check_jumps
from twin_workshop import Workshop


@pytest.fixture(scope="module")
def shop(build_dir, tmp_path_factory):
    return Workshop(build_dir, tmp_path_factory.mktemp("twins"))


@pytest.fixture(scope="module")
def spilled(shop):
    return sound_twin(shop, "chases_pointers", "spill", True)


@pytest.fixture(scope="module")
def counted(shop):
    return sound_twin(shop, "chases_pointers", "spare", False)


@pytest.fixture(scope="module")
def damage(shop):
    return partial(twin_damage.damage, shop)


def test_a_spilled_address_that_is_stored_before_it_has_loaded_is_a_hazard(spilled, damage):
    """The wait falls to a move that has nothing to do with the address, so it is easily lost."""
    waits = [index + 2 for index in emitted(spilled, r"LDL R") if spilled.code[index + 1].name == "LDL"]
    twin = damage(spilled, waits, WAITS, lambda _: 0)
    assert_hazard(twin, r"STL\.64 .* meets R\d+, still being written by LDL R.*")


def test_a_register_that_is_reused_before_it_is_saved_is_a_hazard(spilled, damage):
    twin = damage(spilled, emitted(spilled, r"S2R .*SMID"), WAITS, lambda _: 0)
    assert_hazard(twin, r"S2R .* meets R\d+, still being read by STL.*")


def test_going_back_to_the_kernel_before_its_registers_are_restored_is_a_hazard(spilled, damage):
    moved = [stretch.moved.start - 1 for stretch in spilled.stretches]
    twin = damage(spilled, moved, WAITS, lambda _: 0)
    assert_hazard(twin, r"LDG.* meets R\d+, still being written by LDL.*")


def test_saving_a_register_that_the_kernel_is_loading_is_a_hazard(spilled, damage):
    twin = damage(spilled, emitted(spilled, "STL"), WAITS, lambda _: 0)
    assert_hazard(twin, r"STL.* meets R\d+, still being written by LDG.*")


def test_spilling_what_a_store_with_no_scoreboard_reads_is_a_hazard(shop, damage):
    twin = sound_twin(shop, "matrix", "spill", False)
    stores = [place for old, place in zip(twin.original, twin.places, strict=True) if old.mnemonic == "STG"]
    assert_hazard(damage(twin, stores, READ_SCOREBOARD, lambda _: NO_SCOREBOARD), r".* still being read by STG.*")


def test_a_probe_that_returns_with_a_store_in_flight_is_a_hazard(spilled, damage):
    twin = damage(spilled, spilled.probe[-2:-1], WAITS, lambda _: 0)
    assert_hazard(twin, r".* still being read by STG.*")


def test_a_counter_that_the_last_one_is_still_reading_is_a_hazard(counted, damage):
    twin = damage(counted, emitted(counted, "VOTE"), WAITS, lambda _: 0)
    assert_hazard(twin, r"VOTE.* still being read by .*REDG.*")


def test_a_wait_that_comes_before_its_scoreboard_is_set_is_a_hazard(counted, damage):
    assert_hazard(
        damage(counted, emitted(counted, "POPC"), STALL, lambda _: 1), r".*REDG.* still being written by POPC.*"
    )


def test_a_guard_that_is_not_ready_is_a_hazard(counted, damage):
    twin = damage(counted, emitted(counted, r"LOP3\.LUT P"), STALL, lambda _: 6)
    assert_hazard(twin, r"@!P\d REDG.* still being computed by LOP3.*")


def test_saving_a_matrix_result_too_soon_is_a_hazard(shop, damage):
    twin = sound_twin(shop, "matrix", "spill", False)
    quick = damage(twin, emitted(twin, "NOP|BRA"), STALL, lambda _: 1)
    assert_hazard(quick, r"STL.* still being computed by HMMA.*")


def test_adding_to_a_counted_scoreboard_is_noticed(shop, damage):
    twin = sound_twin(shop, "async_copies", "spare", False)
    with pytest.raises(AssertionError, match="REDG"):
        check_counted_scoreboards(damage(twin, emitted(twin, r"\S+ REDG"), READ_SCOREBOARD, lambda _: 0))


WRONG_EFFECTS = [
    (r"\S+ REDG", GUARD, lambda _: NEVER, "counts 0"),
    (r"\S+ REDG", GUARD, lambda guard: guard ^ 8, "counts 0"),
    (r"\S+ REDG", OFFSET, lambda offset: offset + 16, "counts 0"),
    (r"LDL\.64", GUARD, lambda _: NEVER, "changes the kernel's"),
    (r"R2P", GUARD, lambda _: NEVER, r"changes the kernel's \['P0'"),
    (r"R2UR", DESTINATION, lambda number: number ^ 1, r"changes the kernel's \['UR4'"),
    (r"MOV R6, 0x", VALUE, lambda pc: pc + 16, "is returned from"),
    (r"MOV R4, 0x", VALUE, lambda site: site + 1, "told the wrong things"),
    (r"LDL R3", OFFSET, lambda offset: offset + 4, "told the wrong things"),
    (r"LDC\.64", OFFSET, lambda offset: offset - 2, "misses the added parameter"),
]


@pytest.fixture(scope="module")
def wrong_effects(shop, spilled):
    return damage_each(shop, spilled, WRONG_EFFECTS)


@pytest.mark.parametrize("fault", WRONG_EFFECTS, ids=lambda fault: fault[0])
def test_a_wrong_effect_is_noticed(wrong_effects, fault):
    with pytest.raises(AssertionError, match=fault[-1]):
        check_effects(wrong_effects[fault])


def test_an_end_that_leads_to_the_wrong_place_is_noticed(counted, damage):
    with pytest.raises(AssertionError, match="is no end"):
        check_jumps(damage(counted, [counted.last_branch], BRANCH_DISTANCE, lambda words: words + 4))


def test_a_moved_branch_with_another_target_is_noticed(counted, damage):
    branches = [each.moved.start for each in counted.stretches if counted.original[each.site].mnemonic == "BRA"]
    with pytest.raises(AssertionError, match="has another target"):
        check_instructions(damage(counted, branches, BRANCH_DISTANCE, lambda words: words + 4))


def test_a_moved_instruction_that_lost_its_wait_is_noticed(counted, damage):
    with pytest.raises(AssertionError, match="lost a wait"):
        check_instructions(damage(counted, [each.moved.start for each in counted.stretches], WAITS, lambda _: 0))


def test_an_operand_kept_for_reuse_across_a_probe_is_noticed(shop, damage):
    twin = sound_twin(shop, "outer_products", "spare", True)
    probed = (each.site - 1 for each in twin.stretches[1:] if each.whole.start != each.moved.start)
    keeper = next(index for index in probed if twin.original[index].reuse)
    with pytest.raises(AssertionError, match="keeps an operand"):
        check_instructions(damage(twin, [twin.places[keeper]], REUSE, lambda _: twin.original[keeper].reuse))


@pytest.mark.parametrize("figure, complaint", [("registers", "is not declared"), ("stack_bytes", "outside the added")])
def test_too_little_declared_is_noticed(shop, spilled, figure, complaint):
    less = replace(spilled.after, **{figure: getattr(spilled.after, figure) // 2})
    with pytest.raises(AssertionError, match=complaint):
        check_resources(Twin(spilled.before, less, shop.disassembler))
