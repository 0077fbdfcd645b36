"""Holds the decoder against nvdisasm. It reads listings with rules of its own, so as to share no fault with the
generator."""

import json
import os
import random
import re
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest

FULL = os.environ.get("GPUTRACE_TEST_FULL") == "1"
SAMPLED_CUBINS = 12
LARGEST_SAMPLED_BYTES = 1 << 20
BATCH_WORDS = 200_000

WORD_BYTES = 16
TIMING_BITS = 0x1F << 105 | 0x3FF << 116  # Stall, yield, waits and reuse: no part of what an instruction does.
NO_SCOREBOARDS = 0x3F << 110
RZ, URZ = 255, 63
SHF_EXECINSTR = 4

LINE = re.compile(r"^ +/\*([0-9a-f]{4,})\*/ +(.*?) *;", re.MULTILINE)
REGISTER = re.compile(r"(?<![\w.])(UR|UP|SB|R|P|B)(\d+)\b")
NUMBER = r"-?0x[0-9a-f]+"
SPACES = {"G": "global", "S": "shared", "L": "local", "": "generic"}
KINDS = {"LD": "load", "ST": "store", "ATOM": "atomic", "RED": "atomic"}
WIDTHS = {r"[US]8": 1, r"[US]16": 2, r"[USF]?64|F32x2|B?F16x4": 8, r"128|F32x4|B?F16x8": 16}
OTHER_MEMORY = re.compile(r"LDGSTS|LDGMC|LDSM|STSM|STAS|REDAS|SYNCS|ARRIVES|UBLK|UTMA(?!C)|T[ELMX]|FOOT|SU|.GMMA")


def pack(words):
    return b"".join(word.to_bytes(WORD_BYTES, "little") for word in words)


def unpack(code):
    return [int.from_bytes(code[at : at + WORD_BYTES], "little") for at in range(0, len(code), WORD_BYTES)]


def words_of(cubin):
    image = cubin.read_bytes()
    table, size, count = struct.unpack_from("<Q10xHH", image, 0x28)
    headers = [struct.unpack_from("<8xQ8xQQ", image, table + index * size) for index in range(count)]
    return unpack(b"".join(image[start : start + length] for flags, start, length in headers if flags & SHF_EXECINSTR))


def distinct_words(cubins):
    """One of each instruction, however it is timed, and how many instructions those stand for."""
    found, total = {}, 0
    for words in map(words_of, cubins):
        total += len(words)
        found.update((word & ~TIMING_BITS, word) for word in words)
    return list(found.values()), total


