"""Writes the fuzz targets' first inputs, from the project's own kernels and captures and the tests' made-up messages.

Usage: seeds.py BUILD_FOLDER TARGET CORPUS_FOLDER
"""

import random
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from daemon.access_model import random_access, record, warp_life
from schema.test_record_tables import DOUBLE, OPCODE, SIGNED, event

from daemon import messages as m
from daemon import wire
from schema import test_copies as cells

REPOSITORY = Path(__file__).resolve().parents[2]
CAPTURES = [REPOSITORY / "examples" / "demo.capture", REPOSITORY / "tests" / "client" / "captures" / "suite.capture"]
CAPTURE_HEADER_BYTES, CHECKSUM_BYTES = 20, 8
HANG_UP = b""
# As CHANGES in fuzz_chunks.c, where a chunk has the number of its kind.
FORMAT, COUNTS, GUARDS, FIGURES, LENGTHS, SITES, GUARDED_PCS = 0, 6, 7, 8, 9, 10, 11
# Where fuzz_cubin.c finds its choices.
ELF_PADDING = 9
# As in fuzz_frames.c.
COMMITS = 4


def join(*events):
    return b"".join(struct.pack("<I", number) + wire.frame(payload) for number, payload in events)


def split(data):
    while data:
        number, size = struct.unpack_from("<II", data)
        yield number, data[8 : 8 + size]
        data = data[8 + size :]


def recorded():
    return [path.read_bytes()[CAPTURE_HEADER_BYTES:-CHECKSUM_BYTES] for path in CAPTURES]


def fields_of(message):
    """By number. A chunk's envelope holds only numbers and bytes."""
    fields = {}
    while message:
        tag, message = wire.take_varint(message)
        value, message = wire.take_varint(message)
        if tag & 7 == wire.DELIMITED:
            value, message = message[:value], message[value:]
        fields[tag >> 3] = value
    return fields


def recorded_chunks():
    number = wire.MESSAGES["Envelope"]["chunk"][1]
    envelopes = [fields_of(payload) for capture in recorded() for _, payload in split(capture)]
    chunks = [fields_of(envelope[number]) for envelope in envelopes if number in envelope]
    return [(chunk[1], chunk[4]) for chunk in chunks]


def made_up_chunks(build):
    """For each kind, the fields of a Chunk."""
    rng, lanes = random.Random(1), (0, 5)
    streams = {
        m.ACCESSES: [random_access(rng, 0, warp) for warp in (0, 0, 1, 2)],
        m.BLOCKS: [record(0, 0, pc, dict.fromkeys(lanes, 0), stamp=(pc, 1)) for pc in (0, 16, 48, 16, 80)],
        m.VALUES: [record(0, 0, 16, dict.fromkeys(lanes, part << 40 | 7), part) for part in range(4)],
        m.WARPS: warp_life(0, 0, 3, 100),
        m.EVENTS: event(0, (SIGNED, -1)) + event(1, (SIGNED, 7), (DOUBLE, 0.5), (OPCODE, 0)),
    }

    def encode(records):
        command = [build / "tests" / "daemon" / "chunk-tool", *["--stamped"] * bool(records[0].stamp)]
        text = "".join(each.line() for each in records)
        return {"record_count": len(records), "data": subprocess.check_output(command, input=text.encode())}

    return {kind: encode(records) for kind, records in streams.items()}


def session(*records, **fields):
    process = [m.HELLO, m.process_start(session_token="old"), *records, m.PROCESS_END, HANG_UP]
    return join((0, m.session_start(**fields)), *[(1, envelope) for envelope in process], (0, m.session_end()))


