"""Follows each instruction that is still at work along every path, and reports what meets it too early.

The compiler is trusted with its own code: where two of the kernel's instructions meet, or two of the compiled probe's,
it knows that the first is done. Every other meeting must be made safe by a scoreboard, or by stalls.
"""

import re

from twin_layout import EMITTED, KERNEL

STACK_POINTER = "R1"
ALWAYS_LATE = re.compile(r"LD|ST|ATOM|RED|S2R|S2UR|SHFL|MUFU|POPC|FLO|BREV|QSPC|MATCH|(I2F|F2I|F2F)\b")

# In cycles: the least that the compiler leaves between such instructions, as seen in its output for sm_90.
SCOREBOARD_SETS = 2
ORDINARY_RESULT = 5
UNIFORM_RESULT = 6
SLOW_RESULT = 13  # A predicate used as a guard, or R2UR.
TURING_LATE_USE = 8  # On sm_75, of any result by an instruction that finishes late.
DOUBLE_RESULT = 14  # The longest of any instruction but a matrix one.
MATRIX_RESULT = 33


class Hazards:
    def __init__(self, twin):
        self.twin, self.code, self.authors = twin, twin.code, twin.authors
        self.return_places = [index + 1 for index, each in enumerate(twin.original) if each.mnemonic == "CALL"]
        self.live = self._reachable()
        self.successors = {index: self._successors(index) for index in self.live}
        self.appended_touches = frozenset().union(
            *(self.code[index].touches for index in self.live if self.authors[index] != KERNEL)
        )

    def _reachable(self):
        twin = self.twin
        appended = range(twin.probe.start, twin.last_branch + 1)
        return [index for index in range(len(twin.original)) if index not in twin.collective_insides] + list(appended)

    def _successors(self, index):
        instruction, twin = self.code[index], self.twin
        following = [index + 1] if instruction.may_go_on else []
        if instruction.mnemonic == "BRA":
            following.append(twin.target(index))
        elif instruction.mnemonic == "CALL" and self.authors[index] == KERNEL and not instruction.leaves_the_kernel:
            callees = twin.subroutines if instruction.operands else [twin.target(index)]
            following = [*callees, *following[: bool(instruction.guard)]]
        elif instruction.mnemonic == "RET" and self.authors[index] == KERNEL:
            following += self.return_places
        following += twin.after.jump_tables.get(index, [])
        return [place for place in following if not len(twin.original) <= place < twin.probe.start]

    def _met(self, index, registers, is_write, producer):
        """Which of the registers that `producer` is writing, or else reading, the instruction must not use yet."""
        instruction = self.code[index]
        returns_from_probe = instruction.mnemonic == "RET" and self.authors[index] == EMITTED
        if self.twin.calls_probe(index):
            callee = self.twin.callee(index)
            met = registers & (callee.reads | callee.writes if is_write else callee.writes)
        elif returns_from_probe or (instruction.leaves_the_kernel and self.authors[producer] != KERNEL):
            met = registers
        else:
            met = registers & (instruction.touches if is_write else instruction.writes)
        if STACK_POINTER in met and not self._moves_stack(index) and not self._moves_stack(producer):
            return met - {STACK_POINTER}
        return met

    def _moves_stack(self, index):
        """Restoring R0 and R1 as a pair, and the kernel's own first load, give R1 the value that it has already."""
        instruction = self.code[index]
        if self.authors[index] == EMITTED:
            return STACK_POINTER in instruction.writes and instruction.mnemonic != "LDL"
        return STACK_POINTER in instruction.writes and not self.twin.loads_stack_top(instruction)

    def _compiler_knows(self, producer, index):
        return self.authors[producer] == self.authors[index] != EMITTED

    def _cover(self, producer, index, is_write):
        """The compiler gives an instruction no scoreboard where that of a later one, which ends after it, will do."""
        first, later = self.code[producer], self.code[index]
        if not self._compiler_knows(producer, index):
            return 0
        if is_write:
            return later.write_scoreboard if later.mnemonic == first.mnemonic else 0
        return later.write_scoreboard | later.read_scoreboard

    def _follow_late(self, producer, registers, is_write):
        first = self.code[producer]
        scoreboards = first.write_scoreboard | (0 if is_write else first.read_scoreboard)
        too_soon = 0 < first.stall < SCOREBOARD_SETS
        work, seen = [(index, scoreboards, registers, too_soon) for index in self.successors[producer]], set()
        while work:
            index, scoreboards, registers, too_soon = state = work.pop()
            if not registers or state in seen or (self.code[index].waits & scoreboards and not too_soon):
                continue
            seen.add(state)
            met = self._met(index, registers, is_write, producer)
            if met and not self._compiler_knows(producer, index):
                yield index, met, "written" if is_write else "read"
            elif not (self.twin.calls_probe(index) and scoreboards & self._probe_waits(index)):
                scoreboards |= self._cover(producer, index, is_write)
                work += [(place, scoreboards, registers - met, False) for place in self.successors[index]]

    def _probe_waits(self, call):
        """What the probe waits for whichever way it goes: the waits of its last two instructions."""
        fetch, back = self.twin.callee(call).places[-2:]
        return self.code[fetch].waits | self.code[back].waits

    def _latency(self, producer, register, consumer):
        first = self.code[producer]
        if self.authors[producer] == KERNEL:
            return MATRIX_RESULT if first.mnemonic.endswith("MMA") else DOUBLE_RESULT
        if first.mnemonic == "R2UR" or (consumer.guard or "").lstrip("!") == register:
            return SLOW_RESULT
        if self.twin.before.target.sm == 75 and ALWAYS_LATE.match(consumer.name):
            return TURING_LATE_USE
        return UNIFORM_RESULT if register.startswith("U") else ORDINARY_RESULT

    def _follow_timed(self, producer, registers):
        first = self.code[producer]
        longest = self._latency(producer, "", first) if self.authors[producer] == KERNEL else SLOW_RESULT
        work = [(index, first.stall, registers) for index in self.successors[producer]]
        while work:
            index, cycles, registers = work.pop()
            if cycles >= longest or not registers:
                continue
            instruction = self.code[index]
            early = {
                name for name in registers & instruction.reads if cycles < self._latency(producer, name, instruction)
            }
            if early and not self._compiler_knows(producer, index):
                yield index, early, "computed"
            cycles += max(instruction.stall, 1)
            work += [(place, cycles, registers - instruction.writes) for place in self.successors[index]]

    def _follow(self, producer):
        first = self.code[producer]
        writes, reads = first.writes, first.late_reads
        if self.authors[producer] == KERNEL:
            writes, reads = writes & self.appended_touches, reads & self.appended_touches
        if first.write_scoreboard or first.read_scoreboard or ALWAYS_LATE.match(first.name):
            yield from self._follow_late(producer, writes, is_write=True) if writes else ()
            yield from self._follow_late(producer, reads, is_write=False) if reads else ()
        elif writes:
            yield from self._follow_timed(producer, writes)

    def __iter__(self):
        describe = self.twin.describe
        for producer in self.live:
            for index, registers, verb in self._follow(producer):
                yield f"{describe(index)} meets {min(registers)}, still being {verb} by {describe(producer)}"


def check_hazards(twin):
    found = next(iter(Hazards(twin)), None)
    assert not found, found


def check_counted_scoreboards(twin):
    """A DEPBAR lets a scoreboard fall to some number, so one more operation on it would let the kernel on too soon."""
    counted = {int(found[1]) for each in twin.original if (found := re.match(r"DEPBAR\.LE SB(\d)", each.text))}
    mask = sum(1 << number for number in counted)
    for index, instruction in enumerate(twin.code):
        if twin.is_appended(index) and twin.authors[index] == EMITTED:
            assert not (instruction.write_scoreboard | instruction.read_scoreboard) & mask, twin.describe(index)
    for old, place in zip(twin.original, twin.places, strict=True):
        new = twin.code[place]
        added = (new.write_scoreboard ^ old.write_scoreboard) | (new.read_scoreboard ^ old.read_scoreboard)
        assert not added & mask, twin.describe(place)
