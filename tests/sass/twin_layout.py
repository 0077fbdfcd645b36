"""Takes a twin apart, by comparing its listing with the original's. Places in the code are indices of instructions."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile

from twin_listing import JUMPS
from twin_request import Request

KERNEL, EMITTED, PROBE = "kernel", "emitted", "probe"
REGROUPS = {"BSYNC", "WARPSYNC", "BAR", "BREAK", "YIELD", "NANOSLEEP", "UCGABAR_WAIT", "ENDCOLLECTIVE"}
RETURN_LENGTH = 2  # The linker ends a probe by loading the pc to return to, and returning.
PACING_BITS = 0x1F << 105  # Stall and yield.


def without_padding(code):
    """Drops the last NOPs, and the branch to itself before them unless the program can reach it."""
    last = max(index for index, instruction in enumerate(code) if instruction.text != "NOP")
    is_target = any(each.mnemonic == "BRA" and index + each.jump == last for index, each in enumerate(code[:last]))
    falls_in = code[last - 1].may_go_on and code[last - 1].mnemonic != "BPT"
    return code[: last if code[last].jump == 0 and not (is_target or falls_in) else last + 1]


def is_collective(instruction):
    return instruction.name.startswith("WARPSYNC.COLLECTIVE")


@dataclass
class Stretch:
    """The copy of an instruction, or of a collective region, with its probes."""

    site: int  # The instruction that it stands in for.
    whole: range
    moved: range  # The kernel's own instructions in it.


@dataclass
class Routine:
    """A compiled probe, as it is linked into a twin."""

    name: str
    places: range
    reads: frozenset
    writes: frozenset
    stores: list  # To local memory.


def outline(code):
    """What linking leaves of compiled code, whichever registers it is given."""
    return tuple(each.name for each in code if each.mnemonic not in ("NOP", "BRA", "EXIT") and "R1" not in each.writes)


class Twin:
    """`before` and `after` are the Kernel and its twin. `code` may be given, to stand for a damaged twin. `names` maps
    outlines to routines' names; any other routine is taken for the recorder."""

    def __init__(self, before, after, disassembler, code=None, request=None, names=None):
        self.before, self.after, self.names = before, after, names or {}
        self.original = without_padding(disassembler.read(before.words))
        self.code = code or disassembler.read(after.words)
        self.stretches = self._find_stretches()
        self.probe = range(len(before.words), self.stretches[0].whole.start)  # All the routines.
        self.request = request or Request("accesses" if self.probe else "counts")

    def loads_stack_top(self, instruction):
        return "R1" in instruction.writes and instruction.text.endswith(f"c[0x0][{self.before.target.stack_top:#x}]")

    def describe(self, index):
        return f"{self.code[index]} at {index * 16:#x}"

    def target(self, index):
        jump = self.code[index].jump
        return None if jump is None else index + jump

    def is_plain_branch(self, index):
        return self.code[index].text == "BRA"

    def is_appended(self, index):
        """Whether it is the rewriter's or the probe's, and lies past the original's end."""
        return index >= self.probe.start and self.authors[index] != KERNEL

    def calls_probe(self, index):
        return self.authors[index] == EMITTED and self.code[index].mnemonic == "CALL"

    def _find_stretches(self):
        sites = {
            self.target(index): index
            for index in range(len(self.original))
            if self.is_plain_branch(index) and self.target(index) >= len(self.before.words)
        }
        bounds = pairwise([*sorted(sites), self.last_branch])
        return [self._stretch(sites[start], range(start, stop)) for start, stop in bounds]

    @cached_property
    def last_branch(self):
        return max(index for index, instruction in enumerate(self.code) if instruction.text != "NOP")

    def _stretch(self, site, whole):
        first = self.original[site]
        if is_collective(first):
            start = next(index for index in whole if is_collective(self.code[index]))
            return Stretch(site, whole, range(start, start + first.jump))
        # Probes after it open with a pause, which tells it from any emitted instruction that reads the same.
        text, start = with_shared_bank(self, first.text), whole[-1]
        if self.code[start].text == "NOP" != text:
            alike = (index for index in reversed(whole[:-1]) if self.code[index].text == text)
            start = next((index for index in alike if self.code[index + 1].text == "NOP"), start)
        return Stretch(site, whole, range(start, start + 1))

    @cached_property
    def routines(self):
        """By their first places."""
        stops = [index + 1 for index in self.probe if self.code[index].mnemonic == "RET"]
        routines = {}
        for start, stop in pairwise([self.probe.start, *stops]):
            code = self.code[start:stop]
            reads, writes = (frozenset().union(*(getattr(each, use) for each in code)) for use in ("reads", "writes"))
            name = self.names.get(outline(code[:-RETURN_LENGTH]), "record")
            stores = [each for each in code if each.mnemonic == "STL"]
            routines[start] = Routine(name, range(start, stop), reads, writes, stores)
        return routines

    def corrections(self, stretch):
        """After a pause, the instructions that make up for the move of an LEPC."""
        own, first = self.original[stretch.site], stretch.moved.stop + 1
        following = range(first, stretch.whole.stop) if own.gives_own_address else []
        return list(takewhile(lambda place: self.code[place].writes & own.writes, following))

    def probes_after(self, stretch):
        corrections = self.corrections(stretch)
        return range(corrections[-1] + 1 if corrections else stretch.moved.stop, stretch.whole.stop)

    def callee(self, index):
        return self.routines[self.target(index)]

    @cached_property
    def places(self):
        """Where each of the original's instructions now runs."""
        places = list(range(len(self.original)))
        for stretch in self.stretches:
            places[stretch.site : stretch.site + len(stretch.moved)] = stretch.moved
        return places

    @cached_property
    def authors(self):
        authors = [EMITTED] * len(self.code)
        for routine in self.routines.values():
            for place in routine.places[:-RETURN_LENGTH]:
                authors[place] = PROBE
        for place in self.places:
            authors[place] = KERNEL
        return authors

    @cached_property
    def probe_reads(self):
        return frozenset().union(*(self.code[index].reads for index in self.probe))

    @cached_property
    def probe_writes(self):
        return frozenset().union(*(self.code[index].writes for index in self.probe))

    @cached_property
    def collective_insides(self):
        starts = (index for index, instruction in enumerate(self.original) if is_collective(instruction))
        return {index for start in starts for index in range(start + 1, start + self.original[start].jump)}

    @cached_property
    def subroutines(self):
        """The places that nothing runs on into and no branch leads to, so that only a call can."""
        targets = {index + each.jump for index, each in enumerate(self.original) if each.mnemonic == "BRA"}
        targets = targets.union(*self.before.jump_tables.values())
        return sorted({index + 1 for index, each in enumerate(self.original[:-1]) if not each.may_go_on} - targets)

    @cached_property
    def basic_starts(self):
        """The places in the original where control can enter, come on after it could have left, or join."""
        starts = {0}.union(*self.before.jump_tables.values())
        for index, instruction in enumerate(self.original):
            if instruction.mnemonic in JUMPS:
                starts.add(index + 1)
            if instruction.mnemonic in ("BRA", "CALL", "BSSY", "WARPSYNC") and instruction.jump is not None:
                starts.add(index + instruction.jump)
        return starts

    @cached_property
    def blocks(self):
        """The basic blocks, cut wherever lanes can join or part, and at the ends of the selected instructions."""
        starts, selects = self.basic_starts | {len(self.original)}, self.request.selects
        for index, instruction in enumerate(self.original):
            is_cut = instruction.mnemonic in REGROUPS or selects(index) != selects(index + 1)
            if is_cut and not {index, index + 1} <= self.collective_insides:
                starts.add(index + 1)
        return [range(start, stop) for start, stop in pairwise(sorted(starts))]