def made_up_sessions(build):
    code = m.code(memory_sites=[m.memory_site(16)], guarded_pcs=[64], machine_code=bytes(96))
    kernel = m.kernel(code=code, line_table_hash="1", line_sequences=bytes(12))
    table = {"line_table": {"hash": "1", "debug_line": b"", "debug_str": b""}}
    results = m.memory((1, 32, 128, 4, 4)) | m.guards((0, 5)) | {"thread_instructions": [6], "probe_counters": [1]}
    counted = m.launch(0, device_id=0, start_ns=10, end_ns=20, counts=m.ONE_WARP, **results)
    names = m.probe((m.EVENT, 0, "hit"), (m.FORMAT, 1, "%d %f %s"), (m.COUNTER, 0, "n", 2))
    events = [m.nvtx_range(1), m.copy(device_id=0), m.allocation(4096, 4096, 1), m.release(4096, 9)]
    timeline = m.timeline(*events, {"call_site": {"id": 1, "frames": "main"}})
    running = [
        m.announce(1),
        m.positions(1, (0, 0, 0, 16, 1)),
        m.diagnostic(launch_seq=1),
        m.launch(1, end_ns=9),
        m.CHECKPOINT,
    ]
    yield session(
        m.device(),
        names,
        table,
        kernel,
        counted,
        m.launches(range(1, 3), counts=m.ONE_WARP, queued_ns=-9, start_ns=-5, end_ns=30),
    )
    yield session(m.device(), m.kernel(code=None, code_hash=None), timeline, *running)
    for kind, chunk in made_up_chunks(build).items():
        sent, end = m.chunk(0, chunk, kind=kind), m.launch(0, records_produced=2 * chunk["record_count"])
        yield session(names, m.kernel(), m.announce(0), sent, sent, end, max_bytes=1 if kind == m.BLOCKS else None)


def captures(build):
    yield from made_up_sessions(build)
    yield from recorded()


def on(connection, *envelopes):
    return [(connection, envelope) for envelope in envelopes]


def alone(*records):
    """A process that is its own launcher."""
    return on(0, m.HELLO, m.session_start(), m.process_start(), *records)


def summed_launches():
    """Their sums span two transactions, and the second input has more rows of each kind than one statement takes."""
    for sites, length in (2, 6), (34, 34):
        pcs = range(0, 16 * length, 16)[-sites:]
        code = m.code(memory_sites=[m.memory_site(pc) for pc in pcs], guarded_pcs=list(pcs))
        if length > 6:
            blocks = [{"pc": 0, "length": length, "loop_depth": 0}]
            code |= {"opcodes": [0] * length, "blocks": blocks, "counting_block_lengths": [1] * length}
        results = m.memory(*[(1, 32, 128, 4, 4)] * sites) | m.guards(*[(0, 5)] * sites)
        results |= {"counts": m.counts(*[(2, 40)] * len(code["counting_block_lengths"]))}
        results |= {"queued_ns": 5, "start_ns": 10, "end_ns": 20, "records_produced": 1, "records_lost": 1}
        first, rest = m.launch(0, **results), m.launch(1, **results)
        yield join(*alone(m.kernel(code=code)), (COMMITS, first), (0, rest))


def upkeep():
    traced = alone(m.kernel(), m.launch(0, counts=m.ONE_WARP), m.PROGRESS_REQUEST, m.PROCESS_END, m.session_end())
    yield join(*traced, *on(1, m.HELLO, m.symbols()))
    for rule in {"ended_before_ns": 2**62}, {"session_ids": [1], "dry_run": True}:
        yield join(*traced, *on(1, m.HELLO, {"status_request": {}}, {"removal_request": rule}))


def attach():
    registration = {"registration": {"version": 1, "mode": 1, "command": "./app"}}
    request = {"attach_request": {"pid": 1, "options": [{"name": "collect", "value": "counts"}]}}
    launcher = on(0, m.HELLO, {"list_request": {}}, m.session_start(), {"invitation": {"pid": 1}}, request)
    hello = {"hello": {"version": 1, "attach_token": "old"}}
    guest = on(3, hello, m.process_start(session_token="old"), m.kernel(), m.launch(0), m.PROCESS_END)
    ending = [(1, {"attached": {}}), (2, {"detach_request": {"pid": 1}}), (1, {"detached": {}})]
    return join((1, registration), *launcher, *guest, *ending)


def frames(build):
    # The demo is the shorter of the recorded captures.
    yield from (join((0, m.HELLO)) + capture for capture in [*made_up_sessions(build), recorded()[0]])
    yield from [*summed_launches(), *upkeep(), attach()]


