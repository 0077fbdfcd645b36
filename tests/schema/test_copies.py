"""From the cells that the probe writes to the rows of `lane_accesses`: ranks, trimmed loads, bulk and tensor copies."""

import json
import struct
import subprocess

import pytest

from daemon import messages as m

# From ring_layout.h, probe_abi.h and memory_kinds.h.
ACCESS_CELL, ORIGIN_CELL, LANE_CELL = (number << 26 for number in (1, 2, 3))
GLOBAL, SHARED = 0, 1
LOAD, STORE, ATOMIC, TRIMMED_LOAD = range(4)
ONE_ROW, WIDTH_OF_COPY, HAS_RANK = 5, 7, 1 << 32
BULK, MULTICAST, IM2COL = 1 << 3, 1 << 4, 1 << 5

BUFFER, MAP, UNSET = 0x7F00_0000_1000, 0x7F00_0000_9000, 0x5A5A5A5A


def record(space, kind, log_width, address, mask=1, lane_stride=0):
    site = space << 19 | kind << 21 | log_width << 23
    first = struct.pack("<QII", address, mask, site | ACCESS_CELL)
    return first + struct.pack("<IiiI", 0, lane_stride, 0, ONE_ROW << 23 | ORIGIN_CELL)


def copy(space, kind, address, form, extent=0, coordinates=(), mask=1):
    fields = struct.pack("<II6iQ", form | len(coordinates), extent, *[*coordinates, *[UNSET] * 6][:6], MAP)
    cells = (fields[start : start + 8] + struct.pack("<II", 0, LANE_CELL) for start in range(0, len(fields), 8))
    return record(space, kind, WIDTH_OF_COPY, address, mask) + b"".join(cells)


@pytest.fixture
def rows(build_dir, daemon):
    def rows(columns, *records, count=None, table="lane_accesses"):
        tools = build_dir / "tests" / "schema"
        data = subprocess.check_output([tools / "ring-tool"], input=b"".join(records))
        chunk = m.chunk(0, {"record_count": count or len(records), "data": data})
        memory = m.timeline(m.allocation(BUFFER, 1 << 16, 1))
        daemon.trace(m.kernel(), memory, m.announce(0), chunk, m.launch(0, queued_ns=5))
        sql = f"SELECT json_array({columns}) FROM {table}"
        output = subprocess.check_output([tools / "read-tool", daemon.database, sql])
        return [tuple(json.loads(line)) for line in output.splitlines()]

    return rows


def test_each_lane_has_the_rank_that_it_reaches(rows):
    remote = record(SHARED, STORE, 2, HAS_RANK | 0x410, mask=0b111, lane_stride=(7 << 24) + 4)
    own, far = record(SHARED, LOAD, 2, 0x400), record(GLOBAL, LOAD, 2, HAS_RANK | 5 << 24)
    assert rows("address, cluster_rank", remote, own, far) == [
        *[(0x410, 0), (0x414, 7), (0x418, 14)],
        *[(0x400, None), (HAS_RANK | 5 << 24, None)],
    ]


def test_a_trimmed_load_has_the_width_that_each_lane_reads(rows):
    trimmed = record(GLOBAL, TRIMMED_LOAD, 4, BUFFER, mask=0b111, lane_stride=16 + 5)
    assert rows("kind, address, width", trimmed, record(GLOBAL, LOAD, 4, BUFFER + 5)) == [
        *[("load", BUFFER, 16), ("load", BUFFER + 16, 11), ("load", BUFFER + 32, 6)],
        ("load", BUFFER + 5, 16),
    ]


def test_a_bulk_copy_has_its_size_and_the_ranks_that_it_writes_to(rows):
    extent = 0b1010 << 16 | 0xFFFF
    source = copy(GLOBAL, LOAD, BUFFER, BULK | MULTICAST, extent, mask=8)
    destination = copy(SHARED, STORE, HAS_RANK | 1 << 24 | 0x480, BULK | MULTICAST, extent, mask=8)
    reduction = copy(GLOBAL, ATOMIC, BUFFER + 32, BULK, 0b1010 << 16 | 3)
    columns = "lane, kind, address, width, cluster_rank, multicast, descriptor, coordinates, allocation_id"
    assert rows(columns, source, destination, reduction) == [
        (3, "load", BUFFER, 16 * 0xFFFF, None, None, None, None, 1),
        (3, "store", 0x480, 16 * 0xFFFF, 1, 0b1010, None, None, None),
        (0, "atomic", BUFFER + 32, 48, None, None, None, None, 1),
    ]


def test_a_tensor_copy_has_a_map_and_coordinates_in_place_of_a_global_address(rows):
    widest = [-(2**31)] * 5
    sides = copy(GLOBAL, LOAD, MAP, 0, coordinates=[8, -1]), copy(SHARED, LOAD, 0x800, 0, coordinates=widest)
    assert rows("address, width, descriptor, json(coordinates), im2col_offsets, allocation_id", *sides) == [
        (None, None, MAP, [8, -1], None, None),
        (0x800, None, MAP, widest, None, None),
    ]


def test_sectors_cover_what_was_read_and_keep_ranks_apart(rows):
    trimmed = record(GLOBAL, TRIMMED_LOAD, 4, BUFFER, mask=0b111, lane_stride=16 + 5)
    remote = record(SHARED, STORE, 2, HAS_RANK | 0x410, mask=0b11, lane_stride=1 << 24)
    bulk, empty = (copy(GLOBAL, LOAD, BUFFER + 16, BULK, extent, mask=8) for extent in (4, 0))
    tensor = copy(SHARED, STORE, 0x800, 0, coordinates=[1])
    columns = "seq, address, cluster_rank, lane, lanes, bytes, allocation_id"
    assert rows(columns, trimmed, remote, bulk, empty, tensor, table="sector_accesses") == [
        *[(0, BUFFER, None, 0, 2, 27, 1), (0, BUFFER + 32, None, 2, 1, 6, 1)],
        *[(1, 0x400, 0, 0, 1, 4, None), (1, 0x400, 1, 1, 1, 4, None)],
        *[(2, BUFFER + 32 * n, None, 3, 1, size, 1) for n, size in enumerate([16, 32, 16])],
        (4, None, None, 0, 1, None, None),
    ]


def test_im2col_offsets_share_16_bits(rows):
    packed = {3: 40000, 4: 200 | 3 << 8, 5: 31 | 2 << 5 | 17 << 10}
    copies = (copy(GLOBAL, LOAD, MAP, IM2COL, 1 << 16 | bits, [0] * dimensions) for dimensions, bits in packed.items())
    assert rows("json(im2col_offsets)", *copies) == [([40000],), ([200, 3],), ([31, 2, 17],)]


def test_a_copy_is_not_read_until_all_its_cells_have_come(rows):
    unfinished = copy(GLOBAL, LOAD, BUFFER + 16, BULK, 1)[:-16]
    assert rows("address", copy(GLOBAL, LOAD, BUFFER, BULK, 1), unfinished, count=1) == [(BUFFER,)]
