"""Runs a whole twin, one warp at a time, from nvdisasm's text. It shares no code with the rewriter.

It fails if appended code parts the lanes, uses a register that is still in flight, or leaves the stack that the twin
declares. The recorder is not run: its input is noted, and all that it writes is scrambled.
"""

import random
from collections import Counter

from twin_lane import STACK_TOP, WORD, address_terms, next_register
from twin_listing import PREDICATES, WORD_BYTES
from user_arithmetic import Arithmetic

LANES = range(32)
ALWAYS_LATE = {"LDL", "STL", "LDG", "STG", "REDG", "S2R", "LDC", "SHFL", "MUFU", "POPC", "FLO", "BREV", "FCHK", "F2F"}
IDLE = {"NOP", "BMOV", "BSSY", "BSYNC", "WARPSYNC", "YIELD"}
MOST_STEPS = 200_000
SLOT_ADDRESS = 0x7F12_0000_0000


class Launch:
    def __init__(self, original, twin, code, argument_offset):
        self.code, self.stack_bytes, self.registers = code, twin.stack_bytes, twin.registers
        self.recorder = len(original.words)
        # No probe follows a branch, so its copy comes just before where the next instruction's place leads.
        entries = [index + each.jump for index, each in enumerate(code[: self.recorder]) if each.text == "BRA"]
        self.kernel_ends = {entry - 1 for entry in entries}
        self.constants = {twin.target.stack_top: STACK_TOP}
        self.set_constants(twin.target.block_size, [64, 1, 1])
        self.set_constants(twin.target.descriptor, [0, 0])
        self.set_constants(argument_offset, [SLOT_ADDRESS & WORD, SLOT_ADDRESS >> 32, 0, 1 << 22])
        self.memory, self.added, self.records = {}, Counter(), []
        self.has_recorder = False

    def set_constants(self, offset, words):
        self.constants |= {offset + 4 * place: word for place, word in enumerate(words)}

    def run(self, warps):
        for number in range(warps):
            Warp(self, number).run()


class Lane(Arithmetic):
    def __init__(self, warp, number):
        self.warp, self.number, self.registers, self.local = warp, number, {}, {}

    def file_of(self, name):
        return self.warp.uniforms if name[0] == "U" else self.registers

    def read(self, name):
        if name.startswith("c["):
            return self.warp.launch.constants[int(address_terms(name)[0], 16)]
        file = self.file_of(name)
        if name not in file:
            file[name] = self.warp.random.getrandbits(1 if "P" in name else 32)
        return file[name]

    def write(self, name, value):
        assert name[0] != "R" or int(name[1:]) < self.warp.launch.registers - 2, f"{name} is not declared"
        self.file_of(name)[name] = value

    def address(self, operand, is_wide=False):
        """On sm_75, nvdisasm does not mark the registers of a wide address."""
        total = 0
        for term in address_terms(operand):
            name, _, width = term.partition(".")
            total += (
                int(name, 16)
                if "0x" in name
                else self.pair(name)
                if width == "64" or (is_wide and not width)
                else self.get(name)
            )
        return total

    def places(self, instruction, operand, register):
        start = self.address(operand, "E" in instruction.modifiers)
        names = [register, next_register(register)][: 1 + ("64" in instruction.modifiers)]
        assert start % (4 * len(names)) == 0, f"{instruction} is misaligned"
        if instruction.mnemonic in ("LDL", "STL"):
            assert STACK_TOP - self.warp.launch.stack_bytes <= start <= STACK_TOP - 4 * len(names), instruction
        return [(start + 4 * place, name) for place, name in enumerate(names)]

    def _ldl(self, instruction, result, source):
        for place, name in self.places(instruction, source, result):
            self.set(name, self.local.get(place, self.warp.random.getrandbits(32)))

    def _stl(self, instruction, destination, source):
        self.local |= {place: self.get(name) for place, name in self.places(instruction, destination, source)}

    def _ldg(self, instruction, result, source):
        for place, name in self.places(instruction, source, result):
            self.set(name, self.warp.launch.memory[place])

    def _stg(self, instruction, destination, source):
        for place, name in self.places(instruction, destination, source):
            self.warp.launch.memory[place] = self.get(name)

    def _redg(self, _, destination, source):
        self.warp.launch.added[self.address(destination, True) - SLOT_ADDRESS] += self.pair(source)

    def _ldc(self, instruction, result, source):
        offset = int(address_terms(source)[0], 16)
        for place, name in enumerate([result, next_register(result)][: 1 + ("64" in instruction.modifiers)]):
            self.set(name, self.warp.launch.constants[offset + 4 * place])

    _ldcu = _ldc

    def _s2r(self, _, result, special):
        below = (1 << self.number) - 1
        values = {"TID.X": 32 * self.warp.number + self.number, "LANEID": self.number, "LTMASK": below}
        values |= {"GTMASK": ~(2 * below + 1), "TID.Y": 0, "TID.Z": 0, "VIRTUALSMID": 5}
        self.set(result, values[special.removeprefix("SR_")])

    def _p2r(self, instruction, result, *_):
        self.set(result, sum(self.get(name) << PREDICATES.index(name) for name in instruction.reads))

    def _r2p(self, instruction, _, source, *__):
        for name in instruction.writes:
            self.set(name, self.get(source) >> PREDICATES.index(name) & 1)


