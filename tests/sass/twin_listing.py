"""Reads kernels out of cubins, and instructions out of nvdisasm's text. It shares no code with the rewriter."""

import re
import struct
from dataclasses import dataclass
from functools import cache, cached_property

from targets import TARGETS, Target

WORD_BYTES = 16
ALL_SCOREBOARDS = 0x3F
PREDICATES = [f"P{number}" for number in range(7)]

LINE = re.compile(r"^ +/\*([0-9a-f]{4,})\*/ +(.*?) *;", re.MULTILINE)
REGISTER = re.compile(r"(?<![\w.])((?<!i)g?desc\[)?(UR|UP|R|P)(\d+)\b(\.64)?")
PREDICATE = re.compile(r"U?P[\dT]")
RELATIVE = re.compile(r"BRA|BRX|BSSY|U?LEPC|(CALL|RET)\.REL|WARPSYNC\.COLLECTIVE")
OLDER_SPELLING = re.compile(r"(?<![\w.])RED\.")
NO_RESULT = re.compile(r"BR[AX]|CALL|RET|EXIT|BREAK|BSSY|BSYNC|WARPSYNC|BAR\b|NANOSLEEP")
RESULT_AFTER_PREDICATE = re.compile(r"U?LOP3|SHFL|(UTC)?ATOM|QSPC|MATCH|LD|ELECT")
PAIRS = {"64", "S64", "U64", "F64", "F32x2", "F16x4", "BF16x4"}
QUADS = {"128", "256", "F32x4", "F16x8", "BF16x8"}
JUMPS = {"BRA", "BRX", "BRXU", "CALL", "RET", "EXIT", "KILL", "BPT"}

REGCOUNT, MIN_STACK_SIZE, EXIT_INSTR_OFFSETS, INDIRECT_BRANCH_TARGETS = 0x2F, 0x12, 0x1C, 0x34
SIZED_ATTRIBUTE = 4


