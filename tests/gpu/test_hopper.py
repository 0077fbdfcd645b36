"""`lane_accesses` against a model of programs/hopper.cu. The compiler reorders accesses, so order is not compared."""

from collections import Counter, namedtuple
from itertools import product

import pytest

pytestmark = pytest.mark.gpu

RESULTS, BARRIER, MAP_BYTES, IM2COL_MAP, RESULTS_MAP = 1 << 18, 8192, 128, 5, 6

# These fill the tile and fold it into the results.
PLAIN_OPCODES = "'LDS', 'STS', 'LDG', 'STG'"
# Global addresses are from the program's data, shared ones from its tile, and `map` is an index. NULL is "".
Row = namedtuple("Row", "opcode space kind width address rank multicast map coordinates offsets", defaults=[""] * 5)

WAIT = Row("SYNCS", "shared", "load", 8, BARRIER)
OWN_BARRIER = Row("SYNCS", "shared", "atomic", 8, BARRIER)


def atomics(_, i):
    own = RESULTS + 64 * i
    reductions = [Row("REDG", "global", "atomic", width, own + at) for width, at in [(4, 0), (8, 8), (16, 16), (4, 40)]]
    exchanges = [Row("ATOMG", "global", "atomic", width, own + at) for width, at in [(8, 32), (16, 48)]]
    shared = [Row("ATOMS", "shared", "atomic", width, 16 * i + at) for width, at in [(4, 0), (8, 8)]]
    anywhere = [Row("ATOM", "shared", "atomic", 4, 4096 + 4 * i, 0), Row("ATOM", "global", "atomic", 4, own + 4)][i % 2]
    return [*reductions, *exchanges, *shared, anywhere]


def async_copies(_, i):
    def copy(to, source, width, read):
        load = Row("LDGSTS", "global", "load", read, 256 + 32 * i + source)
        return [load] * bool(read) + [Row("LDGSTS", "shared", "store", width, 80 * i + to)]

    copies = copy(4, -8, 4, 4) + copy(8, 4096, 8, i % 9) + copy(16, 0, 16, i % 17) + copy(32, 16, 16, 5)
    copies += copy(48, 0, 16, 16 if i % 3 else 0) + copy(64, 64, 16, 16) * (i % 4 == 0)
    return copies + [OWN_BARRIER._replace(opcode="ARRIVES"), WAIT] + [OWN_BARRIER] * (i == 0)


def matrices(_, i):
    forms = product([("LDSM", "load"), ("STSM", "store")], [8, 16, 32])
    return [
        Row(opcode, "shared", kind, 16, 1024 * place + i * 5 % 64 * 16)
        for place, ((opcode, kind), rows) in enumerate(forms)
        if i % 32 < rows
    ]


def neighbours(block, i):
    forms = [("LD", "load", 4, 0), ("ST", "store", 4, 4), ("ATOM", "atomic", 4, 8), ("ST", "store", 4, 12)]
    forms += [("STAS", "store", 4, 16), ("STAS", "store", 16, 32), ("REDAS", "atomic", 8, 48)]
    rank = (block + i) % 4
    remote = [Row(opcode, "shared", kind, width, 64 * i + at, rank) for opcode, kind, width, at in forms]
    return [*remote, OWN_BARRIER._replace(rank=rank), WAIT] + [OWN_BARRIER] * 2 * (i == 0)


def bulk_copies(block, i):
    if i != 35:
        return [WAIT] + [OWN_BARRIER] * (i == 0)
    rank, size = block % 2, 1024 + 16 * block
    multicast = [Row("UBLKCP", "global", "load", 64, 512), Row("UBLKCP", "shared", "store", 64, 2048, rank, 3)]
    return [
        *(Row("UBLKCP", "global", "load", size, 4096 * block), Row("UBLKCP", "shared", "store", size, 0, rank)),
        *multicast * (rank == 0),
        *(Row("UBLKCP", "shared", "load", 48, 4096), Row("UBLKCP", "shared", "store", 48, 3072, 1 - rank)),
        *(Row("UBLKRED", "shared", "load", 32, 4096), Row("UBLKRED", "shared", "atomic", 32, 3584, 1 - rank)),
        *(
            Row("UBLKCP", "shared", "load", 96, 5120),
            Row("UBLKCP", "global", "store", 96, RESULTS + 8192 + 128 * block),
        ),
        *(Row("UBLKRED", "shared", "load", 80, 6144), Row("UBLKRED", "global", "atomic", 80, RESULTS + 12288)),
        *(OWN_BARRIER, WAIT),
    ]


