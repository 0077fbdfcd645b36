"""Which allocation `lane_accesses` puts each address in."""

import random
import subprocess
from itertools import chain

import pytest
from daemon.access_model import Access

from daemon import messages as m


@pytest.fixture
def touch(encode_chunk):
    def touch(seq, queued_ns, addresses, space="global", **fields):
        accesses = [Access(block, 0, 16, {0: address}, space) for block, address in enumerate(addresses)]
        return [m.announce(seq), m.chunk(seq, encode_chunk(accesses)), m.launch(seq, queued_ns=queued_ns, **fields)]

    return touch


@pytest.fixture
def allocation_ids(build_dir, daemon):
    def read():
        sql = "SELECT ifnull(allocation_id, 0) FROM lane_accesses ORDER BY launch_id, block"
        output = subprocess.check_output([build_dir / "tests" / "schema" / "read-tool", daemon.database, sql])
        return [int(line) for line in output.split()]

    return read


def test_an_allocation_holds_its_own_bytes_of_global_memory(daemon, touch, allocation_ids):
    memory = m.timeline(m.allocation(1000, 24, 1), m.allocation(1024, 8, 2))
    launches = [*touch(0, 5, [999, 1000, 1023, 1024, 1031, 1032]), *touch(1, 5, [1000], "shared")]
    daemon.trace(m.kernel(), *launches, *touch(2, None, [1000]), memory)
    assert allocation_ids() == [0, 1, 1, 2, 2, 0, 0, 0]


def test_memory_that_is_freed_and_reused_before_its_kernel_runs_stays_that_kernels(daemon, touch, allocation_ids):
    memory = m.timeline(m.allocation(64, 8, 10), m.release(64, 30), m.allocation(64, 8, 40), m.release(64, 60))
    launches = [touch(seq, queued_ns, [64], start_ns=100, end_ns=200) for seq, queued_ns in enumerate([5, 20, 35, 50])]
    daemon.trace(m.kernel(), memory, *chain(*launches))
    assert allocation_ids() == [0, 1, 0, 2]


def test_processes_keep_their_addresses_apart(daemon, touch, allocation_ids):
    for memory in ([m.allocation(64, 8, 1)], [], [m.allocation(60, 8, 1)]):
        daemon.trace(m.kernel(), m.timeline(*memory), *touch(0, 5, [64]))
    assert allocation_ids() == [1, 0, 2]


def test_overlaps_go_to_the_newest_and_never_to_one_of_several_graph_nodes(daemon, touch, allocation_ids):
    unfreed = [m.allocation(0, 100, 1), m.allocation(10, 10, 2)]
    nodes = [m.allocation(address, 100, 3, kind="graph") for address in (50, 200, 250)]
    daemon.trace(m.kernel(), m.timeline(*unfreed, *nodes), *touch(0, 5, [15, 25, 60, 120, 210, 260, 310]))
    assert allocation_ids() == [2, 1, 1, 3, 4, 0, 5]


def test_ids_follow_a_model_of_an_allocator(daemon, touch, allocation_ids):
    rng, owners, events, launches, made = random.Random(7), {}, [], [], 0
    for time_ns in range(6000):
        page = min(rng.randrange(40), rng.randrange(40))
        if time_ns % 150 == 149:
            addresses = [rng.randrange(40 * 4096) for _ in range(60)]
            holders = [owners.get(address // 4096, (0, 0)) for address in addresses]
            ids = [
                owner if address % 4096 < size else 0 for address, (owner, size) in zip(addresses, holders, strict=True)
            ]
            launches.append((touch(time_ns, time_ns, addresses), ids))
        elif owners.pop(page, None):
            events.append(m.release(page * 4096, time_ns))
        else:
            made += 1
            owners[page] = (made, rng.randint(1, 4096))
            events.append(m.allocation(page * 4096, owners[page][1], time_ns))
    rng.shuffle(launches)
    expected = [owner for _, ids in launches for owner in ids]
    daemon.trace(m.kernel(), m.timeline(*events), *[message for messages, _ in launches for message in messages])
    assert allocation_ids() == expected
