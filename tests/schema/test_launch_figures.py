"""Memory figures, guards and selected pcs, for each launch and summed, against the numbers that were sent."""

import random

import pytest

from daemon import messages as m

FIGURES = "pc, space, kind, width, requests, lanes, bytes, sectors, ideal_sectors, wavefronts, ideal_wavefronts"
COUNTS = "pc, warp_count, thread_count, enabled_warp_count, enabled_thread_count"
TOTALS = "warp_instructions, thread_instructions, enabled_warp_instructions, enabled_thread_instructions"
LOOP = m.counts((2, 64), (10, 300), (8, 200), (2, 64))


def site_rows(sites, figures):
    for (pc, space, kind, width, has_cost), (requests, lanes, size, *cost) in zip(sites, figures, strict=True):
        cost, none = cost if has_cost else [None, None], [None, None]
        if requests:
            yield (pc, space, kind, width, requests, lanes, size, *(none + cost if space == "shared" else cost + none))


def random_figures(rng, count):
    """With runs of equal rows and of zeros, and rows that differ in one figure. The last site never runs."""
    rows, row = [], [0] * 5
    for _ in range(count - 1):
        change = rng.random()
        if change < 0.2:
            row = [0] * 5
        elif change < 0.4:
            row = [rng.randrange(1, 2 ** rng.randint(1, 44)) for _ in range(5)]
        elif change < 0.6 and row[0]:
            row[rng.randrange(5)] += 1
        rows.append(list(row))
    return [*rows, [0] * 5]


def test_memory_figures_are_kept_for_each_launch_and_summed_over_commits(daemon, shell):
    rng = random.Random(3)
    spaces, kinds = ["global", "shared", "local", "constant"], ["load", "store", "atomic"]
    sites = [
        (16 * pc, space, rng.choice(kinds), 2 ** rng.randrange(5), rng.random() < 0.8)
        for pc in range(100)
        for space in rng.sample(spaces, rng.randrange(3))
    ]
    code = m.code(
        opcodes=[3] * 100,
        blocks=[{"pc": 0, "length": 100, "loop_depth": 0}],
        counting_block_lengths=[100],
        memory_sites=[m.memory_site(*site) for site in sites],
    )
    launches = [random_figures(rng, len(sites)) for _ in range(4)]
    process = daemon.start_process(daemon.start_session())
    process.send(m.kernel(code=code), m.launch(0, **m.memory(*launches[0])), m.launch(1, **m.memory(*launches[1])))
    daemon.wait_for("SELECT DISTINCT launches FROM memory_sites", [(2,)])
    assert daemon.query("SELECT * FROM instruction_counts") == []
    process.send(*[m.launch(n, counts=m.counts((1, 32)), **m.memory(*launches[n])) for n in (2, 3)])
    process.send(m.launch(4, counts=m.counts((1, 32))))
    process.end_process()

    assert shell(daemon.database, f"SELECT launch_id, {FIGURES} FROM launch_memory") == [
        (n + 1, *row) for n, figures in enumerate(launches) for row in site_rows(sites, figures)
    ]
    sums = [list(map(sum, zip(*site, strict=True))) for site in zip(*launches, strict=True)]
    assert sorted(daemon.query(f"SELECT {FIGURES} FROM memory_sites")) == sorted(site_rows(sites, sums))
    assert daemon.query("SELECT DISTINCT kernel_name, launches, opcode FROM memory_sites") == [("saxpy", 4, "LDG")]
    assert daemon.query("SELECT launches, warp_count, count(*) FROM instruction_counts GROUP BY 1, 2") == [(3, 3, 100)]


def test_a_kernel_may_have_nothing_to_measure(daemon, shell):
    daemon.trace(m.kernel(), m.launch(0, counts=m.ONE_WARP, **m.memory(), **m.guards()))
    assert shell(daemon.database, "SELECT * FROM launch_memory") == daemon.query("SELECT * FROM memory_sites") == []
    assert shell(daemon.database, "SELECT DISTINCT enabled_thread_count FROM launch_counts") == [(32,)]
    assert daemon.query(f"SELECT {TOTALS} FROM launches") == [(6, 192, 6, 192)]