def tensor_copies(block, i):
    def load(to, tensor, coordinates, offsets="", multicast=""):
        both = {"map": tensor, "coordinates": coordinates, "offsets": offsets}
        shared = Row("UTMALDG", "shared", "store", "", to, block % 2, multicast, **both)
        return [Row("UTMALDG", "global", "load", "", "", **both), shared]

    def store(opcode, kind, source, coordinates):
        both = {"map": RESULTS_MAP, "coordinates": coordinates}
        return [Row(opcode, "shared", "load", "", source, **both), Row(opcode, "global", kind, "", "", **both)]

    if i:
        return [WAIT]
    x, y = 4 * block, block
    rows = load(0, 0, f"[{x}]") + load(128, 1, f"[{x},-1]") + load(256, 2, f"[{x},{y},2]")
    rows += load(384, 4, f"[{x},1,2,{y},7]") + load(512, IM2COL_MAP, f"[{x},0,1,{y}]", offsets="[1,2]")
    rows += load(640, 3, f"[{x},3,{y},9]", multicast=3) * (block % 2)
    rows += store("UTMASTG", "store", 1024, f"[{x},{y}]") * (y != 1) + store("UTMAREDG", "atomic", 1152, f"[{x},40]")
    return [*rows, OWN_BARRIER, OWN_BARRIER, WAIT]


GRIDS = {
    atomics: (1, 40),
    async_copies: (2, 50),
    matrices: (2, 64),
    neighbours: (8, 40),
    bulk_copies: (4, 64),
    tensor_copies: (4, 32),
}


def traced_rows(trace, kernel):
    [places] = (line.split()[1:] for line in trace.process.stderr.splitlines() if line.startswith("places "))
    data, tile, maps = places
    rows = trace.decoded(
        f"""SELECT block, 32 * warp + lane, opcode, space, kind, width,
                   address - iif(space = 'global', {data}, {tile}), cluster_rank, multicast,
                   (descriptor - {maps}) / {MAP_BYTES}, coordinates, im2col_offsets
            FROM launches l JOIN lane_accesses a ON a.launch_id = l.id
            JOIN instructions i ON i.kernel_id = l.kernel_id AND i.pc = a.pc
            WHERE kernel_name = '{kernel}' AND opcode NOT IN ({PLAIN_OPCODES})"""
    )
    counts = Counter((block, thread, Row(*row)) for block, thread, *row in rows)
    # A thread asks the barrier as often as it takes.
    return Counter({key: 1 if key[2] == WAIT else count for key, count in counts.items()})


def differences(trace, model):
    threads = product(*map(range, GRIDS[model]))
    expected = Counter((block, thread, row) for block, thread in threads for row in model(block, thread))
    traced = traced_rows(trace, model.__name__)
    for label, rows in ("missing", expected - traced), ("extra", traced - expected):
        first_of_each = {row[:4]: (block, thread, *row) for block, thread, row in reversed(rows)}
        for example in list(first_of_each.values())[-4:]:
            yield f"{model.__name__}: {rows.total()} {label}, such as {example}"


@pytest.mark.parametrize(
    "variables",
    [{}, {"GPUTRACE_TIER": "spill", "GPUTRACE_RINGS": 1, "GPUTRACE_RING_BYTES": 2048}],
    ids=["roomy", "tight"],
)
def test_every_address_equals_the_model(lab, variables):
    kernels = [model.__name__ for model in GRIDS]
    trace = lab.unchanged("hopper", *kernels, "textures", collect="all", **variables)
    trace.assert_whole(allowed=["accesses_not_decoded"])
    found = [difference for model in GRIDS for difference in differences(trace, model)]
    assert not found, "\n".join(found)
    assert trace.causes() == {"accesses_not_decoded": 3}, "only the three warps that read a texture"
