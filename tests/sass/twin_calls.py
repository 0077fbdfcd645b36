"""The calls that a twin should make to its linked routines at each place, and those that it does make."""

from typing import NamedTuple

from twin_accesses import SPACE_SHIFT, expected_inputs, family_of, stored_input
from twin_values import expected_destinations, expected_sources, read_value

# From probe_abi.h and records.h.
SPACE_OF_STREAM, STREAM_SHIFT, PART_SHIFT, NOWHERE = 3, 21, 26, 0xFFFFFFFF
STREAMS = {2: "blocks", 3: "values", 4: "warps"}
WARP_START, WARP_EXIT, WARP_GONE = range(3)


class Call(NamedTuple):
    """`to` is a stream of the recorder's, or another routine. An access has all of its input for a value."""

    to: str
    index: int
    value: object = 0
    enabled: bool = True
    part: int = 0

    def __repr__(self):
        value = self.value if self.to == "values" else f"{self.value}, enabled={self.enabled}"
        return f"{self.to}({self.index}.{self.part}: {value})"


def read_call(routine, lane, start):
    """From the probe_input at `start`."""
    stored = value, site, enabled, _ = stored_input(lane, start, routine == "record")
    if routine != "record":
        return Call(routine, site, value, bool(enabled))
    index = site % (1 << SPACE_SHIFT)
    if site >> SPACE_SHIFT & 3 != SPACE_OF_STREAM:
        return Call("accesses", index, stored)
    stream = STREAMS[site % (1 << PART_SHIFT) >> STREAM_SHIFT]
    if stream == "values":
        return Call(stream, index, read_value(value, bool(enabled)), part=site >> PART_SHIFT)
    return Call(stream, index, value, bool(enabled), site >> PART_SHIFT)


def comparable(calls):
    """The streams may come in any order, and so may an instruction's registers, but for the guard."""
    values = [call for call in calls if call.to == "values"]
    values.sort(key=lambda call: (call.value.role != "guard", call.value.register))
    parts = [call.part for call in calls if call.to == "values"]
    others = sorted((call for call in calls if call.to != "values"), key=lambda call: call.to)
    guard_parts = [call.part for call in values if call.value.role == "guard"]
    return others, [(call.index, call.value) for call in values], parts, guard_parts


def leaves(lane, instruction):
    return bool(
        instruction.mnemonic == "EXIT" and lane.passes(instruction) and all(map(lane.get, instruction.operands))
    )


class Expectations:
    """Each method gives the calls at one kind of place. They are asked in the order that the lane gets there."""

    def __init__(self, twin, lane):
        self.twin, self.lane, self.request = twin, lane, twin.request
        self.instructions = self.instructions_led = self.next_part = 0

    def at_entry(self):
        collects = self.request.collects
        if self.request.timestamps or collects("warps"):
            yield Call("note_start", 0)
        if collects("warps"):
            yield Call("warps", 0, part=WARP_START)

    def at_block(self, block):
        request, first = self.request, block[0]
        basic_first = max(start for start in self.twin.basic_starts if start <= first)
        if request.collects("positions") and (first == basic_first or self._crosses_scope(first)):
            yield Call("note_position", basic_first if request.selects(first) else NOWHERE)
        if not request.selects(first):
            return
        self.instructions += len(block)
        self.instructions_led += len(block) * (self.lane.number == 0)
        if request.collects("instructions"):
            yield Call("blocks", first)

    def _crosses_scope(self, first):
        """A collective region counts as lying where it starts."""
        previous = max(block[0] for block in self.twin.blocks if block[0] < first)
        return self.request.selects(first) != self.request.selects(previous)

    def at_exit(self, instruction):
        is_leaving = leaves(self.lane, instruction)
        if self.request.collects("positions"):
            yield Call("note_position", NOWHERE, 0, is_leaving)
        if self.request.collects("warps"):
            yield Call("count_thread", 0, self.instructions, is_leaving)
            yield Call("warps", 0, self.instructions_led, is_leaving and self.instructions_led > 0, WARP_EXIT)
            yield Call("warps", 0, 0, is_leaving, WARP_GONE)

    def before(self, index):
        own, request = self.twin.original[index], self.request
        if own.mnemonic == "EXIT":
            yield from self.at_exit(own)
        if request.selects(index) and request.collects("values"):
            self.next_part = 0
            yield from self._values(index, expected_sources(self.lane, own))
        if request.selects(index) and request.collects("accesses") and family_of(own):
            yield from (Call("accesses", index, each) for each in expected_inputs(self.lane, index, own))

    def after(self, index, passed):
        if self.request.selects(index) and self.request.collects("values"):
            yield from self._values(index, expected_destinations(self.lane, self.twin.original[index], passed))

    def _values(self, index, values):
        for value in values:
            yield Call("values", index, value, part=self.next_part)
            self.next_part += 1
