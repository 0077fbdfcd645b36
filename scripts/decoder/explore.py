"""Finds every form of each opcode, and the bits that select among them."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import accumulate, combinations, pairwise
from operator import xor
from random import Random

from .forms import IMMEDIATE, Describer, Form
from .seeds import random_bits
from .words import OPCODE, bits_of, flips, runs, subsets

WINDOW_BITS = 4
EXHAUSTIVE_BITS = 9
RANDOM_MUTANTS = 16
BACKGROUNDS = 6
MOST_SELECTOR_BITS = 14


@dataclass
class Opcode:
    """What is known about one opcode. A sample's form is None where nvdisasm refuses the word."""

    samples: dict[int, Form | None] = field(default_factory=dict)
    selector: int = 0
    layout_count: int = 0
    tried: set[int] = field(default_factory=set)
    mutated: set[Form] = field(default_factory=set)
    modifier_examples: dict[str, int] = field(default_factory=dict)

    def forms(self) -> list[Form]:
        return list(dict.fromkeys(form for form in self.samples.values() if form))

    def choices(self) -> dict[int, Form | None]:
        return {word & self.selector: form for word, form in self.samples.items()}

    def widen_selector(self) -> list[int]:
        """Takes in the bits that change the form. Returns words to ask about where those cannot be told yet."""
        for form in self.forms():
            for word in flips(form.example, form.free_bits):
                if self.samples.get(word, form) != form:
                    self.selector |= word ^ form.example
        while conflict := self.conflict():
            start, end = sorted(conflict, key=lambda word: self.samples[word] is None)
            path = self.walk(start, end)
            if unknown := [word for word in (*flips(start, start ^ end), *path) if word not in self.tried]:
                return unknown
            known = [word for word in path if word in self.samples]
            steps = (one ^ other for one, other in pairwise(known) if self.samples[one] != self.samples[other])
            self.selector |= min(steps, key=int.bit_count)
        return []

    def conflict(self) -> tuple[int, int] | None:
        """Two words of different forms that the selector fails to tell apart."""
        first: dict[int, int] = {}
        pairs = ((first.setdefault(word & self.selector, word), word) for word in self.samples)
        return next(((one, other) for one, other in pairs if self.samples[one] != self.samples[other]), None)

    def walk(self, start: int, end: int) -> list[int]:
        """A bit at a time. Bits that make the word flawed come last, so that few lie between two sound words."""
        steps = sorted((1 << bit for bit in bits_of(start ^ end)), key=lambda step: start ^ step not in self.samples)
        return list(accumulate(steps, xor, initial=start))

    def modifier_bits(self) -> int:
        """Those that change the modifiers of an instruction or of its operands, or spoil it."""
        bits = 0
        for form in self.forms():
            for word in flips(form.example, form.free_bits):
                other = self.samples.get(word)
                if not other or spelling(other) != spelling(form):
                    bits |= word ^ form.example
        return bits

    def mutants(self, form: Form, modifier_bits: int, random: Random) -> list[int]:
        """A modifier's bits are mostly neighbours, and some of its values lie several flips from all known ones."""
        bits = [1 << bit for bit in bits_of(modifier_bits & form.free_bits)]
        changes = [change for start in range(len(bits)) for change in subsets(sum(bits[start : start + WINDOW_BITS]))]
        changes += subsets(sum(bits)) if len(bits) <= EXHAUSTIVE_BITS else map(sum, combinations(bits, 2))
        changes += [random_bits(random) & mask for mask in (form.free_bits, sum(bits)) for _ in range(RANDOM_MUTANTS)]
        return [form.example ^ change for change in changes]

    def novelties(self) -> list[Form]:
        """Samples with a modifier that no earlier one had. It may allow others that the form's example does not."""
        novel = []
        for form in filter(None, self.samples.values()):
            if new := [name for name in form.text.partition(" ")[0].split(".") if name not in self.modifier_examples]:
                self.modifier_examples.update(dict.fromkeys(new, form.example))
                novel.append(form)
        return novel

    def gap_fillers(self) -> list[int]:
        """A value of the selector may have been refused, or flawed, only because of the bits around it."""
        forms, choices = self.forms(), self.choices()
        if not forms:
            return []
        free_bits = forms[0].free_bits & ~self.selector
        examples = [forms[0].example & ~free_bits, *(form.example for form in forms)]
        backgrounds = list(dict.fromkeys(example & ~self.selector for example in examples))[:BACKGROUNDS]
        words = []
        for gap in (value for value in subsets(self.selector) if not choices.get(value)):
            attempts = [background | gap for background in backgrounds]
            flawed = next((word for word in attempts if word in self.tried and word not in self.samples), None)
            words += attempts + (flips(flawed, free_bits) if flawed else [])
        return words

    def questions(self, random: Random) -> list[int]:
        """Neighbours of each form, each value of the selector that has no form yet, and some words at random."""
        forms = self.forms()
        if self.selector.bit_count() > MOST_SELECTOR_BITS:
            raise RuntimeError(f"{forms[0].text} depends on too many bits: {runs(bits_of(self.selector))}")
        starts = forms + self.novelties()
        words = [word for form in starts for word in (form.example, *flips(form.example, form.free_bits))]
        words = [word for word in words + self.gap_fillers() if word not in self.tried]
        if not words and not self.mutated.issuperset(forms):
            bits = self.modifier_bits()
            words = [word for form in forms if form not in self.mutated for word in self.mutants(form, bits, random)]
            self.mutated.update(forms)
        return [word for word in words if word not in self.tried]


def spelling(form: Form) -> str:
    return IMMEDIATE.sub("", form.text)


def explore(describer: Describer, seeds: list[int], random: Random) -> dict[int, Opcode]:
    opcodes: dict[int, Opcode] = defaultdict(Opcode)
    words = seeds
    while words:
        for word in words:
            opcodes[OPCODE.get(word)].tried.add(word)
        for word, form in describer.describe(words).items():
            opcodes[OPCODE.get(word)].samples[word] = form
        words = []
        for number, opcode in opcodes.items():
            layout_count = describer.layouts.count(number)
            if opcode.layout_count not in (0, layout_count):
                # A new layout may show an operand that nvdisasm had left out of the older samples.
                words += [form.example for form in opcode.forms()]
                opcodes[number] = Opcode()
                continue
            opcode.layout_count = layout_count
            words += opcode.widen_selector() + opcode.questions(random)
    return dict(sorted(opcodes.items()))
