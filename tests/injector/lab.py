"""Runs host/main.c on the double of the driver, with and without the injector, and reads what was stored."""

import json
import subprocess
from enum import IntFlag

from client.user import User
from daemon.harness import PATIENCE_S, query

BOTH = "counts,accesses"
STORE_PC = 0xB0  # In the kernel `plain`.
TINY_RINGS = {"GPUTRACE_RINGS": "2", "GPUTRACE_RING_BYTES": "2048"}
SKIP_REASONS = "SELECT skip_reason FROM launches ORDER BY seq"
CAUSES = "SELECT cause, sum(count) FROM diagnostics WHERE severity != 'info' GROUP BY 1"


class Quirk(IntFlag):
    """As in double/control.h."""

    NONE = 0
    IGNORES_SWAPS = 1
    REFUSES_TWINS = 2
    GARBLES_CUBINS = 4
    HIDES_CALLS = 8
    CUPTI_IS_TAKEN = 16
    DROPS_ACTIVITY = 32
    TWINS_MISCOMPUTE = 64
    TWINS_HANG = 128
    MEMORY_IS_FULL = 256
    REFUSES_CHANGED_GRAPHS = 512
    REFUSES_GRAPHS = 1024

    @property
    def step(self):
        return f"quirks bits={self.value}"