def chunks(build):
    made_up = [(kind, chunk["data"]) for kind, chunk in made_up_chunks(build).items()]
    yield from (join((FORMAT, b"%+5d %.3f %s %%"), chunk, chunk) for chunk in made_up)
    yield from map(join, recorded_chunks())
    yield join((m.ACCESSES, subprocess.check_output([build / "tests" / "fuzz" / "ring-tool"], input=ring_cells())))
    layout = [(LENGTHS, (1, 2, 2, 1)), (SITES, (16, 0, 0, 4, 1)), (GUARDED_PCS, (64,))]
    layout = [(number, struct.pack(f"<{len(words)}I", *words)) for number, words in layout]
    guards, figures = bytes([1, 3, 0, 5, 0, 5]), bytes([1, 31, 1, 32, 64, 4, 4, 0, 105])
    yield join(*layout, (COUNTS, m.ONE_WARP), (GUARDS, guards), (FIGURES, figures), made_up[1])


def ring_cells():
    even = cells.record(cells.GLOBAL, cells.LOAD, 2, cells.BUFFER, mask=2**32 - 1, lane_stride=4)
    trimmed = cells.record(cells.GLOBAL, cells.TRIMMED_LOAD, 4, cells.BUFFER + 3)
    bulk = cells.copy(cells.GLOBAL, cells.LOAD, cells.BUFFER, cells.BULK, 16)
    tensor = cells.copy(cells.SHARED, cells.STORE, cells.HAS_RANK, cells.MULTICAST | cells.IM2COL, 7, (1, 2, 3))
    head = cells.record(cells.GLOBAL, cells.STORE, 3, cells.BUFFER, mask=5)[:-4] + struct.pack("<I", cells.ORIGIN_CELL)
    return even + trimmed + bulk + tensor + head + 2 * struct.pack("<QII", cells.BUFFER, 0, cells.LANE_CELL)


def ring(build):
    for start, abandoned, writers_died in [(0, 0, 0), (2**32 - 3, 1, 0), (100, 0, 1)]:
        setup = struct.pack("<IIIBBH", start, 64, abandoned, 0, writers_died, 0)
        yield setup + ring_cells() + bytes(32) + ring_cells()


def cubin_paths(build):
    return sorted((build / "tests" / "fuzz").glob("*.cubin"))


def cubins(build):
    rng = random.Random(1)
    for image in map(Path.read_bytes, cubin_paths(build)):
        for function in range(8):
            yield image[:ELF_PADDING] + bytes([function, *rng.randbytes(2)]) + image[ELF_PADDING + 3 :]


def fatbins(build):
    cubin = min(cubin_paths(build), key=lambda path: path.stat().st_size)
    ptx = REPOSITORY / "tests" / "sass" / "cubins" / "texture.ptx"
    images = [f"--image3=kind=elf,sm=90,file={cubin}", f"--image3=kind=ptx,sm=90,file={ptx}"]
    commands = [
        *[
            ["fatbinary", f"--create={mode}", "-64", "--compress-all", f"--compress-mode={mode}", *images]
            for mode in ("none", "speed", "size")
        ],
        ["ld", "-r", "-b", "binary", "-o", "data.o", "speed"],
        ["objcopy", "--rename-section", ".data=.nv_fatbin", "data.o", "linked.o"],
        ["ar", "rcD", "archive.a", "data.o", "linked.o"],
    ]
    with tempfile.TemporaryDirectory() as folder:
        for command in commands:
            subprocess.run(command, cwd=folder, check=True)
        return [path.read_bytes() for path in [cubin, *sorted(Path(folder).iterdir())]]


SEEDS = {"capture": captures, "chunks": chunks, "cubin": cubins, "fatbin": fatbins, "frames": frames, "ring": ring}

if __name__ == "__main__":
    build_folder, target, corpus = sys.argv[1:]
    for index, seed in enumerate(SEEDS[target](Path(build_folder))):
        (Path(corpus) / f"{index:03}").write_bytes(seed)
