"""Sessions that between them put rows in every stored table, each with numbers of its own."""

import random

from daemon.access_model import random_access, record

from daemon import messages as m

SITES = [m.memory_site(16), m.memory_site(16, space="shared"), m.memory_site(48, kind="store", has_cost=False)]
CODE = m.code(memory_sites=SITES, guarded_pcs=[64], machine_code=bytes(range(96)))
# What SQL, tab-separated text, a URL or printf would each take for their own.
ODD_TEXT = 'a\'); DROP TABLE x; --\t\\N\n"é" %s%00&b=$(c)' + "long" * 40


def measured_launch(seq, rng, **fields):
    loops = rng.randrange(2, 1000)
    return m.launch(
        seq,
        counts=m.counts((1, 32), (loops, 31 * loops), (loops, 30 * loops), (1, 32)),
        start_ns=10_000 * seq,
        end_ns=10_000 * seq + loops,
        **m.memory((loops, 31 * loops, 124 * loops, 9 * loops, 4 * loops), (1, 32, 128, 2, 1), (1, 8, 32, 0, 0)),
        **m.guards((1, 40)),
        **fields,
    )


def process_records(encode_chunk, seed):
    rng = random.Random(seed)
    accesses = [random_access(rng, block, 0) for block in range(3) for _ in range(4)]
    for access in accesses:
        access.space = rng.choice(["global", "shared"])
    warp_start = record(0, 0, 0, dict.fromkeys(range(32), 0), part=0, stamp=(500 + seed, 3))
    own = {"name": f"own{seed}", "mangled_name": f"_Z3own{seed}"}
    return [
        m.device(id=1, uuid=f"GPU-own{seed}"),
        m.device(),
        {"line_table": {"hash": "1ab1e", "debug_line": b"lines", "debug_str": b"names"}},
        m.kernel(id=1, code=m.code(), line_table_hash="1ab1e", **own),
        m.kernel(code=CODE),
        m.kernel(id=2, code=CODE | {"selected_first_pc": 16, "guarded_pcs": []}),
        m.probe((m.COUNTER, 0, f"hits{seed}")),
        m.timeline(
            m.nvtx_range(1, name=ODD_TEXT, end_ns=3000 + seed),
            m.copy(kind="peer", device_id=0, source_device_id=1, destination_device_id=0, range_id=1),
            {"call_site": {"id": 1, "frames": f"app+{seed}"}},
            m.allocation(4096, 64 + seed, 10, device_id=1, call_site_id=1),
        ),
        m.announce(0, device_id=0),
        m.chunk(0, encode_chunk(accesses[:7])),
        m.chunk(0, encode_chunk([warp_start]), kind=m.WARPS),
        m.chunk(0, encode_chunk(accesses[7:])),
        measured_launch(0, rng, device_id=0, records_produced=13, records_lost=0, range_id=1),
        measured_launch(1, rng, device_id=1, thread_instructions=[seed + 1] * 32, probe_counters=[seed + 1]),
        m.launch(2, kernel_id=1, counts=m.ONE_WARP),
        m.launch(3, kernel_id=2, counts=m.ONE_WARP),
        m.launch(4, instrumented=False, skip_reason="not_selected", device_id=1, start_ns=1, end_ns=seed + 2),
        m.announce(5),
        m.positions(5, (0, 0, seed, 16, 0xFFFF)),
        m.diagnostic(launch_seq=1, message=ODD_TEXT, count=seed + 1),
    ]


def add_symbols(daemons, database, **fields):
    """As `gputrace symbols` does, to the database's first kernel."""
    daemon = daemons.private(database)
    daemon.greet().ask(m.symbols(**fields), "stored")
    daemon.stop()


def store_sessions(daemons, encode_chunk, database, *seeds):
    """They run side by side, with two processes each, so that their ids are interleaved."""
    daemon = daemons.private(database)
    launchers = [
        daemon.start_session(
            command=f"{seed} {ODD_TEXT}",
            host=f"node{seed}",
            job_id="77",
            start_ns=(1_790_000_000 + seed * 10**6) * 10**9,
        )
        for seed in seeds
    ]
    for rank in range(2):
        for seed, launcher in zip(seeds, launchers, strict=True):
            process = daemon.start_process(launcher, host=f"node{seed}", pid=100 * seed + rank + 1, rank=rank)
            process.send(*process_records(encode_chunk, 2 * seed + rank))
            process.end_process()
    for launcher in launchers:
        launcher.end_session()
    daemon.greet().ask(m.symbols(mangled_name=f"_Z3own{2 * seeds[0]}", variant="c0de 1ab1e"), "stored")
    daemon.stop()
    return database
