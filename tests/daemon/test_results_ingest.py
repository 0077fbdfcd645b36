"""What the daemon keeps of a kernel's layout, and of a launch's results by thread and from a probe."""

from daemon import messages as m

LAYOUTS = "SELECT layout_id FROM stored_launches ORDER BY id"


def test_a_launch_has_its_layout_from_its_first_message(daemon):
    uncounted = m.kernel(id=1, code=m.code(counting_block_lengths=[]))
    undecoded = m.kernel(id=2, code_hash="other", code=None)
    daemon.trace(m.kernel(), uncounted, undecoded, *[m.announce(n, kernel_id=n) for n in range(3)])
    assert daemon.query(LAYOUTS) == [(1,), (2,), (None,)]


def test_a_kernel_sent_again_leaves_a_running_launch_its_layout(daemon):
    whole = m.kernel(code=m.code(counting_block_lengths=[6]))
    ends = m.launch(0, counts=m.ONE_WARP), m.launch(1, counts=m.counts((2, 64)))
    daemon.trace(m.kernel(), m.announce(0), whole, *ends)
    assert daemon.query("SELECT layout_id, warp_instructions FROM stored_launches") == [(1, 6), (2, 12)]


def test_only_equal_layouts_share_a_row(daemon):
    variants = [
        {},
        {"selected_first_pc": 16},
        {"selected_end_pc": 16},
        {"guarded_pcs": [64]},
        {"memory_sites": [m.memory_site(16)]},
        {"memory_sites": [m.memory_site(16, has_cost=False)]},
    ]
    steps = [step for n, fields in enumerate(variants) for step in (m.kernel(code=m.code(**fields)), m.launch(n))]
    daemon.trace(*steps)
    daemon.trace(*steps)
    assert daemon.query(LAYOUTS) == [(n + 1,) for n in range(len(variants))] * 2


def test_machine_code_is_kept_from_whichever_session_sends_it(daemon):
    words = bytes(range(96))
    for code in (m.code(), m.code(machine_code=words), m.code()):
        daemon.trace(m.kernel(code=code))
    assert daemon.query("SELECT machine_code FROM stored_kernels") == [(words,)]


def test_kernels_without_a_hash_differ_by_their_machine_code(daemon):
    daemon.trace(*[m.kernel(code_hash=None, code=m.code(machine_code=bytes([n]) * 96)) for n in (1, 2, 1)])
    assert daemon.query("SELECT count(*) FROM kernels") == [(2,)]


def test_each_thread_index_has_its_count_even_of_none(daemon):
    work = [thread * thread % 7 for thread in range(100)]
    daemon.trace(m.kernel(), m.launch(0), m.launch(1, block_x=25, block_z=4, thread_instructions=work))
    assert daemon.query("SELECT * FROM thread_counts") == [(2, *row) for row in enumerate(work)]


def test_a_probes_counters_have_their_own_processs_names(daemon):
    probe = m.probe((m.COUNTER, 1, "histogram", 3), (m.COUNTER, 0, "it's all"), (m.EVENT, 1, "nan"))
    daemon.trace(probe, probe, m.kernel(), m.launch(0, probe_counters=[9, 0, 5, 6]), m.launch(1))
    daemon.trace(m.probe((m.COUNTER, 0, "other", 2)), m.kernel(), m.launch(0, probe_counters=[0, -4]))
    assert daemon.query("SELECT launch_id, name, position, value FROM probe_counters ORDER BY 1, 2, 3") == [
        (1, "histogram", 1, 5),
        (1, "histogram", 2, 6),
        (1, "it's all", 0, 9),
        (3, "other", 1, -4),
    ]