def with_shared_bank(twin, text):
    """The address of the __constant__ bank is the third member of the added parameter, 16 bytes in."""
    shared = -(-twin.before.parameters_end // 8) * 8 + 16
    for half in (0, 4):
        text = text.replace(f"c[0x0][{twin.before.target.user_bank_address + half:#x}]", f"c[0x0][{shared + half:#x}]")
    return text


def next_to_name(twin, index, register):
    later = range(index + 1, len(twin.original))
    return next((at for at in later if re.search(rf"\b{register}\b", twin.original[at].text)), index + 1)


def check_instructions(twin):
    """Each of the original's is in one stretch, and does there what it did."""
    assert twin.places == sorted(twin.places) and twin.places[0] >= twin.probe.stop
    assert len(set(twin.places)) == len(twin.original)
    starts = {stretch.site: stretch.whole.start for stretch in twin.stretches}
    for index, (old, place) in enumerate(zip(twin.original, twin.places, strict=True)):
        new, where = twin.code[place], twin.describe(place)
        assert new.text == with_shared_bank(twin, old.text), f"{where} stands for {old}"
        if old.jump is not None:
            target = place + old.jump if is_collective(old) else index + old.jump
            if old.mnemonic == "BRA" or (old.mnemonic == "CALL" and not old.operands):
                target = starts.get(target, target)
            assert twin.target(place) == target, f"{where} has another target"
        assert new.word & PACING_BITS == old.word & PACING_BITS, f"{where} has another stall"
        assert not old.waits & ~new.waits, f"{where} lost a wait"
        assert old.write_scoreboard in (0, new.write_scoreboard), f"{where} lost a scoreboard"
        assert old.read_scoreboard in (0, new.read_scoreboard), f"{where} lost a scoreboard"
        assert new.reuse in (0, old.reuse), f"{where} keeps another operand"
        if new.reuse:
            user = max((next_to_name(twin, index, register) for register in old.kept), default=index + 1)
            assert twin.places[user] - place == user - index, f"{where} keeps an operand across a probe"


def check_jumps(twin):
    """Probes leave their stretch only to call a routine, and the copy ends where the original does."""
    end = twin.last_branch
    assert twin.is_plain_branch(end) and twin.target(end) == len(twin.original), f"{twin.describe(end)} is no end"
    for stretch in twin.stretches:
        for index in stretch.whole:
            if twin.authors[index] == EMITTED and twin.code[index].mnemonic in JUMPS:
                end = stretch.moved.start if index < stretch.moved.start else stretch.whole[-1]
                allowed = twin.routines if twin.calls_probe(index) else range(index + 1, end + 1)
                assert twin.target(index) in allowed, f"{twin.describe(index)} leaves its stretch"
    for routine in twin.routines.values():
        for index in routine.places[:-1]:
            assert twin.target(index) in (None, *routine.places), f"{twin.describe(index)} leaves the probe"


def check_attributes(twin):
    """Those that name instructions have followed them."""
    assert twin.after.exits == [twin.places[index] for index in twin.before.exits]
    assert twin.after.jump_tables == {twin.places[at]: targets for at, targets in twin.before.jump_tables.items()}