class Warp:
    def __init__(self, launch, number):
        self.launch, self.number, self.random = launch, number, random.Random(number)
        self.uniforms, self.last_store, self.in_flight_at_call = {}, None, set()
        self.in_flight = []  # Each is the instruction, its scoreboards, the registers, and whether it writes them.

    def run(self):
        """Where the kernel's own branch parts the lanes, each part runs to its end alone."""
        paths = [(0, [Lane(self, number) for number in LANES], [])]
        while paths:
            index, lanes, self.in_flight = paths.pop()
            for _ in range(MOST_STEPS):
                ways = self.step(index, lanes)
                paths += [(place, some, list(self.in_flight)) for place, some in ways[1:]]
                if not ways:
                    break
                index, lanes = ways[0]
            else:
                raise AssertionError("the warp never ends")

    @staticmethod
    def covered(flight, later):
        """Two conversions end in order, so the compiler waits only for the second."""
        earlier, scoreboards, *rest = flight
        in_order = earlier.mnemonic == later.mnemonic == "I2F" and earlier.guard == later.guard
        return (earlier, scoreboards | later.write_scoreboard, *rest) if in_order else flight

    def watch_scoreboards(self, instruction):
        self.in_flight = [each for each in self.in_flight if each[2] and not each[1] & instruction.waits]
        for earlier, _, names, is_write in self.in_flight:
            met = names & (instruction.touches if is_write else instruction.writes) - {"R1"}
            in_order = not is_write and {earlier.mnemonic, instruction.mnemonic} <= {"LDL", "LDG", "STG", "REDG"}
            assert not met or in_order, f"{instruction} meets {min(met)} of {earlier}"
        self.in_flight = [self.covered(each, instruction) for each in self.in_flight]
        either = instruction.write_scoreboard | instruction.read_scoreboard
        if (either or instruction.mnemonic in ALWAYS_LATE) and instruction.guard != "!PT":
            reads = frozenset(name for name in instruction.reads if "P" not in name)
            self.in_flight += [(instruction, instruction.write_scoreboard, instruction.writes, True)]
            self.in_flight += [(instruction, either, reads, False)]

    def step(self, index, lanes):
        """Returns where lanes go next, as pairs of a place and those lanes."""
        instruction = self.launch.code[index]
        self.watch_scoreboards(instruction)
        chosen = [lane for lane in lanes if not instruction.guard or lane.get(instruction.guard)]
        if instruction.mnemonic in ("BRA", "EXIT", "CALL", "RET"):
            return self.jump(index, lanes, chosen)
        if instruction.mnemonic.startswith("VOTE"):
            self.vote(instruction, lanes, chosen)
        elif instruction.mnemonic == "SHFL":
            _, result, source, place, _ = instruction.operands
            values = {lane.number: lane.get(source) for lane in chosen}
            for lane in chosen:
                lane.set(result, values[lane.get(place) % 32])
        elif instruction.mnemonic not in IDLE:
            self.compute(instruction, chosen)
        return [(index + 1, lanes)]

    def compute(self, instruction, lanes):
        name = instruction.mnemonic.lower()
        if name == "r2ur":
            assert len({lane.get(instruction.operands[1]) for lane in lanes}) == 1, f"lanes disagree at {instruction}"
        if name == "stl" and lanes:
            self.last_store = lanes[0].address(instruction.operands[0])
        for lane in lanes[:1] if name[0] == "u" or name == "ldcu" else lanes:
            getattr(lane, "_" + name.removeprefix("u"))(instruction, *instruction.operands)

    def vote(self, instruction, lanes, chosen):
        """Lanes that the guard leaves out vote too, which is the worse of the ways that a GPU could behave."""
        *ballot, result, source = instruction.operands
        mask = sum(lane.get(source) << lane.number for lane in lanes)
        for lane in chosen:
            for name in ballot:
                lane.set(name, mask)
            lane.set(result, mask.bit_count() == len(lanes) if "ALL" in instruction.modifiers else mask != 0)

    def jump(self, index, lanes, chosen):
        instruction = self.launch.code[index]
        if instruction.mnemonic == "RET":
            [pc] = {lane.pair(instruction.operands[0]) for lane in lanes}
            assert set(self.in_flight) <= self.in_flight_at_call, f"{self.in_flight[-1][0]} outlasts the hook"
            return [(pc // WORD_BYTES, lanes)]
        chosen = [lane for lane in chosen if all(map(lane.get, instruction.operands))]
        others = [lane for lane in lanes if lane not in chosen]
        target = None if instruction.mnemonic == "EXIT" else index + instruction.jump
        if instruction.mnemonic == "CALL" and target == self.launch.recorder and self.launch.has_recorder:
            return [(self.record(lanes), lanes)]
        if instruction.mnemonic == "CALL":
            self.in_flight_at_call = set(self.in_flight)
        is_appended = target is not None and index not in self.launch.kernel_ends
        assert not (chosen and others and is_appended), f"{instruction} parts the lanes"
        return [(place, some) for place, some in [(target, chosen), (index + 1, others)] if some and place]

    def record(self, lanes):
        """The return pc is the last part of its input to be stored. Returns the place that it names."""
        start = self.last_store - 8
        inputs = {lane.number: [lane.local[start + 4 * place] for place in range(6)] for lane in lanes}
        [(pc, site)] = {(words[2], words[4]) for words in inputs.values()}
        values = {number: words[0] | words[1] << 32 for number, words in inputs.items() if words[5]}
        if values:
            self.launch.records.append((self.number, site, values))
        for instruction in self.launch.code[self.launch.recorder :]:
            for lane in lanes:
                for name in instruction.writes:
                    lane.file_of(name).pop(name, None)
            if instruction.mnemonic == "RET":
                break
        return pc // WORD_BYTES