class Bench:
    def __init__(self, build_dir, scratch):
        self.tool = build_dir / "tests/sass/test_decoder_tool"
        self.scratch = scratch

    def decode(self, words):
        return [json.loads(line) for line in subprocess.check_output([self.tool, "decode"], input=pack(words)).split()]

    def retarget(self, words, target):
        return unpack(subprocess.check_output([self.tool, "retarget", str(target)], input=pack(words)))

    def nvdisasm(self, words):
        path = self.scratch / "words"
        path.write_bytes(pack(words))
        return subprocess.run(["nvdisasm", "-b", "SM90a", path], capture_output=True, text=True)

    def disassemble(self, words):
        result = self.nvdisasm(words)
        assert result.returncode == 0, result.stderr
        lines = {int(pc, 16) // WORD_BYTES: " ".join(text.split()) for pc, text in LINE.findall(result.stdout)}
        return [lines.get(index, "") for index in range(len(words))]

    def disagreements(self, words):
        """How often each kind occurs, with one example."""
        counts, examples = Counter(), {}
        for start in range(0, len(words), BATCH_WORDS):
            batch = words[start : start + BATCH_WORDS]
            for index, (text, ours) in enumerate(zip(self.disassemble(batch), self.decode(batch), strict=True)):
                expected, seen = read_listing(text, index * WORD_BYTES), summarise(batch[index], ours)
                if expected != seen:
                    aspect = next(key for key in expected if expected[key] != seen.get(key))
                    kind = expected["mnemonic"], aspect
                    counts[kind] += 1
                    examples[kind] = f"{batch[index]:#034x} {text}: {seen.get(aspect)}, not {expected[aspect]}"
        return [f"{count} like {examples[kind]}" for kind, count in counts.most_common()]


def read_listing(text, pc):
    guard, name, operands = re.fullmatch(r"(?:@(\S+) )?(\S*) ?(.*)", text).groups()
    mnemonic = name.partition(".")[0]
    constant = re.search(rf"\bc\[({NUMBER})\] ?\[[^\]]*?({NUMBER})?\]", operands)
    access = read_access(name, operands)
    return {
        "mnemonic": mnemonic,
        "guard": (guard or "PT").replace("UPT", "PT"),
        "registers": read_registers(mnemonic, guard or "", operands),
        "target": read_target(name, operands, pc),
        "constant": constant and [int(constant[1], 16), int(constant[2] or "0", 16)],
        "access": access,
        "touches_memory": bool(access or OTHER_MEMORY.match(mnemonic)),
    }


def read_registers(mnemonic, guard, operands):
    registers = [(file, int(number)) for file, number in REGISTER.findall(f"{guard} {operands}")]
    return set(registers)


def read_target(name, operands, pc):
    last = re.search(rf"(?:^| )({NUMBER})$", operands)
    if name.startswith("BRX"):  # nvdisasm prints these without adding the pc.
        return pc + WORD_BYTES + (int(last[1], 16) if last else 0)
    is_relative = re.match(r"BRA|BSSY|U?LEPC|(CALL|RET)\.REL|WARPSYNC\.COLLECTIVE", name)
    return int(last[1], 16) if is_relative and last else None


def read_access(name, operands):
    mnemonic, *modifiers = name.split(".")
    if not (parts := re.fullmatch(r"(LD|ST|ATOM|RED)([GSL]?)", mnemonic)):
        return None
    address, enable = re.search(r"\[([^\[\]]*)\](?!\[)(?:, (!?P\w))?", operands).groups()
    base, base_modifiers = re.search(r"\bR(\d+)([.\w]*)|$", address).groups("")
    uniform, has_uniform = re.search(r"UR(\d+)|$", address)[1], "UR" in address
    scale, offset = re.search(r"\.X(\d+)|$", base_modifiers)[1], re.search(rf"({NUMBER})|$", address)[1]
    is_wide = "E" in modifiers
    widths = [width for pattern, width in WIDTHS.items() if any(re.fullmatch(pattern, each) for each in modifiers)]
    return {
        "space": SPACES[parts[2]],
        "kind": KINDS[parts[1]],
        "width": max(widths, default=4),
        "base": (int(base), ".64" in base_modifiers or (is_wide and not has_uniform and ".U32" not in base_modifiers))
        if base
        else None,
        "scale": int(scale or 1) if base else None,
        "uniform": uniform and (int(uniform), is_wide),
        "offset": int(offset or "0", 16),
        "enable": enable or "PT",
    }


def summarise(word, ours):
    """What the decoder says, in the terms of `read_listing`. Registers are read out of the fields that it names."""
    if not ours:
        return {}
    return {
        "mnemonic": ours["mnemonic"],
        "guard": ours["guard"].replace("UPT", "PT"),
        "registers": {
            (file, (~word if complemented else word) >> first_bit & (1 << width) - 1)
            for file, _, _, _, first_bit, width, complemented in ours["operands"]
            if width
        },
        "target": ours.get("target"),
        "constant": ours.get("constant"),
        "access": summarise_access(**ours["access"]) if "access" in ours else None,
        "touches_memory": ours["touches_memory"],
    }


def summarise_access(base, base_is_pair, scale, uniform, uniform_is_pair, **rest):
    return rest | {
        "base": (base, base_is_pair) if base != RZ else None,
        "scale": scale if base != RZ else None,
        "uniform": (uniform, uniform_is_pair) if uniform != URZ else None,
    }