class Instruction:
    """One word, wherever it stands. `jump` is how many instructions ahead its target is, and `text` leaves that out."""

    def __init__(self, word, text, pc):
        self.word, self.jump = word, None
        self.text = " ".join(OLDER_SPELLING.sub("REDG.", text.replace(".reuse", "")).split())
        self.guard, self.name, operands = re.fullmatch(r"(?:@(\S+) )?(\S+) ?(.*)", self.text).groups()
        self.gives_own_address = self.name == "LEPC" and "," not in operands
        if RELATIVE.match(self.name) and not self.gives_own_address:
            operands, target = re.fullmatch(r"(.*?),? ?(-?0x\w+)?", operands).groups("0")
            # nvdisasm prints BRX's displacement, and the others' target.
            distance = int(target, 0) + (WORD_BYTES if self.name.startswith("BRX") else -pc)
            self.text, self.jump = self.text.removesuffix(target).rstrip(", "), distance // WORD_BYTES
        self.mnemonic, *self.modifiers = self.name.split(".")
        self.operands = operands.split(", ") if operands else []
        self.stall = word >> 105 & 15
        self.write_scoreboard = 1 << (word >> 110 & 7) & ALL_SCOREBOARDS
        self.read_scoreboard = 1 << (word >> 113 & 7) & ALL_SCOREBOARDS
        self.waits = word >> 116 & ALL_SCOREBOARDS
        self.reuse = word >> 122 & 15
        self.kept = re.findall(r"\b(R\d+)\|?\.reuse", text)

    def __repr__(self):
        return self.text

    @cached_property
    def may_go_on(self):
        """Whether some lane can come straight to the next instruction. A call does, on its return."""
        if self.mnemonic not in JUMPS - {"CALL", "BPT"}:
            return True
        has_condition = any(PREDICATE.search(operand) for operand in self.operands)
        return bool(self.guard or has_condition or {"DIV", "CONV"} & set(self.modifiers))

    @cached_property
    def leaves_the_kernel(self):
        return self.mnemonic == "CALL" and "ABS" in self.modifiers

    @cached_property
    def writes(self):
        if self.mnemonic == "R2P":
            return self._masked_predicates()
        return self._registers(range(self._result_count))

    @cached_property
    def reads(self):
        implied = self._masked_predicates() if self.mnemonic == "P2R" else frozenset()
        guard = {self.guard.lstrip("!")} - {"PT", "UPT"} if self.guard else set()
        return self._registers(range(self._result_count, len(self.operands))) | implied | guard

    @cached_property
    def late_reads(self):
        """A predicate is read as the instruction issues."""
        return frozenset(name for name in self.reads if "P" not in name)

    @cached_property
    def overwrites_guard(self):
        return bool(self.guard) and self.guard.lstrip("!") in self.writes

    @cached_property
    def touches(self):
        return self.reads | self.writes

    @cached_property
    def _result_count(self):
        if not self.operands or NO_RESULT.match(self.name) or "[" in self.operands[0]:
            return 0
        if self.mnemonic == "LDG" and "256" in self.modifiers:
            return 2
        if self.mnemonic.startswith("VOTE"):
            return len(self.operands) - 1
        if self.mnemonic.endswith("PLOP3") or (
            PREDICATE.fullmatch(self.operands[0]) and RESULT_AFTER_PREDICATE.match(self.name)
        ):
            return 2
        count = 1
        while count < min(3, len(self.operands)) and PREDICATE.fullmatch(self.operands[count]):
            count += 1
        return count

    def _masked_predicates(self):
        mask = int(self.operands[-1], 0) if self.operands[-1].startswith("0x") else -1
        return frozenset(name for number, name in enumerate(PREDICATES) if mask >> number & 1)

    def _registers(self, places):
        return frozenset(
            f"{file}{int(first) + step}"
            for place in places
            for descriptor, file, first, pair in REGISTER.findall(self.operands[place])
            for step in range(1 if file.endswith("P") else self._width(place, descriptor, file, pair))
        )

    def _width(self, place, descriptor, file, pair):
        """In registers. For a wgmma, and for the rarer instructions, it may be too low."""
        operand, modifiers = self.operands[place], set(self.modifiers)
        if descriptor or pair:
            return 4 if descriptor == "gdesc[" and self.mnemonic.endswith("GMMA") else 2
        if "[" in operand:
            is_wide = "E" in modifiers and (file == "UR" or ".U32" not in operand)
            return 2 if is_wide and self.mnemonic != "LDGSTS" else 1
        if "WIDE" in modifiers or (self.mnemonic == "IMAD" and "HI" in modifiers):
            return 2 if (place == 0 and "WIDE" in modifiers) or place == self._result_count + 2 else 1
        if self.mnemonic == "HMMA":
            per_k8 = int(self.modifiers[0][3:]) // (4 if "TF32" in modifiers else 8)
            return {1: 2 * per_k8, 2: per_k8}.get(place, 4 if "F32" in modifiers else 2)
        if self.mnemonic in ("I2F", "F2I", "F2F", "FRND"):
            return 2 if self._converted_types()[place > 0].endswith("64") else 1
        if self.mnemonic in ("LDTM", "STTM"):
            return int(self.modifiers[-1][1:]) if self.modifiers[-1][0] == "x" else 1
        if self.mnemonic in ("LDSM", "STSM"):
            return int(self.modifiers[-1]) if self.modifiers[-1] in "24" else 1
        if self.mnemonic in ("DADD", "DMUL", "DFMA", "DSETP", "RET", "LEPC", "BRX", "CALL") or self.name == "CS2R":
            return 2
        if re.match(r"U?LD|ST|ATOM|RED(?!UX)|SYNCS|U?(IADD|MOV|SEL|ISETP|IMNMX)", self.name):
            return 4 if modifiers & QUADS else 2 if modifiers & PAIRS else 1
        return 1

    def _converted_types(self):
        """Those of the result and the source. One of 32 bits may be left out."""
        types = [each for each in self.modifiers if re.fullmatch(r"(B?F|S|U)\d+", each)]
        if self.mnemonic in ("F2F", "FRND"):
            return (types * 2 + ["F32"] * 2)[:2]
        floating, integer = (next((each for each in types if ("F" in each) == want), "32") for want in (True, False))
        return (floating, integer) if self.mnemonic == "I2F" else (integer, floating)


