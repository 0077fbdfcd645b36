"""Sizeable captures, for the service's tests and bench/service.py.

Usage: made_up_capture.py CHUNK_TOOL launches|records COUNT FILE
"""

import random
import subprocess
import sys
from pathlib import Path

from client.capture_file import session_capture
from daemon.access_model import gather

from daemon import messages as m

KERNELS, BLOCKS, BLOCK_LENGTH, BATCH = 20, 32, 16, 500
CHUNK_RECORDS = 2000


def kernel(number):
    blocks = [{"pc": 16 * BLOCK_LENGTH * i, "length": BLOCK_LENGTH, "loop_depth": 0} for i in range(BLOCKS)]
    lengths = [BLOCK_LENGTH] * BLOCKS
    code = m.code(opcodes=[0] * sum(lengths), blocks=blocks, counting_block_lengths=lengths)
    return m.kernel(id=number, name=f"k{number}", mangled_name=f"_Z{number}", code_hash=f"{number:x}", code=code)


def counted_launches(count):
    """Returns the records, and the warp instructions that they add up to."""
    rng = random.Random(1)
    warps = [[rng.randrange(100_000) for _ in range(BLOCKS)] for _ in range(KERNELS)]
    counts = [m.counts(*[(each, 32 * each) for each in row]) for row in warps]

    def launch(seq):
        queued_ns = 1_700_000_000 * 10**9 + 10_000 * seq
        times = {"queued_ns": queued_ns, "start_ns": queued_ns + 4000, "end_ns": queued_ns + 9000}
        return m.launch_fields(seq, kernel_id=seq % KERNELS, counts=counts[seq % KERNELS], device_id=0, **times)

    batches = [range(first, min(first + BATCH, count)) for first in range(0, count, BATCH)]
    records = [m.device(), *map(kernel, range(KERNELS))]
    records += [{"launches": {"launches": list(map(launch, batch))}} for batch in batches]
    return records, sum(BLOCK_LENGTH * sum(warps[seq % KERNELS]) for seq in range(count))


def gathered_records(chunk_tool, count):
    """One launch of accesses that do not compress. `count` is a multiple of CHUNK_RECORDS."""
    text = "".join(access.line() for access in gather(random.Random(1), CHUNK_RECORDS)).encode()
    chunk = m.chunk(0, {"record_count": CHUNK_RECORDS, "data": subprocess.check_output([chunk_tool], input=text)})
    return [m.kernel(), m.announce(0), *[chunk] * (count // CHUNK_RECORDS), m.launch(0, records_produced=count)]


if __name__ == "__main__":
    tool, kind, total, path = sys.argv[1:]
    made = counted_launches(int(total))[0] if kind == "launches" else gathered_records(tool, int(total))
    Path(path).write_bytes(session_capture(made))
