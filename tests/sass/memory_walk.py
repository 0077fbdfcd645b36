"""Takes a model warp through a twin's blocks with made-up addresses, and notes what its probes should count."""

import re
from collections import defaultdict

import memory_model
from memory_warp import LANES, LOCAL_WINDOW, SHARED_WINDOW, LaneView, Warp
from twin_accesses import (
    BULK,
    COPY_EXTENT,
    COPY_FORM,
    GENERIC,
    GLOBAL,
    KIND_SHIFT,
    LOAD,
    LOCAL,
    SHARED,
    SPACE_SHIFT,
    TRIMMED_LOAD,
    WIDTH_SHIFT,
    Calls,
    expected_inputs,
    family_of,
)
from twin_effects import argument_offset, kernel_registers
from twin_lane import STACK_TOP, WORD, address_terms, next_register
from twin_listing import WORD_BYTES
from twin_roles import is_in_callee, roles_of

CONSTANT = 3
MASKS = [1, 0xFF, 0xFFFF, 0x00FF00FF, 0x55555555, 0x33333333, 0x01010101, 0xFFFFFFFE, 1 << 31]
BASE = re.compile(r"(R\d+)(\.64|\.U32)?(\.X\d+)?")


def random_lanes(random):
    bits = random.getrandbits
    mask = random.choice([WORD] * 5 + [random.choice(MASKS), bits(32), bits(32) & bits(32)])
    return [lane for lane in LANES if mask >> lane & 1] or [5]


def random_elements(random):
    """Evenly spaced or random. Lanes that differ only in `shared_bits` of their number have the same."""
    stride, span = random.choice([0, 1, 1, 1, 1, 1, 2, 3, 8, 17, 32, None, None]), 2 << random.randrange(9)
    elements, shared_bits = [], 0
    for lane in LANES:
        if lane == 0 or (lane % 8 == 0 and random.random() < 0.15):
            shared_bits = random.choice([0, 0, 1, 2, 2, random.randrange(32)])
        own = random.randrange(span) if stride is None else len(set(elements)) * stride
        elements.append(elements[lane & ~shared_bits] if lane & shared_bits else own)
    return elements


def space_of(generic_address):
    return {SHARED_WINDOW: SHARED, LOCAL_WINDOW: LOCAL}.get(generic_address >> 32, GLOBAL)


def cost_of(instruction, space, addresses, width):
    if space == SHARED:
        return memory_model.shared_cost(addresses, width, instruction.name)
    return (memory_model.global_cost if space == GLOBAL else memory_model.local_cost)(addresses, width)


