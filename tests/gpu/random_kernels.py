"""Writes random CUDA kernels. Their results do not depend on the order in which threads run.

python3 random_kernels.py FIRST_SEED COUNT
"""

import random
import sys
from dataclasses import dataclass, replace

VARIABLES = [3, 6, 12, 24, 60, 120, 260]
REGISTER_LIMITS = [None, None, 32, 40, 64, 128]
THREADS = [32, 33, 48, 64, 96, 100, 128]
OPERATIONS = [
    "{a} + {b} * {k}u",
    "({a} ^ {b}) + {k}u",
    "__funnelshift_l({a}, {b}, {c})",
    "__umulhi({a}, {b} | 1) + {c}",
    "__brev({a}) - __popc({b})",
    "min({a}, {b}) + max({c}, {k}u)",
    "{a} < {b} ? {c} : {k}u",
    "{a} / ({b} >> 20 | 1)",
    "uint32_t(wide({a}, {b}) % (wide({c} >> 24, {k}u) | 1))",
    "__float_as_uint(sqrtf({a}) / float({b} | 1))",
    "__double2loint(double({a}) / double({b} | 1))",
    "{a} + argument * {k}u + blockIdx.x",
    "{a} + constants[{b} % 16]",
]
INDICES = ["thread", "thread * {stride}", "thread / {stride}", "{a}", "argument", "thread * 32 + thread / 8"]
LOADS = {"uint8_t": "{}", "uint16_t": "{}", "uint32_t": "{}", "uint2": "fold({})", "uint4": "fold({})"}


@dataclass(frozen=True)
class Place:
    """What is known of the threads that reach a statement."""

    depth: int = 0
    loops: int = 0
    # Names the lanes that are here together, if that is known.
    mask: str | None = "warp_mask"
    has_whole_block: bool = True

    def inside(self, **changes):
        return replace(self, depth=self.depth + 1, **changes)

    def diverged(self, mask=None, **changes):
        return self.inside(mask=mask, has_whole_block=False, **changes)