def test_guards_leave_out_what_they_disabled(daemon, shell):
    process = daemon.start_process(daemon.start_session())
    process.send(m.kernel(code=m.code(guarded_pcs=[0, 48, 64])))
    for seq in range(2):
        process.send(m.launch(seq, counts=LOOP, **m.guards((2, 64), (0, 0), (3, 120))))
        daemon.wait_for("SELECT DISTINCT launches FROM instruction_counts", [(seq + 1,)])
    rows = [
        *[(0, 2, 64, 0, 0), (16, 10, 300, 10, 300), (32, 10, 300, 10, 300)],
        *[(48, 8, 200, 8, 200), (64, 8, 200, 5, 80), (80, 2, 64, 2, 64)],
    ]
    assert shell(daemon.database, f"SELECT {COUNTS} FROM launch_counts") == rows * 2
    assert daemon.query(f"SELECT {TOTALS} FROM launches") == [(40, 1128, 35, 944)] * 2
    assert daemon.query(f"SELECT {COUNTS} FROM instruction_counts") == [
        (pc, *[2 * count for count in counts]) for pc, *counts in rows
    ]
    assert daemon.query("SELECT enabled_warp_count, enabled_thread_count FROM opcode_counts WHERE opcode = 'MOV'") == [
        (16, 400)
    ]


def test_enabled_counts_are_null_unless_every_launch_measured_them(daemon, shell):
    launches = m.launch(0, counts=LOOP, **m.guards((3, 120))), m.launch(1, counts=LOOP)
    daemon.trace(m.kernel(code=m.code(guarded_pcs=[64])), *launches)
    for table in ("instruction_counts", "opcode_counts", "launch_counts WHERE launch_id = 2"):
        sql = f"SELECT DISTINCT enabled_warp_count, enabled_thread_count FROM {table}"
        assert shell(daemon.database, sql) == [(None, None)], table
    assert daemon.query(f"SELECT {TOTALS} FROM launches WHERE seq = 1") == [(40, 1128, None, None)]


@pytest.mark.parametrize(
    ("first", "end", "rows"),
    [
        (16, 80, [(16, 10), (32, 10), (48, 8), (64, 8)]),
        (80, 1000, [(80, 2)]),
        (0, 16, [(0, 2)]),
        (48, 48, []),
        (1000, 2000, []),
    ],
)
def test_only_selected_instructions_have_rows(daemon, shell, first, end, rows):
    daemon.trace(m.kernel(code=m.code(selected_first_pc=first, selected_end_pc=end)), m.launch(0, counts=LOOP))
    for table in ("launch_counts", "instruction_counts"):
        assert shell(daemon.database, f"SELECT pc, warp_count FROM {table}") == rows
    assert daemon.query("SELECT warp_instructions FROM launches") == [(sum(count for _, count in rows),)]


def test_no_damage_to_a_blob_passes_for_figures(daemon, shell):
    code = m.code(memory_sites=[m.memory_site(pc) for pc in (0, 16, 32, 48)])
    figures = m.memory((0,) * 5, (3, 96, 384, 40, 12), (3, 96, 384, 40, 12), (3, 96, 384, 13, 12))
    daemon.trace(m.kernel(code=code), m.launch(0, **figures))
    [(blob,)] = daemon.query("SELECT figures FROM stored_launch_memory")
    changed = [blob[:i] + bytes([blob[i] ^ 0x40]) + blob[i + 1 :] for i in range(len(blob))]
    for damaged in [*changed, blob[:-1], blob[:4], b"", blob + b"\0"]:
        daemon.query("UPDATE stored_launch_memory SET figures = ?", damaged)
        assert "memory figures of launch 1 are damaged" in shell(daemon.database, "SELECT * FROM launch_memory")


@pytest.mark.parametrize("table", ["launch_counts", "launch_memory"])
def test_a_launch_whose_layout_is_gone_is_damaged(daemon, shell, table):
    code = m.code(memory_sites=[m.memory_site(16)])
    daemon.trace(m.kernel(code=code), m.launch(0, counts=LOOP, **m.memory((1, 32, 128, 4, 4))))
    daemon.query("DELETE FROM stored_layouts")
    assert "of launch 1 are damaged" in shell(daemon.database, f"SELECT * FROM {table}")


def test_a_copy_has_no_width_and_a_tensor_copy_no_bytes(daemon, shell):
    sites = [m.memory_site(pc, width=0, has_cost=False) for pc in (16, 32)]
    bulk, tensor = [2, 2, 4096, 0, 0], [2, 2, 0, 0, 0]
    daemon.trace(m.kernel(code=m.code(memory_sites=sites)), m.launch(0, **m.memory(bulk, tensor)))
    for table in ("launch_memory", "memory_sites"):
        assert shell(daemon.database, f"SELECT pc, width, bytes FROM {table}") == [(16, None, 4096), (32, None, None)]
