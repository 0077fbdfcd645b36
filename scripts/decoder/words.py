"""Instruction words, as integers, and the bit fields in them."""

from collections.abc import Iterable
from typing import NamedTuple

WORD_BYTES = 16


class Field(NamedTuple):
    first_bit: int
    width: int

    @property
    def mask(self) -> int:
        return ((1 << self.width) - 1) << self.first_bit

    def get(self, word: int) -> int:
        return (word & self.mask) >> self.first_bit

    def set(self, word: int, value: int) -> int:
        return word & ~self.mask | value << self.first_bit & self.mask


OPCODE = Field(0, 12)
GUARD = Field(12, 3)
BODY = Field(16, 89)  # Operands and modifiers: everything between the guard and the scheduling bits.
FIRST_SOURCE = Field(24, 8)
SOURCE_PREDICATE = Field(87, 3)
STALL = Field(105, 4)
KEEP_WARP = Field(109, 1)
WRITE_SCOREBOARD = Field(110, 3)
READ_SCOREBOARD = Field(113, 3)

# Unguarded, with scheduling bits that every instruction accepts.
BLANK = GUARD.mask | STALL.set(0, 1) | KEEP_WARP.mask | WRITE_SCOREBOARD.mask | READ_SCOREBOARD.mask


def bits_of(mask: int) -> list[int]:
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]


def flips(word: int, mask: int) -> list[int]:
    """The words that differ from `word` in one bit of `mask`."""
    return [word ^ 1 << bit for bit in bits_of(mask)]


def runs(bits: Iterable[int]) -> list[Field]:
    """Joins neighbouring bits into fields."""
    fields: list[Field] = []
    for bit in bits:
        if fields and sum(fields[-1]) == bit:
            fields[-1] = Field(fields[-1].first_bit, fields[-1].width + 1)
        else:
            fields.append(Field(bit, 1))
    return fields


def subsets(mask: int) -> list[int]:
    """Every value of the bits in `mask`, in ascending order."""
    values = [0]
    for bit in bits_of(mask):
        values += [value | 1 << bit for value in values]
    return values


def pack(words: Iterable[int]) -> bytes:
    return b"".join(word.to_bytes(WORD_BYTES, "little") for word in words)