def nvdisasm(words, target):
    """The text of each word. It fails if nvdisasm refuses any, or finds a field that has no meaning."""
    result = target.nvdisasm(words)
    assert result.returncode == 0, result.stderr
    texts = [text for _, text in LINE.findall(result.stdout)]
    assert len(texts) == len(words)
    assert not [text for text in texts if "INVALID" in text or "???" in text]
    return texts


class Disassembler:
    """Asks about each distinct word once, since nvdisasm takes long to start."""

    def __init__(self, target):
        self.target, self.known = target, {}

    def learn(self, words):
        if new := sorted(set(words) - self.known.keys()):
            for index, (word, text) in enumerate(zip(new, nvdisasm(new, self.target), strict=True)):
                self.known[word] = Instruction(word, text, index * WORD_BYTES)

    def read(self, words):
        self.learn(words)
        return [self.known[word] for word in words]


disassembler_for = cache(Disassembler)


@dataclass
class Kernel:
    target: Target
    words: list
    registers: int
    stack_bytes: int
    parameters_end: int  # In constant bank 0.
    exits: list  # These and the next are indices of instructions.
    jump_tables: dict


class Cubin:
    def __init__(self, path):
        self.image = memoryview(path.read_bytes())
        table, size, count, names_index = struct.unpack_from("<Q10xHHH", self.image, 0x28)
        headers = [struct.unpack_from("<I20xQQ", self.image, table + index * size) for index in range(count)]
        _, names_start, names_size = headers[names_index]
        names = bytes(self.image[names_start : names_start + names_size])
        self.sections = {
            names[name : names.index(0, name)].decode(): self.image[start : start + length]
            for name, start, length in headers
        }

    @property
    def target(self):
        """The older ABI, before version 8, has the number in the lowest byte of e_flags."""
        return TARGETS[self.image[0x30 + (self.image[8] >= 8)]]

    def code_sizes(self):
        return {name[len(".text.") :]: len(code) for name, code in self.sections.items() if name.startswith(".text.")}

    def words(self, name):
        return [high << 64 | low for low, high in struct.iter_unpack("<QQ", self.sections[f".text.{name}"])]

    def attributes(self, section, wanted):
        """The value of each such record, as a list of 32-bit words."""
        records, at = self.sections[section], 0
        while at < len(records):
            form, number, size = struct.unpack_from("<BBH", records, at)
            size = size if form == SIZED_ATTRIBUTE else 0
            if number == wanted:
                yield list(struct.unpack_from(f"<{size // 4}I", records, at + 4))
            at += 4 + size

    def kernel(self, name, symbol):
        own = f".nv.info.{name}"
        jump_tables = {}
        for entries in self.attributes(own, INDIRECT_BRANCH_TARGETS):
            while entries:
                branch, _, count, *entries = entries
                jump_tables[branch // WORD_BYTES] = [pc // WORD_BYTES for pc in entries[:count]]
                entries = entries[count:]
        return Kernel(
            target=self.target,
            words=self.words(name),
            registers=dict(self.attributes(".nv.info", REGCOUNT))[symbol],
            stack_bytes=dict(self.attributes(".nv.info", MIN_STACK_SIZE))[symbol],
            parameters_end=len(self.sections[f".nv.constant0.{name}"]),
            exits=[pc // WORD_BYTES for pcs in self.attributes(own, EXIT_INSTR_OFFSETS) for pc in pcs],
            jump_tables=jump_tables,
        )
