"""Finds where an instruction's registers and numbers are encoded, by flipping each bit and seeing what changes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from .architectures import Architecture
from .listing import ZERO, Listing, Register
from .nvdisasm import Nvdisasm
from .words import BODY, FIRST_SOURCE, OPCODE, Field, bits_of, flips, runs

ZERO_FILES = ("R", "UR", "P", "UP")
SOURCE_BITS = bits_of(FIRST_SOURCE.mask)

# A register for each field, by its first bit, with room for the widest operand there. The accumulators at bits 16 and
# 64 may overlap, because one is written and the other read.
SPREAD_PREDICATES = {81: 1, 84: 2, 87: 3, 77: 4, 68: 5, 64: 6}
SPREAD_NUMBERS = {
    "R": {16: 48, 24: 4, 32: 24, 40: 36, 64: 40},
    "UR": {16: 4, 24: 12, 32: 24, 40: 36, 64: 44},
    "P": SPREAD_PREDICATES,
    "UP": SPREAD_PREDICATES,
    "B": {16: 1, 24: 2},
    "SB": {44: 1},
}


class Slot(NamedTuple):
    """The place of a register operand."""

    file: str
    field: Field
    complemented: bool

    def get(self, word: int) -> int:
        number = self.field.get(~word if self.complemented else word)
        return ZERO if number == (1 << self.field.width) - 1 and self.file in ZERO_FILES else number

    def set(self, word: int, number: int) -> int:
        return self.field.set(word, ~number if self.complemented else number)


class Number(NamedTuple):
    """The place of an immediate: its pieces, lowest first, then how far to shift them."""

    pieces: tuple[Field, ...]
    shift: int
    signed: bool

    def get(self, word: int) -> int:
        value = width = 0
        for piece in self.pieces:
            value |= piece.get(word) << width
            width += piece.width
        if self.signed and value >> width - 1:
            value -= 1 << width
        return value << self.shift


@dataclass(frozen=True)
class Layout:
    slots: tuple[Slot, ...]
    numbers: tuple[tuple[str, Number], ...]
    ones: int  # Bits that must be set: a register that is not listed, but has to be RZ.

    @cached_property
    def free_bits(self) -> int:
        """Those that are left for modifiers."""
        fields = [slot.field for slot in self.slots] + [piece for _, number in self.numbers for piece in number.pieces]
        return BODY.mask & ~self.ones & ~sum({1 << bit for field in fields for bit in bits_of(field.mask)})

    @cached_property
    def _spread_bits(self) -> int:
        word = self.ones
        for slot in self.slots:
            word = slot.set(word, SPREAD_NUMBERS[slot.file].get(slot.field.first_bit, 0))
        return word

    def spread(self, word: int) -> int:
        """The same instruction with its numbers zero, and registers far enough apart to be told from each other."""
        return word & (self.free_bits | ~BODY.mask) | self._spread_bits

    def explains(self, word: int, listing: Listing) -> bool:
        """nvdisasm leaves out some operands that are RZ or PT, so those do not count."""
        listed = [(register.file, register.number) for register in listing.registers if register.number != ZERO]
        encoded = [(slot.file, number) for slot in self.slots if (number := slot.get(word)) != ZERO]
        numbers = {name: number.get(word) for name, number in self.numbers}
        return listed == encoded and listing.numbers == numbers and word & self.ones == self.ones


class Layouts:
    """The layouts seen so far, by opcode."""

    def __init__(self, architecture: Architecture, nvdisasm: Nvdisasm) -> None:
        self._architecture = architecture
        self._nvdisasm = nvdisasm
        self._known: dict[int, list[Layout]] = defaultdict(list)

    def find(self, words: list[int]) -> dict[int, Layout]:
        """The layout of each word, all of which nvdisasm has listed without a flaw."""
        found: dict[int, Layout | None] = {}
        tried: set[int] = set()
        pending = words
        while pending:
            self._nvdisasm.ask(layout.spread(word) for word in pending for layout in self._candidates(word))
            found |= {word: self._confirmed(word) for word in pending}
            examples = {(OPCODE.get(word), shape(self._listing(word))): word for word in pending if not found[word]}
            if stuck := tried.intersection(examples.values()):
                raise RuntimeError(f"no layout explains {[(hex(word), self._listing(word).text) for word in stuck]}")
            tried.update(examples.values())
            self._learn(list(examples.values()))
            changed = {opcode for opcode, _ in examples}
            pending = [word for word in words if OPCODE.get(word) in changed]
        return {word: layout for word, layout in found.items() if layout}

    def count(self, opcode: int) -> int:
        return len(self._known[opcode])

    def _listing(self, word: int) -> Listing:
        listing = self._nvdisasm[word]
        assert listing
        return listing

    def _candidates(self, word: int) -> Iterator[Layout]:
        return (layout for layout in self._known[OPCODE.get(word)] if layout.explains(word, self._listing(word)))

    def _confirmed(self, word: int) -> Layout | None:
        """A layout can explain a word by chance, but then not the word with its registers spread too."""
        for layout in self._candidates(word):
            spread = self._nvdisasm[layout.spread(word)]
            if spread and len(spread.registers) == len(layout.slots) and layout.explains(layout.spread(word), spread):
                return layout
        return None

    def _learn(self, words: list[int]) -> None:
        self._nvdisasm.ask(flipped for word in words for flipped in flips(word, BODY.mask))
        for word in words:
            listing = self._listing(word)
            neighbours = {bit: other for bit in bits_of(BODY.mask) if (other := self._nvdisasm[word ^ 1 << bit])}
            slots = [self._find_slot(word, position, neighbours) for position in range(len(listing.registers))]
            numbers = [(name, find_number(word, listing, name, neighbours)) for name in listing.numbers]
            needs_rz = word & FIRST_SOURCE.mask == FIRST_SOURCE.mask and neighbours.keys().isdisjoint(SOURCE_BITS)
            layout = Layout(tuple(slot for slot in slots if slot), tuple(numbers), FIRST_SOURCE.mask * needs_rz)
            known = self._known[OPCODE.get(word)]
            if layout not in known:
                known.append(layout)
                known.sort(key=lambda other: -len(other.slots))  # So that an operand that is left out still counts.

    def _find_slot(self, word: int, position: int, neighbours: dict[int, Listing]) -> Slot | None:
        listing = self._listing(word)
        register = listing.registers[position]
        width = self._architecture.field_width(register.file)
        for bit, other in neighbours.items():
            if files(other) == files(listing) and (change := difference(register, other.registers[position], width)):
                field = Field(bit - (change.bit_length() - 1), width)
                for slot in (Slot(register.file, field, False), Slot(register.file, field, True)):
                    if (slot.get(word), slot.get(word ^ 1 << bit)) == (
                        register.number,
                        other.registers[position].number,
                    ):
                        return slot
        return None


def files(listing: Listing) -> tuple[str, ...]:
    return tuple(register.file for register in listing.registers)


def shape(listing: Listing) -> tuple[str, ...]:
    return (*files(listing), *listing.numbers)


def difference(one: Register, other: Register, width: int) -> int:
    return (one.number ^ other.number) & (1 << width) - 1


def find_number(word: int, listing: Listing, name: str, neighbours: dict[int, Listing]) -> Number:
    weights = {}
    for bit, other in neighbours.items():
        if other.registers == listing.registers and other.modifiers == listing.modifiers and name in other.numbers:
            change = other.numbers[name] - listing.numbers[name]
            if change:
                weights[bit] = -change if word >> bit & 1 else change
    if not weights:
        return Number((), 0, False)
    bits = sorted(weights, key=lambda bit: abs(weights[bit]))
    return Number(tuple(runs(bits)), shift=abs(weights[bits[0]]).bit_length() - 1, signed=weights[bits[-1]] < 0)
