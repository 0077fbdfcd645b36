"""Checks what a twin's probes do, by running each stretch: what they count, what they report, and what they keep."""

import re
from collections import Counter
from itertools import product

from twin_calls import WARP_EXIT, Expectations, comparable, leaves, read_call
from twin_lane import (
    STACK_TOP,
    STRIPE_ADDRESS,
    STRIPE_BYTES,
    TALLY_DEPTH_OFFSET,
    UNREAD_STRIPE_ADDRESS,
    WORD,
    Lane,
    base_and_offset,
)
from twin_listing import WORD_BYTES
from twin_roles import roles_of

HIDDEN_REGISTERS = 2
SLOT_ARGUMENT_ALIGNMENT = 8
UNKNOWN_STACK, DEFAULT_STACK_LIMIT = 0xFFFFFFFF, 1024
CODE_ADDRESS = 0x7F35_0000_0000
FRAME_BYTES = 0x48  # What the model takes the kernel's own frame to be: aligned to 8 bytes, and no more.

# From slot.h and probe_abi.h.
FIRST_COUNTER, COUNTER_BYTES, ABSENT_LANES = 32, 16, 8
INPUT_RETURN_PC, INPUT_HAS_DROPPED = 8, 64
TALLY_BYTES = 16


def argument_offset(twin):
    return -(-twin.before.parameters_end // SLOT_ARGUMENT_ALIGNMENT) * SLOT_ARGUMENT_ALIGNMENT


def added_stack_bytes(twin):
    """A kernel that cannot state its stack gets the context's limit, and so does its twin."""
    if twin.before.stack_bytes == twin.after.stack_bytes == UNKNOWN_STACK:
        return DEFAULT_STACK_LIMIT
    return twin.after.stack_bytes - twin.before.stack_bytes


def kernel_registers(twin):
    """All that it names, and all that a callee elsewhere may use, but for the stack pointer."""
    calls_out = any(instruction.leaves_the_kernel for instruction in twin.original)
    declared = {f"R{number}" for number in range(twin.before.registers - HIDDEN_REGISTERS) if calls_out}
    return sorted(declared.union(*(instruction.touches for instruction in twin.original)) - {"R1"})


def scratch_bytes(twin):
    """How far below the stack pointer probes may reach."""
    return added_stack_bytes(twin) - TALLY_BYTES * twin.request.collects("warps")


def may_misalign_stack(instruction):
    """alloca takes a number of bytes from the stack pointer, and a later instruction rounds that down."""
    return "R1" in instruction.reads and len(instruction.reads) > 1


class Walk:
    """One lane's way through every block in turn. Lane 0 leads each warp that it is in, and lane 31 none."""

    def __init__(self, twin, lane_number, thread_block=None):
        self.twin, self.lane = twin, Lane(lane_number, argument_offset(twin), twin.before.target)
        self.kept = kernel_registers(twin)
        self.changing = [name for name in self.kept if "P" in name]
        self.stretches = {stretch.site: stretch for stretch in twin.stretches}
        self.last_moved = {each.site + len(each.moved) - 1: each for each in twin.stretches}
        self.expect, self.counts, self.calls = Expectations(twin, self.lane), Counter(), []
        self.stripe, self.has_dropped = STRIPE_ADDRESS, {}
        self.lane.scramble(self.kept)
        if thread_block is not None:
            self.lane.enter_block(thread_block, twin.request.blocks)
            self.stripe = STRIPE_ADDRESS if thread_block in twin.request.blocks else UNREAD_STRIPE_ADDRESS
        tally_depth = FRAME_BYTES + added_stack_bytes(twin)
        self.lane.constants[argument_offset(twin) + TALLY_DEPTH_OFFSET] = tally_depth
        self.tally = range(STACK_TOP - tally_depth, STACK_TOP - FRAME_BYTES - scratch_bytes(twin))

    def run(self, role=None):
        self.role, numbers = role, {block: number for number, block in enumerate(self.twin.blocks)}
        blocks = [(numbers[block], block) for block in (role.way(numbers) if role else numbers)]
        exits = [(number, block) for number, block in blocks[1:] if self.twin.original[block[-1]].mnemonic == "EXIT"]
        for number, block in blocks + exits[-1:]:
            self.visit(number, block)
            if number == 0 and self.tally:
                self.bring_tally_near_a_carry()

    def bring_tally_near_a_carry(self):
        expect = self.expect
        for place, field in [(0, "instructions"), (8, "instructions_led")][: 2 - bool(self.lane.number)]:
            self.lane.local[self.tally[place]] += WORD - getattr(expect, field)
            setattr(expect, field, WORD)

    def visit(self, number, block):
        twin, lane = self.twin, self.lane
        absent = lane.random.sample(range(1, 31), number % 31)
        lane.active = WORD - sum(1 << each for each in absent)
        if lane.number == 0 and (number == 0 or twin.request.selects(block[0])):
            counter = self.stripe + FIRST_COUNTER + number * COUNTER_BYTES
            self.counts.update({counter: 1, counter + ABSENT_LANES: len(absent)})
        if block[0] in twin.collective_insides:
            self.run_after(block[-1], self.expect.at_block(block))
            return
        for index in block:
            if self.role and index not in self.role.earlier:
                self.kept = self.role.touches
            self.run_before(index, block)
            if leaves(lane, twin.original[index]):
                self.check_counts()
            passed = self.execute(twin.original[index])
            if passed and twin.original[index].gives_own_address and index in self.stretches:
                self.correct_address(index)
            self.run_after(index, self.expect.after(index, passed))
        if twin.original[block[-1]].leaves_the_kernel:
            lane.scramble(sorted(lane.registers.keys() - {"R1"}))

    def correct_address(self, index):
        """An LEPC must give the place that it was moved from. For the leader, 4 GiB end between the two places."""
        twin, lane, [result] = self.twin, self.lane, self.twin.original[index].operands
        start = CODE_ADDRESS - (len(twin.before.words) * WORD_BYTES if lane.number == 0 else 0)
        lane.set_pair(result, start + twin.places[index] * WORD_BYTES)
        for place in twin.corrections(self.stretches[index]):
            lane.step(twin.code[place])
        assert lane.get_pair(result) == start + index * WORD_BYTES, f"{twin.original[index]} gives another address"

    def check_counts(self):
        """Other probes' counters follow the blocks'."""
        added, end = self.lane.added, self.stripe + FIRST_COUNTER + len(self.twin.blocks) * COUNTER_BYTES
        assert all(0 <= address - self.stripe < STRIPE_BYTES for address in added), "it counts in the wrong stripe"
        has_others = self.twin.request.guards or self.twin.request.collects("memory")
        for address in sorted(each for each in {*added, *self.counts} if each < end or not has_others):
            number, field = divmod(address - self.stripe - FIRST_COUNTER, COUNTER_BYTES)
            assert added[address] == self.counts[address], (
                f"block {number} counts {added[address]} {'absent lanes' if field else 'warps'}, "
                f"not {self.counts[address]}"
            )

    def execute(self, own):
        """Gives the results of one of the kernel's instructions new values, and says whether its guard held."""
        lane, passed = self.lane, bool(self.lane.passes(own))
        if passed:
            lane.scramble(sorted(own.writes - {"R1"}))
            if own.overwrites_guard:
                lane.set(own.guard.lstrip("!"), own.guard[0] == "!")
        if passed and "R1" in own.writes:
            depth = 0 if self.twin.loads_stack_top(own) else lane.random.choice([FRAME_BYTES, FRAME_BYTES - 8])
            lane.set("R1", STACK_TOP - depth + 4 * may_misalign_stack(own))
            self.forget_scratch()
        return passed

    def forget_scratch(self):
        self.lane.local = {place: value for place, value in self.lane.local.items() if place in self.tally}

    def run_before(self, index, block):
        lane, own, stretch = self.lane, self.twin.original[index], self.stretches.get(index)
        if stretch and len(stretch.whole) > len(stretch.moved):
            lane.scramble(self.changing)
            self.forget_scratch()
        if own.guard and lane.number == 0 and (own.mnemonic == "EXIT" or own.overwrites_guard):
            lane.set(own.guard.lstrip("!"), own.guard[0] != "!")
        expected = [
            *(self.expect.at_entry() if index == 0 else ()),
            *(self.expect.at_block(block) if index == block[0] else ()),
            *self.expect.before(index),
        ]
        self.run_probes(range(stretch.whole.start, stretch.moved.start) if stretch else [], index == 0)
        self.check_calls(index, expected)

    def run_after(self, index, expected):
        if stretch := self.last_moved.get(index):
            self.run_probes(self.twin.probes_after(stretch))
        self.check_calls(index, list(expected))

    def check_calls(self, index, expected):
        calls, self.calls = self.calls, []
        assert calls == expected or comparable(calls) == comparable(expected), (
            f"the probe is told the wrong things about {self.twin.original[index]}: {calls}, not {expected}"
        )

    def run_probes(self, places, is_entry=False):
        """At the entry, the stack pointer and the predicates hold nothing yet. A misaligned one may be rounded down."""
        if not places:
            return
        twin, lane = self.twin, self.lane
        before = {name: lane.get(name) for name in [*self.kept, "R1"]}
        resume = 0
        for index in places:
            instruction = twin.code[index]
            if index < resume:
                continue
            if instruction.mnemonic == "CALL":
                self.call_probe(index)
            elif instruction.mnemonic == "BRA":
                resume = twin.target(index) if lane.passes(instruction) else 0
            else:
                lane.step(instruction)
        before["R1"] &= lane.get("R1") | -8
        lost = [name for name, value in before.items() if lane.get(name) != value]
        lost = [name for name in lost if not (is_entry and (name == "R1" or name[0] == "P"))]
        assert not lost, f"the probe from {twin.describe(places[0])} changes the kernel's {lost}"
        stack = range(lane.get("R1") - scratch_bytes(twin), lane.get("R1"))
        assert all(place in stack or place in self.tally for place in lane.local), (
            f"{twin.describe(places[0])} stores outside the added stack"
        )

    def call_probe(self, index):
        """A routine is taken to spoil whatever it writes. Its last two instructions fetch the way back."""
        twin, lane, routine = self.twin, self.lane, self.twin.callee(index)
        fetch, back = (twin.code[place] for place in routine.places[-2:])
        start = lane.address(fetch, fetch.operands[1]) - INPUT_RETURN_PC
        call = read_call(routine.name, lane, start)
        self.calls.append(call)
        has_dropped = self.drop_by_chance(call, lane.local.get(start + INPUT_HAS_DROPPED))
        lane.scramble(sorted(routine.writes))
        for store in routine.stores:
            lane.step(store)
        if routine.name == "record":
            lane.local[start + INPUT_HAS_DROPPED] = has_dropped
        lane.step(fetch)
        return_pc = lane.get_pair(back.operands[0]) + twin.target(routine.places[-1]) * WORD_BYTES
        assert return_pc == (index + 1) * WORD_BYTES, f"{twin.describe(index)} is returned from to {return_pc:#x}"

    def drop_by_chance(self, call, told):
        """A later part must be told whether the one before it was dropped. A warp's exit starts afresh."""
        starts_exit = (call.to, call.part) == ("warps", WARP_EXIT)
        expected = self.has_dropped[call.to] if call.part and not starts_exit else 0
        moves_stack = call.to == "values" and "R1" in self.twin.original[call.index].writes
        assert not call.part or told == expected or (moves_stack and told == 0), f"{call} misses an earlier drop"
        self.has_dropped[call.to] = (told if call.part else 0) or int(self.lane.random.random() < 0.3)
        return self.has_dropped[call.to]


def check_effects(twin):
    """Under --blocks, the leader runs in the last selected thread block and in the one at each side of them."""
    blocks = twin.request.blocks
    walks = [(0, blocks[-1]), (31, blocks[0]), (0, blocks.start - 1), (0, blocks.stop)] if blocks else [(0,), (31,)]
    for walk, role in product(walks, roles_of(twin) or [None]):
        Walk(twin, *walk).run(role)


def check_resources(twin):
    """What appended code names is declared, and is there whatever the kernel has done to its registers meanwhile."""
    appended = {instruction for index, instruction in enumerate(twin.code) if twin.is_appended(index)}
    written = frozenset().union(*(instruction.writes for instruction in appended))
    read = frozenset().union(*(instruction.reads for instruction in appended)).difference(kernel_registers(twin))
    highest = max(int(name[1:]) for name in written | read if name[0] == "R")
    roles = roles_of(twin)
    assert roles or highest + HIDDEN_REGISTERS < twin.after.registers <= 255, f"R{highest} is not declared"
    assert twin.after.registers == twin.before.registers if roles else twin.after.registers >= twin.before.registers
    everywhere = set(range(len(twin.original)))
    for role in roles:
        check_within(twin, role.later, role.registers)
    check_within(twin, set().union(*(role.earlier for role in roles)) if roles else everywhere, twin.after.registers)
    for instruction in appended:
        check_addresses(twin, instruction)


def check_within(twin, places, registers):
    """The probes at these places of the original write only what a warp has there, and no wgmma is using."""
    probes = [index for each in twin.stretches if each.site in places for index in each.whole]
    written = twin.probe_writes.union(*(twin.code[index].writes for index in probes if twin.is_appended(index)))
    highest = max((int(name[1:]) for name in written if name[0] == "R"), default=0)
    assert highest + HIDDEN_REGISTERS < registers, f"R{highest} is not declared"
    for own in (twin.original[index] for index in places):
        if own.mnemonic.endswith("GMMA"):
            assert not written & background_registers(own), f"a probe takes a register that {own} is using"


def background_registers(instruction):
    """Those of a wgmma's result, and of its first matrix if that is in registers."""
    columns = int(re.search(r"\.64x(\d+)x", instruction.name)[1])
    counts = columns // (4 if instruction.modifiers[-1] == "F16" else 2), 4
    firsts = (re.fullmatch(r"R(\d+)", operand) for operand in instruction.operands[:2])
    return {
        f"R{int(first[1]) + step}"
        for first, count in zip(firsts, counts, strict=True)
        if first
        for step in range(count)
    }


def check_addresses(twin, instruction):
    if instruction.mnemonic in ("LDL", "STL"):
        base, offset = base_and_offset(next(operand for operand in instruction.operands if "[" in operand))
        size = 8 if "64" in instruction.modifiers else 4
        is_scratch = base == "R1" and -scratch_bytes(twin) <= offset <= -size
        may_be_tally = base != "R1" and twin.request.collects("warps")  # A walk sees where that is.
        assert is_scratch or may_be_tally, f"{instruction} is outside the added stack"
        assert offset % size == 0 and "128" not in instruction.modifiers, f"{instruction} is misaligned"
    elif found := re.search(r"c\[(\w+)\]\[(-?0x\w+)\]", instruction.text):
        offset = int(found[2], 16) & 0xFFFF
        is_added = argument_offset(twin) <= offset < twin.after.parameters_end
        assert found[1] == "0x0" and (is_added or offset < twin.before.target.parameters), (
            f"{instruction} reads the kernel's parameters"
        )
