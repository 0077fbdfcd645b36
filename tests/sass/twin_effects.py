"""Checks what a twin's probes do, by running each trampoline: what they count, what they report, and what they keep."""

import re
from collections import Counter

from twin_accesses import expected_inputs, family_of, stored_input
from twin_lane import STACK_TOP, STRIPE_ADDRESS, WORD, Lane, address_terms
from twin_listing import WORD_BYTES

HIDDEN_REGISTERS = 2
SMALLEST_ALLOCATION = 24  # That setmaxnreg can ask for.
SLOT_ARGUMENT_ALIGNMENT = 8
FIRST_PARAMETER = 0x210
UNKNOWN_STACK, DEFAULT_STACK_LIMIT = 0xFFFFFFFF, 1024
FRAME_BYTES = 0x48  # What the model takes the kernel's own frame to be: aligned to 8 bytes, and no more.

# From slot.h and probe_abi.h.
FIRST_COUNTER, COUNTER_BYTES, ABSENT_LANES = 32, 16, 8
INPUT_RETURN_PC = 8


def argument_offset(twin):
    return -(-twin.before.parameters_end // SLOT_ARGUMENT_ALIGNMENT) * SLOT_ARGUMENT_ALIGNMENT


def added_stack_bytes(twin):
    """A kernel that cannot state its stack gets the context's limit, and so does its twin."""
    if twin.before.stack_bytes == twin.after.stack_bytes == UNKNOWN_STACK:
        return DEFAULT_STACK_LIMIT
    return twin.after.stack_bytes - twin.before.stack_bytes


def kernel_registers(twin):
    """All that it names or declares, but for the stack pointer."""
    declared = {f"R{number}" for number in range(twin.before.registers - HIDDEN_REGISTERS)}
    return sorted(declared.union(*(instruction.touches for instruction in twin.original)) - {"R1"})


def is_traceable(twin, index):
    return bool(family_of(twin.original[index])) and index not in twin.collective_insides


class Walk:
    """One lane's way through every block in turn. Lane 0 leads each warp that it is in, and lane 31 none."""

    def __init__(self, twin, lane_number):
        self.twin, self.lane = twin, Lane(lane_number, argument_offset(twin))
        self.kept = kernel_registers(twin)
        self.changing = [name for name in self.kept if "P" in name]
        self.trampolines = {trampoline.site: trampoline for trampoline in twin.trampolines}
        self.last_moved = {each.site + len(each.moved) - 1: each for each in twin.trampolines}
        self.probe_stores = [twin.code[index] for index in twin.probe if twin.code[index].mnemonic == "STL"]
        self.expected, self.inputs = Counter(), []
        self.lane.scramble(self.kept)

    def run(self):
        blocks = list(enumerate(self.twin.blocks))
        exits = [(number, block) for number, block in blocks[1:] if self.twin.original[block[-1]].mnemonic == "EXIT"]
        for number, block in blocks + exits[-1:]:
            self.visit(number, block)

    def visit(self, number, block):
        lane = self.lane
        absent = lane.random.sample(range(1, 31), number % 31)
        lane.active = WORD - sum(1 << each for each in absent)
        if lane.number == 0:
            counter = STRIPE_ADDRESS + FIRST_COUNTER + number * COUNTER_BYTES
            self.expected.update({counter: 1, counter + ABSENT_LANES: len(absent)})
        for index in block:
            if index in self.trampolines:
                self.take(self.trampolines[index])
            elif self.twin.probe:
                assert not is_traceable(self.twin, index), f"{self.twin.describe(index)} is not traced"
            if trampoline := self.last_moved.get(index):
                self.run_probes(range(trampoline.moved.stop, trampoline.whole.stop - 1))
        last = self.twin.original[block[-1]]
        if last.mnemonic == "EXIT" and lane.passes(last):
            assert +lane.added == +self.expected, self.describe_miscount()
        if last.leaves_the_kernel:
            lane.scramble(sorted(lane.registers.keys() - {"R1"}))

    def describe_miscount(self):
        added, expected = self.lane.added, self.expected
        address = min(address for address in {*added, *expected} if added[address] != expected[address])
        number, field = divmod(address - STRIPE_ADDRESS - FIRST_COUNTER, COUNTER_BYTES)
        return f"block {number} counts {added[address]} {'absent lanes' if field else 'warps'}, not {expected[address]}"

    def take(self, trampoline):
        twin, lane, site = self.twin, self.lane, trampoline.site
        own = twin.original[site]
        lane.scramble(self.changing)
        if own.mnemonic == "EXIT" and own.guard and lane.number == 0:
            lane.set(own.guard.lstrip("!"), own.guard[0] != "!")
        traced = twin.probe and is_traceable(twin, site)
        expected, self.inputs = expected_inputs(lane, site, own) if traced else [], []
        self.run_probes(range(trampoline.whole.start, trampoline.moved.start), is_entry=site == 0)
        assert self.inputs == expected, f"the probe is told the wrong things about {own}"
        if site == 0:
            lane.set("R1", STACK_TOP - FRAME_BYTES)

    def run_probes(self, places, is_entry=False):
        if not places:
            return
        twin, lane = self.twin, self.lane
        before = {name: lane.get(name) for name in self.kept} | {"R1": STACK_TOP if is_entry else lane.get("R1")}
        lane.local.clear()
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
        lost = [name for name, value in before.items() if lane.get(name) != value and not (is_entry and name == "R1")]
        assert not lost, f"the probe from {twin.describe(places[0])} changes the kernel's {lost}"
        stack = range(before["R1"] - added_stack_bytes(twin), before["R1"])
        assert all(place in stack for place in lane.local), f"{twin.describe(places[0])} stores outside the added stack"

    def call_probe(self, index):
        """The linked probe is taken to spoil whatever it writes. Its last two instructions fetch the way back."""
        twin, lane = self.twin, self.lane
        fetch, back = (twin.code[place] for place in twin.probe[-2:])
        start = lane.address(fetch, fetch.operands[1]) - INPUT_RETURN_PC
        self.inputs.append(stored_input(lane, start))
        lane.scramble(sorted(twin.probe_writes))
        for store in self.probe_stores:
            lane.step(store)
        lane.step(fetch)
        return_pc = lane.get_pair(back.operands[0]) + twin.target(twin.probe[-1]) * WORD_BYTES
        assert return_pc == (index + 1) * WORD_BYTES, f"{twin.describe(index)} is returned from to {return_pc:#x}"


def check_effects(twin):
    for lane_number in (0, 31):
        Walk(twin, lane_number).run()


def check_resources(twin):
    """What appended code names is declared, and is there whatever the kernel has done to its registers meanwhile."""
    appended = {instruction for index, instruction in enumerate(twin.code) if twin.is_appended(index)}
    highest = max(int(name[1:]) for instruction in appended for name in instruction.touches if name[0] == "R")
    assert highest + HIDDEN_REGISTERS < twin.after.registers <= 255, f"R{highest} is not declared"
    assert twin.after.registers >= twin.before.registers
    written = frozenset().union(*(instruction.writes for instruction in appended))
    for own in twin.original:
        if own.mnemonic == "USETMAXREG":
            assert twin.after.registers == twin.before.registers
            assert max(int(name[1:]) for name in written if name[0] == "R") + HIDDEN_REGISTERS < SMALLEST_ALLOCATION
        if own.mnemonic.endswith("GMMA"):
            assert not written & background_registers(own), f"a probe takes a register that {own} is using"
    for instruction in appended:
        check_addresses(twin, instruction)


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
        base, offset = address_terms(next(operand for operand in instruction.operands if "[" in operand))
        size = 8 if "64" in instruction.modifiers else 4
        added_bytes = added_stack_bytes(twin)
        assert base == "R1" and -added_bytes <= int(offset, 16) <= -size, f"{instruction} is outside the added stack"
        assert int(offset, 16) % size == 0 and "128" not in instruction.modifiers, f"{instruction} is misaligned"
    elif found := re.search(r"c\[(\w+)\]\[(-?0x\w+)\]", instruction.text):
        offset = int(found[2], 16) & 0xFFFF
        is_added = argument_offset(twin) <= offset < twin.after.parameters_end
        assert found[1] == "0x0" and (is_added or offset < FIRST_PARAMETER), (
            f"{instruction} reads the kernel's parameters"
        )