def sample(salt, block, warp, seq):
    """A record of samples.h, as rows of `lane_accesses`."""
    base = (salt << 44) + (seq << 24) + (block % 256 * 32 + warp + 1) * 1024
    offsets = [
        {lane: 4 * lane for lane in range(32)},
        {lane: 4096 * (lane // 16) - 8 * (lane % 16) for lane in range(32)},
        {lane: 4 * ((base // 32 + lane) ** 2 * 2654435761 % 2**32 >> 12) for lane in range(seq % 32, 32)},
    ][seq % 3]
    space, kind = ["global", "shared", "local"][seq // 2 % 3], ["load", "store", "atomic"][seq // 5 % 3]
    site = (seq % 7 * 16, space, kind, 1 << seq % 5)
    return [(block, warp, seq, lane, base + offset, *site) for lane, offset in offsets.items()]


def samples(trips, blocks=1, warps=1):
    names = [(block, warp, seq) for block in range(blocks) for warp in range(warps) for seq in range(trips)]
    return [row for name in names for row in sample(trips, *name)]


def probes(counting_blocks=2, planted=None, event=0):
    """The steps that tell the double's twins what lies in a stripe. `plain` has two counting blocks."""
    plants = [f"plant counter={counter} amount={amount}" for counter, amount in (planted or {}).items()]
    return [f"probes counting_blocks={counting_blocks} event={event}", *plants]


class Lab:
    def __init__(self, build_dir, user: User):
        programs = build_dir / "tests" / "injector"
        self.user, self.folder, self.database = user, user.folder, user.database
        self.host, self.double = programs / "cuda-host", programs / "double"
        self.injector = build_dir / "injector" / "libgputrace.so"
        user.environment["LD_LIBRARY_PATH"] = str(self.double)
        # A report from UBSan must end the program, as one from ASan does.
        user.environment["UBSAN_OPTIONS"] = "halt_on_error=1:abort_on_error=1:print_stacktrace=1"
        # GCC 12's leak check crashes on a loaded library's thread-local block, if that lands 16 bytes into a page.
        user.environment["ASAN_OPTIONS"] = user.environment.get("ASAN_OPTIONS", "") + ":intercept_tls_get_addr=0"
        # A busy machine must not pass for a stopped daemon.
        user.environment["GPUTRACE_STALL_MS"] = "10000"
        for cubin in programs.glob("*.cubin"):
            (self.folder / cubin.name).symlink_to(cubin)

    def command(self, steps):
        return [self.host, *([] if "init" in steps else ["init"]), *steps]

    def start(self, steps, env=None):
        """Without the launcher."""
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        environment = self.user.environment | (env or {})
        job = subprocess.Popen(
            self.command(steps), cwd=self.folder, env=environment, text=True, start_new_session=True, **pipes
        )
        self.user.jobs.append(job)
        return job

    def injection(self, socket_path, collect=BOTH):
        return {
            "CUDA_INJECTION64_PATH": str(self.injector),
            "GPUTRACE_SOCKET": str(socket_path),
            "GPUTRACE_COLLECT": collect,
        }

    def untraced(self, steps):
        result = User.finish(self.start(steps), "\n" * len(steps))
        assert result.returncode >= 0 and not result.stderr, result.stderr
        return result

    def assert_unchanged(self, traced, steps, errors=0):
        """`errors` is how many of the steps fail even when nothing traces them."""
        untraced = self.untraced(steps)
        assert untraced.stdout.count("error") == errors, untraced.stdout
        seen, expected = (traced.returncode, traced.stdout), (untraced.returncode, untraced.stdout)
        assert seen == expected, f"traced: {seen}\nuntraced: {expected}\n{traced.stderr}"

    def trace(self, *steps, collect="counts", options=(), env=None, errors=0):
        """Under `gputrace run`. The program must do just what it does untraced."""
        options = [*(["--collect", collect] if collect else []), *options]
        result = self.user("run", *options, *self.command(steps), env=env)
        self.assert_unchanged(result, steps, errors)
        return result

    @staticmethod
    def await_pause(job):
        """Returns what the program printed until then."""
        lines = []
        while not lines or lines[-1] not in ("ready\n", ""):
            lines.append(job.stdout.readline())
        return "".join(lines)

    def trace_around(self, steps, interlude, env=None, options=None):
        """Calls `interlude` while the program is at its step "pause". Only `options` bring in the launcher."""
        job = self.user.start("run", *options, *self.command(steps), env=env) if options else self.start(steps, env)
        before = self.await_pause(job)
        interlude()
        output, errors = job.communicate("\n", timeout=PATIENCE_S)
        result = subprocess.CompletedProcess(job.args, job.returncode, before + output, errors)
        self.assert_unchanged(result, steps)
        return result

    def rows(self, sql, *parameters):
        return query(self.database, sql, *parameters)

    def column(self, sql):
        return [value for (value,) in self.rows(sql)]

    def decoded(self, sql):
        found = json.loads(self.user.output("query", "--db", self.database, "--format", "json", sql))
        return [tuple(row.values()) for row in found]

    def stores(self):
        """For each counted launch, how often warps and threads ran the kernel's last store: `trips` times each."""
        return self.decoded("""
            SELECT warp_count, thread_count FROM launches AS l JOIN launch_counts AS c ON c.launch_id = l.id
            WHERE c.pc = (SELECT max(pc) FROM instructions WHERE kernel_id = l.kernel_id AND opcode = 'STG')
            ORDER BY l.seq""")

    def trips(self):
        """For launches of one warp."""
        return [warps for warps, _ in self.stores()]

    def lanes(self, seq):
        return self.decoded(f"""
            SELECT block, warp, seq, lane, address, pc, space, kind, width FROM lane_accesses
            WHERE launch_id = (SELECT id FROM launches WHERE seq = {seq}) ORDER BY 1, 2, 3, 4""")

    def assert_outcome(self, skip_reasons, state="complete", **causes):
        """The session is in this state, with these launches, and no other warnings or errors."""
        assert self.column(SKIP_REASONS) == skip_reasons, self.column("SELECT message FROM diagnostics")
        assert dict(self.rows(CAUSES)) == causes, self.column("SELECT message FROM diagnostics")
        assert self.column("SELECT state FROM sessions") == [state]

    def assert_whole(self, launches):
        self.assert_outcome([None] * launches)
        assert self.rows("SELECT DISTINCT instrumented, finished, duration_ns >= 0 FROM launches") == [(1, 1, 1)]