class Kernel:
    def __init__(self, seed):
        self.seed, self.random = seed, random.Random(seed)
        self.variables = self.random.choice(VARIABLES)
        # Real kernels use a few features each, and a rare one would otherwise hide what its absence allows.
        self.features = {feature for feature in FEATURES if self.random.random() < 0.55}
        # The hardware counts an indirect jump again for each target, so most kernels are kept comparable.
        if seed % 5 != 4:
            self.features.discard(Kernel.indirect)

    def variable(self):
        return f"v{self.random.randrange(self.variables)}"

    def fill(self, pattern):
        operands = {name: self.variable() for name in "abc"}
        return pattern.format(**operands, k=self.random.getrandbits(32), stride=self.random.choice([2, 3, 8, 33]))

    def pick(self, *patterns):
        return self.fill(self.random.choice(patterns))

    def condition(self):
        return self.pick("{a} & 4", "{a} < {b}", "{a} % 7 == 0", "threadIdx.x % {stride} != 0", "threadIdx.x < 40")

    def update(self, value):
        return f"{self.variable()} += {value};"

    def arithmetic(self, _):
        return self.update(self.pick(*OPERATIONS[: 7 if self.random.random() < 0.7 else None]))

    def branch(self, place):
        taken, mask = f"taken{place.depth}", f"mask{place.depth}"
        vote = f"uint32_t {mask} = __ballot_sync({place.mask}, {taken}) & {place.mask};" if place.mask else ""
        sides = (mask, f"({place.mask} & ~{mask})") if place.mask else (None, None)
        bodies = [self.block(place.diverged(side)) for side in sides]
        otherwise = f"else {bodies[1]}" if self.random.random() < 0.6 else ""
        return f"{{ bool {taken} = {self.condition()}; {vote}\nif ({taken}) {bodies[0]} {otherwise} }}"

    def uniform_branch(self, place):
        return f"if ((argument + blockIdx.x) >> {self.random.randrange(4)} & 1) {self.block(place.inside())}"

    def switch(self, place):
        count = self.random.choice([3, 9])
        bodies = (self.block(place.diverged(), most=1) for _ in range(count))
        cases = "\n".join(
            f"case {number}: {body} {self.pick('break;', 'break;', '')}" for number, body in enumerate(bodies)
        )
        return f"switch ({self.variable()} % {count + 1}) {{\n{cases}\n}}"

    def repeat(self, place, trips, body):
        turn, end = f"turn{place.depth}", f"end{place.depth}"
        unroll = f"\n#pragma unroll {self.random.choice([1, 1, 2])}\n"
        return f"{unroll}for (uint32_t {turn} = 0, {end} = {trips}; {turn} < {end}; {turn}++) {{ {body} }}"

    def loop(self, place):
        inner = place.diverged(loops=place.loops + 1)
        leave = f"if ({self.condition()}) {self.pick('break', 'continue')};"
        return self.repeat(place, f"{self.variable()} % 5", f"{self.block(inner)} {leave} {self.arithmetic(inner)}")

    def uniform_loop(self, place):
        return self.repeat(place, "2 + argument % 3", self.block(place.inside(loops=place.loops + 1)))

    def shuffle(self, place):
        mask = place.mask
        return self.update(
            self.pick(
                f"__shfl_sync({mask}, {{a}}, __ffs({mask}) - 1)",
                f"__shfl_sync({mask}, {{a}}, neighbour({mask}, {{b}}))",
                f"__ballot_sync({mask}, {{a}} & 1) & {mask}",
                f"__match_any_sync({mask}, {{a}} & 3)",
                f"__reduce_add_sync({mask}, {{a}})",
                f"(__syncwarp({mask}), __any_sync({mask}, {{a}} < {{b}}))",
            )
        )

    def exchange(self, _):
        index = self.pick(*INDICES)
        read = self.update(f"exchanged[({index}) % blockDim.x] + __syncthreads_count({self.condition()})")
        return f"exchanged[threadIdx.x] = {self.variable()}; __syncthreads(); {read} __syncthreads();"

    def shared(self, _):
        own = "own[threadIdx.x * 4 + {a} % 4]"
        return self.pick(f"{own} ^= {{b}};", f"{{c}} += {own};", "atomicAdd(&bins[{a} % 32], {b});")

    def load(self, _):
        kind, use = self.random.choice(list(LOADS.items()))
        return self.update(use.format(f"load<{kind}>(in, {self.pick(*INDICES)})"))

    def store(self, _):
        return self.pick("out[thread * 4 + {a} % 4] += {b};", "atomicAdd(&out[OWN_WORDS + {a} % 32], {b});")

    def local(self, _):
        return self.pick("stack[{a} % 8] += {b};", "{a} += stack[{b} % 8];")

    def call(self, _):
        calls = ["scramble({a}, {b})", "recurse({a} % 3, {b})", "({a} & 2 ? scramble : fetch_sum)({b}, {c})"]
        return self.update(self.pick(*calls))

    def indirect(self, _):
        return self.update(self.pick("functions[{a} % 2]({b}, {c})", "jump({a} % 4, {b})"))

    def statement(self, place):
        allowed = [kind for kind, fits in FEATURES.items() if kind in self.features and fits(place)]
        return self.random.choice([Kernel.arithmetic, *allowed])(self, place)

    def block(self, place, most=3):
        return "{\n" + "\n".join(self.statement(place) for _ in range(self.random.randint(1, most))) + "\n}"

    def definition(self):
        limit, numbers = self.random.choice(REGISTER_LIMITS), range(self.variables)
        # Volatile loads stay where they are, so every variable is live from the start to the end.
        start = "".join(f"uint32_t v{i} = ((const volatile uint32_t *)in)[thread + {i * 7}];\n" for i in numbers)
        body = "\n".join(self.statement(Place()) for _ in range(self.random.randint(4, 9)))
        result = "".join(f"result = result * 31 + v{i};\n" for i in numbers)
        return f"""extern "C" __global__ void {f"__maxnreg__({limit})" if limit else ""} random_{self.seed}(PARAMETERS)
{{
BEGIN_KERNEL({int(Kernel.shared in self.features)}, {int(Kernel.local in self.features)});
{start}{body}
END_KERNEL();
if ({self.condition()} && argument & 1) return;
{self.block(Place().diverged()) if Kernel.shared not in self.features else ""}
{result}out[thread * 4] += result;
}}"""

    def entry(self):
        shape = f"{self.random.randint(1, 3)}, {self.random.choice(THREADS)}, {self.random.getrandbits(16)}"
        return f"{{ {self.seed}, random_{self.seed}, {shape} }},"


def is_shallow(place):
    return place.depth < 3


def can_loop(place):
    return is_shallow(place) and place.loops < 2


# Each kind of statement, and where it may stand.
FEATURES = {
    Kernel.branch: is_shallow,
    Kernel.uniform_branch: is_shallow,
    Kernel.switch: lambda place: place.depth < 2,
    Kernel.loop: can_loop,
    Kernel.uniform_loop: can_loop,
    Kernel.indirect: is_shallow,
    Kernel.shuffle: lambda place: place.mask,
    Kernel.exchange: lambda place: place.has_whole_block,
    **dict.fromkeys([Kernel.shared, Kernel.load, Kernel.store, Kernel.local, Kernel.call], lambda _: True),
}


def source(seeds):
    """A file that adds its kernels to those that programs/random_main.cu runs."""
    kernels = [Kernel(seed) for seed in seeds]
    lines = ['#include "random_kernel.cuh"', *(kernel.definition() for kernel in kernels)]
    return "\n".join([*lines, "static Registration registration({", *(kernel.entry() for kernel in kernels), "});\n"])


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    print(source(range(first, first + count)))
