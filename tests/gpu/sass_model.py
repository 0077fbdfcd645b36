"""Runs one thread of a small integer kernel from its disassembly, and notes every register that it reads and writes."""

import operator
import re
from dataclasses import dataclass, field

WORD = 2**32
INSTRUCTION_BYTES = 16
COMPARISONS = {name.upper(): getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
LINE = re.compile(r"^\s+/\*([0-9a-f]{4})\*/\s+(?:@(!?U?P\w) )?([\w.]+) ?(.*?) ?;", re.MULTILINE)


@dataclass
class Step:
    """One instruction as one thread ran it. A value is None where only the driver knows it."""

    pc: int
    opcode: str
    guard: tuple[str, int] | None = None
    sources: dict[str, int | None] = field(default_factory=dict)
    destinations: dict[str, int | None] = field(default_factory=dict)


def parse(listing):
    """Each instruction's guard, mnemonic with modifiers, and operands, by pc."""
    return {
        int(pc, 16): (guard, name.split("."), operands.replace(".reuse", "").split(", "))
        for pc, guard, name, operands in LINE.findall(listing)
    }


def is_predicate(operand):
    return re.fullmatch(r"!?U?P[\dT]", operand) is not None


def upper_half(operand):
    if match := re.fullmatch(r"(U?R)(\d+)", operand):
        return f"{match[1]}{int(match[2]) + 1}"
    if match := re.fullmatch(r"c\[0x0\]\[(\w+)\]", operand):
        return f"c[0x0][{int(match[1], 16) + 4:#x}]"
    assert operand in ("RZ", "URZ"), operand
    return operand


class Thread:
    """`inputs` has special registers and constants, as the listing spells them. `memory` has words by address."""

    def __init__(self, inputs, memory):
        self.values, self.memory = dict(inputs), memory
        self.steps, self.pc = [], 0

    def run(self, code):
        while self.pc is not None:
            guard, (opcode, *modifiers), operands = code[self.pc]
            self.steps.append(step := Step(self.pc, opcode))
            self.pc += INSTRUCTION_BYTES
            is_enabled = not guard or self.read(guard)
            step.guard = step.sources.popitem() if guard else None
            if is_enabled:
                getattr(self, f"run_{opcode.removeprefix('U').lower()}")(modifiers, *operands)
        return self.steps

    def read(self, operand):
        if operand[0] == "!":
            return 1 - self.read(operand[1:])
        if operand[0] == "-":
            return -self.read(operand[1:]) % WORD
        if operand.startswith("0x"):
            return int(operand, 16)
        if operand in ("RZ", "URZ", "PT", "UPT"):
            return int(operand.endswith("T"))
        if re.fullmatch(r"U?[RP]\d+", operand):
            self.steps[-1].sources[operand] = self.values[operand]
        return self.values[operand]

    def read_pair(self, operand):
        return self.read(operand) + WORD * self.read(upper_half(operand))

    def write(self, register, value):
        if register not in ("RZ", "URZ", "PT", "UPT"):
            self.values[register] = self.steps[-1].destinations[register] = None if value is None else value % WORD

    def address(self, operand):
        descriptor, base, offset = re.fullmatch(r"desc\[(\w+)\]\[(\w+)\.64\+?(.*)\]", operand).groups()
        self.read(descriptor), self.read(upper_half(descriptor))
        return self.read_pair(base) + int(offset or "0", 16)

    def run_mov(self, modifiers, to, source):
        self.write(to, self.read(source))
        if "64" in modifiers:
            self.write(upper_half(to), self.read(upper_half(source)))

    run_ldc = run_s2r = run_s2ur = run_mov

    def run_ldg(self, modifiers, to, place):
        self.write(to, self.memory[self.address(place)])

    def run_stg(self, modifiers, place, source):
        self.memory[self.address(place)] = self.read(source)

    def run_imad(self, modifiers, to, a, b, c, carry="!PT"):
        product = self.read(a) * self.read(b)
        total = product + (self.read_pair(c) if "WIDE" in modifiers else self.read(c)) + self.read(carry)
        self.write(to, total)
        if "WIDE" in modifiers:
            assert "U32" in modifiers
            self.write(upper_half(to), total // WORD)

    def run_iadd3(self, modifiers, to, *operands):
        carry_out = operands[0] if is_predicate(operands[0]) else None
        total = sum(map(self.read, operands[bool(carry_out) :]))
        self.write(to, total)
        if carry_out:
            self.write(carry_out, int(total >= WORD))

    run_viadd = run_iadd3

    def run_lop3(self, modifiers, *operands):
        is_nonzero = operands[0] if is_predicate(operands[0]) else "PT"
        to, *inputs, table, also = operands[-6:]
        a, b, c = map(self.read, inputs)
        rows = [4 * (a >> bit & 1) + 2 * (b >> bit & 1) + (c >> bit & 1) for bit in range(32)]
        result = sum((self.read(table) >> row & 1) << bit for bit, row in enumerate(rows))
        self.write(is_nonzero, int(result != 0) | self.read(also))
        self.write(to, result)

    def run_shf(self, modifiers, to, low, shift, high):
        assert modifiers == ["R", "U32", "HI"]
        self.write(to, (self.read(low) + WORD * self.read(high)) >> self.read(shift) >> 32)

    def run_brev(self, modifiers, to, source):
        self.write(to, int(f"{self.read(source):032b}"[::-1], 2))

    def run_sel(self, modifiers, to, a, b, condition):
        self.write(to, [self.read(b), self.read(a)][self.read(condition)])

    def run_isetp(self, modifiers, to, opposite, a, b, also):
        assert modifiers[1:] == ["U32", "AND"] or modifiers in (["EQ", "AND"], ["NE", "AND"])
        holds, condition = COMPARISONS[modifiers[0]](self.read(a), self.read(b)), self.read(also)
        self.write(to, int(holds) & condition)
        self.write(opposite, int(not holds) & condition)

    def run_bra(self, modifiers, target):
        self.pc = int(target, 16)

    def run_exit(self, modifiers, _):
        self.pc = None

    def run_nop(self, modifiers, *operands):
        """Bringing lanes back together changes nothing for one thread."""

    run_bssy = run_bsync = run_nop
