"""What `values` should record of an instruction, worked out from nvdisasm's text."""

import re
from typing import NamedTuple

from twin_lane import WORD

# From records.h.
NUMBER_SHIFT, FILE_SHIFT, IS_DESTINATION_BIT, IS_GUARD_BIT = 32, 40, 43, 44
FILES = ["R", "UR", "P", "UP", "none"]
NOTHING = "none0"


class Value(NamedTuple):
    register: str
    role: str
    contents: int
    enabled: bool

    def __repr__(self):
        return f"{self.role} {self.register}={self.contents:#x}{'' if self.enabled else ', disabled'}"


def read_value(number, enabled):
    roles = {0: "source", 1 << IS_DESTINATION_BIT: "destination", 1 << IS_GUARD_BIT: "guard"}
    register = f"{FILES[number >> FILE_SHIFT & 7]}{number >> NUMBER_SHIFT & 0xFF}"
    return Value(register, roles[number >> IS_DESTINATION_BIT << IS_DESTINATION_BIT], number & WORD, enabled)


def contents(lane, register):
    return 0 if register == NOTHING else lane.get(register) * (lane.active if "P" in register else 1)


def guard_of(instruction):
    return {instruction.guard.lstrip("!")} - {"PT", "UPT"} if instruction.guard else set()


def never_runs(instruction):
    return instruction.guard in ("!PT", "!UPT")


def within_reach(instruction, registers):
    """A wgmma's general registers are in use in the background, so they are not recorded."""
    is_background = instruction.mnemonic.endswith("GMMA")
    return {name for name in registers if not (is_background and re.fullmatch(r"R\d+", name))}


def expected_sources(lane, instruction):
    """Part 0 comes first. Which source that is, and the order of the others, is left open."""
    guard, passes = guard_of(instruction), bool(lane.passes(instruction))
    sources = set() if never_runs(instruction) else within_reach(instruction, instruction.reads) - guard
    first = [Value(name, "guard", contents(lane, name), True) for name in guard]
    rest = [Value(name, "source", contents(lane, name), passes) for name in sorted(sources)]
    return first + rest or [Value(NOTHING, "source", 0, True)]


def expected_destinations(lane, instruction, passed):
    """`passed` is what the guard was before the instruction ran."""
    names = set() if never_runs(instruction) else within_reach(instruction, instruction.writes)
    return [Value(name, "destination", contents(lane, name), passed) for name in sorted(names)]
