"""Positions can be read while a kernel spins, and last only if it never ends."""

import pytest
from daemon.harness import wait_until

POSITIONS = """
    SELECT seq, block, warp, sm, pc, mask FROM positions JOIN launches ON id = launch_id ORDER BY 1, 2, 3, 5"""


def places(seq, blocks):
    """As double/twin.h has them, for blocks of 44 threads."""
    groups = [(0, 0, 0xFF), (0, 0x50, 0xFFFFFF00), (1, 0, 0xFF), (1, 0x50, 0xF00)]
    return [(seq, block, warp, block, pc, mask) for block in blocks for warp, pc, mask in groups]


def test_spinning_kernels_show_their_own_warps_until_they_end(lab):
    streams = [f"create_stream stream={n}" for n in (1, 2, 3)]
    first = ["launch block=44", "sync"]
    spinners = ["launch stream=1 grid=2 block=44 action=spin", "launch stream=2 grid=3 block=44 trips=2 action=spin"]
    steps = ["module", *streams, *first, *spinners, "pause", "launch stream=3 trips=3 action=release", "sync"]

    def watch():
        wait_until(lambda: lab.rows(POSITIONS) == places(1, range(2)) + places(2, range(3)))
        assert lab.column("SELECT finished FROM launches WHERE seq > 0") == [0, 0]

    lab.trace_around(steps, watch, options=["--collect", "counts,positions"])
    lab.assert_whole(4)
    assert lab.rows(POSITIONS) == []


def test_a_table_that_cannot_be_read_is_reported(lab):
    steps = ["module", "fail cuMemcpyDtoHAsync_v2", "launch action=spin", "exit by=_exit"]
    lab.trace(*steps, collect="positions")
    assert lab.rows(POSITIONS) == []
    assert "gpu_unreadable" in lab.column("SELECT cause FROM diagnostics")


@pytest.mark.parametrize(("options", "blocks"), [([], range(3)), (["--blocks", "1:2"], [1])])
def test_a_kernel_that_never_ends_keeps_its_positions(lab, options, blocks):
    steps = ["module", "launch grid=3 block=44 action=spin", "exit by=_exit"]
    lab.trace(*steps, collect="positions", options=options)
    assert lab.rows(POSITIONS) == places(0, blocks)
    assert lab.column("SELECT end_ns FROM launches") == [None]