class Walk:
    """`sites` and `guards` get the figures. Those in `unsure` met addresses that a GPU would refuse as misaligned."""

    def __init__(self, twin, seed=1):
        self.twin, self.warp = twin, Warp(argument_offset(twin), seed, twin.before.target)
        self.random, self.all_kept = self.warp.random, kernel_registers(twin)
        self.before = {each.site: range(each.whole.start, each.moved.start) for each in twin.stretches}
        self.after = {each.site + len(each.moved) - 1: each for each in twin.stretches}
        self.sites, self.guards = defaultdict(lambda: [0] * 5), defaultdict(lambda: [0] * 2)
        self.costless, self.unsure, self.aimed = set(), set(), set()

    def run(self, rounds):
        roles = [role for role in roles_of(self.twin) if not is_in_callee(self.twin, role.resize)]
        for role in roles or [None]:
            for block in role.way(self.twin.blocks) if role else self.twin.blocks:
                for _ in range(rounds):
                    self.visit(block, role)

    def keep_for(self, index, role):
        self.kept = role.touches if role and index in role.later else self.all_kept

    def visit(self, block, role):
        self.warp.active = self.choose_lanes(block, role)
        self.keep_for(block[0], role)
        self.overwrite(self.kept)
        self.warp.registers["R1"] = [STACK_TOP] * len(LANES)
        for index in block:
            own = self.twin.original[index]
            if family_of(own) and index not in self.twin.collective_insides:
                self.aim(index, own)
                self.note_accesses(index, own)
            elif own.mnemonic == "LDC" and own.guard != "!PT":
                self.note_constant(index, own)
            if own.guard:
                self.note_guard(index, own)
            if role:
                self.keep_for(index, role)
            self.run_probes(self.before.get(index, []))
            self.overwrite(own.writes - {"R1"})
            if stretch := self.after.get(index):
                self.run_probes(self.twin.probes_after(stretch))

    def choose_lanes(self, block, role):
        """A kernel and a role start with a whole warp, which sets up the registers that the counter keeps."""
        is_start = block[0] == 0 or (role and min(role.later - set(range(role.resize)), default=None) in block)
        return list(LANES) if is_start else random_lanes(self.random)

    def overwrite(self, names):
        for name in sorted(names):
            if name.startswith("U"):
                values = [self.random.getrandbits(1) if "P" in name else self.random.getrandbits(16) * 16] * len(LANES)
            elif name.startswith("P"):
                lanes, flipped = set(random_lanes(self.random)), self.random.random() < 0.35
                values = [int((lane in lanes) != flipped) for lane in LANES]
            else:
                values = [self.random.getrandbits(20) * 16] * len(LANES)
            self.warp.registers[name] = values
        self.aimed -= set(names)

    def aim(self, index, own):
        """Gives each address's base a pattern, unless an earlier instruction's is still in it."""
        calls = Calls(LaneView(self.warp, 0), index, own)
        width = 16 if own.mnemonic in ("LDSM", "STSM") else 1 << calls.width
        for operand in calls.addresses:
            base = BASE.fullmatch(address_terms(operand)[0])
            if not base or base[1] in self.aimed | {"R1"}:
                continue
            offset = sum(int(term, 16) for term in address_terms(operand) if "0x" in term)
            start = self.random.choice([0x4000, 0x4000, 0x4000 + self.random.randrange(64) * width, -64]) - offset
            bases = [start + element * width for element in random_elements(self.random)]
            if "ZFILL" in own.modifiers and operand == calls.addresses[-1] and self.random.random() < 0.5:
                bases = [each + self.random.randrange(width) for each in bases]
            self.set_base(own, base, bases)

    def set_base(self, own, base, bases):
        self.aimed.add(base[1])
        if base[2] == ".64":
            highs = [SHARED_WINDOW, LOCAL_WINDOW, 9] if own.mnemonic in ("LD", "ST", "ATOM") else [8, 9]
            highs = self.random.choice([highs, *([high] for high in highs)])
            bases = [each + (self.random.choice(highs) << 32) for each in bases]
            self.warp.registers[next_register(base[1])] = [each >> 32 for each in bases]
            self.aimed.add(next_register(base[1]))
        self.warp.registers[base[1]] = [each & WORD for each in bases]

    def note_accesses(self, index, own):
        inputs = {lane: expected_inputs(LaneView(self.warp, lane), index, own) for lane in self.warp.active}
        for side, (_, site, _, copy) in enumerate(inputs[self.warp.active[0]]):
            space, kind, width = site >> SPACE_SHIFT & 3, site >> KIND_SHIFT & 3, 1 << (site >> WIDTH_SHIFT & 7)
            addresses = {lane: calls[side][0] for lane, calls in inputs.items() if calls[side][2]}
            if site & GENERIC:
                addresses = {lane: at for lane, at in addresses.items() if space_of(at) == space}
            if site & GENERIC and space == LOCAL:
                addresses = {lane: at % (1 << 24) for lane, at in addresses.items()}
            key = index * WORD_BYTES, space, LOAD if kind == TRIMMED_LOAD else kind
            unread = sum(at % width for at in addresses.values())
            if copy:
                size, cost = len(addresses) * (copy[COPY_EXTENT] & 0xFFFF) * 16 * bool(copy[COPY_FORM] & BULK), None
            else:
                size, cost = (
                    len(addresses) * width - unread * (kind == TRIMMED_LOAD),
                    cost_of(own, space, addresses, width),
                )
            if cost and unread and kind != TRIMMED_LOAD:
                self.unsure.add(key)
            self.note(key, len(addresses), size, cost)

    def note_constant(self, index, own):
        lanes = len(self.warp.passing(own))
        bits = next((int(each.lstrip("US")) for each in own.modifiers if re.fullmatch(r"[US]?\d+", each)), 32)
        self.note((index * WORD_BYTES, CONSTANT, LOAD), lanes, lanes * bits // 8, None)

    def note(self, key, lanes, size, cost):
        if not cost:
            self.costless.add(key)
        for place, amount in enumerate([bool(lanes), lanes, size, *(cost or ())]):
            self.sites[key][place] += amount

    def note_guard(self, index, own):
        passing = len(self.warp.passing(own))
        self.guards[index * WORD_BYTES][0] += not passing
        self.guards[index * WORD_BYTES][1] += len(self.warp.active) - passing

    def run_probes(self, places):
        if not places:
            return
        twin, warp = self.twin, self.warp
        before, index = {name: warp.get(name) for name in self.kept}, places[0]
        warp.local.clear()
        while index < places.stop:
            target = twin.target(index) if warp.step(twin.code[index]) else index + 1
            assert index < target <= places.stop, f"{twin.describe(index)} leaves its probe"
            index = target
        lost = [name for name, values in before.items() if warp.get(name) != values]
        assert not lost, f"the probe from {twin.describe(places[0])} changes the kernel's {lost}"
