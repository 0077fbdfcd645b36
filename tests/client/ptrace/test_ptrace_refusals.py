"""What cannot be done is refused with the cause and the cure, and the program goes on."""

import errno
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from client.ptrace.ptrace_bench import as_user, expect_unharmed, needs_root, status, wait_until, wait_until_asleep

IDLE_INJECTOR = "CUDA_INJECTION64_PATH"
WITHOUT_CAP_SYS_PTRACE = ["setpriv", "--bounding-set=-sys_ptrace", "--inh-caps=-sys_ptrace"]


def expect_error(result, code, *phrases):
    assert result.returncode == code, result.stderr
    for phrase in phrases:
        assert phrase in result.stderr


def expect_refusal(bench, process, code, *phrases, prefix=()):
    """The check and the load agree."""
    expect_error(bench.run_tool(process.pid, prefix=prefix), code, str(process.pid), *phrases)
    expect_error(bench.try_load(process, prefix=prefix), code, str(process.pid), *phrases)
    assert bench.calls() == 0


def test_a_check_does_not_wake_the_process(bench):
    process = bench.start_target("epoll")
    switches = status(process, "voluntary_ctxt_switches")
    assert bench.run_tool(process.pid).returncode == 0
    assert status(process, "voluntary_ctxt_switches") == switches


OWN_MALLOC = """
#include <sys/prctl.h>
#include <unistd.h>
void *malloc(size_t size) { write(1, "ready\\n", 6); sleep(3600); return 0; }
int main(void) { prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); return !malloc(1); }
"""

# To the kernel, this is the same wait as one for a lock of malloc.
WAITING_FOR_A_LOCK = """
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
int main(void) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_mutex_lock(&lock); write(1, "ready\\n", 6); return !pthread_mutex_lock(&lock);
}
"""


def test_it_gives_up_where_no_moment_is_safe(bench):
    """Each search takes its full time, so they run side by side."""
    reasons = {
        bench.start_target("handler"): "in a signal handler",
        bench.start_target("callback"): "in a function that libc had called",
        bench.start_target("malloc-lock"): "in a function that libc had called",
        (writer := bench.start_target("long-write")): "a stop could cut short",
    }
    targets = [process for process in reasons if process is not writer]
    for style in ("gnu", "sysv"):
        program = bench.compile(style, OWN_MALLOC, "-w", "-fno-builtin", "-rdynamic", f"-Wl,--hash-style={style}")
        reasons[bench.start(program)] = "its own malloc"
    reasons[bench.start(bench.compile("locked", WAITING_FOR_A_LOCK, "-w", "-pthread"))] = "inside libc"
    for process in reasons:
        wait_until_asleep(process)
    with ThreadPoolExecutor(len(reasons)) as pool:
        for result, reason in zip(pool.map(bench.try_load, reasons), reasons.values(), strict=True):
            expect_error(result, errno.EAGAIN, "safe point", reason, IDLE_INJECTOR)
    assert bench.calls() == 0
    assert (len(writer.stdout.readall()), writer.wait()) == (1 << 20, 0)
    for process in targets:
        expect_unharmed(process)


def test_a_stopped_process(bench):
    process = bench.start_target("read")
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: status(process, "State") == "T")
    expect_refusal(bench, process, errno.EBUSY, "kill -CONT")
    assert status(process, "State") == "T"


def test_a_traced_process(bench):
    source = '#include <sys/ptrace.h>\nint main(void) { ptrace(PTRACE_TRACEME); write(1, "ready\\n", 6); pause(); }'
    process = bench.start(bench.compile("traced", source, "-include", "unistd.h"))
    expect_refusal(bench, process, errno.EBUSY, "being traced by process")


def test_a_zombie_and_then_nothing(bench):
    process = bench.start_target("read")
    process.kill()
    wait_until(lambda: status(process, "State") == "Z")
    expect_refusal(bench, process, errno.ESRCH, "zombie")
    process.wait()
    expect_refusal(bench, process, errno.ESRCH, "no process")


def test_a_thread_is_not_a_process(bench):
    process = bench.start_target("hammer")
    thread = next(task.name for task in Path(f"/proc/{process.pid}/task").iterdir() if task.name != str(process.pid))
    expect_error(bench.run_tool(thread), errno.ESRCH, f"its process, {process.pid}")


def test_a_static_program(bench):
    source = 'int main(void) { prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); write(1, "ready\\n", 6); pause(); }'
    process = bench.start(bench.compile("static", source, "-static", "-include", "unistd.h", "-include", "sys/prctl.h"))
    expect_refusal(bench, process, errno.ENOTSUP, "statically linked")


@needs_root
def test_a_32_bit_program(bench):
    source = '__asm__(".globl _start; _start: mov $29, %eax; int $0x80");'  # pause()
    try:
        process = subprocess.Popen([bench.compile("narrow", source, "-m32", "-nostdlib", "-static")])
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    bench.processes.append(process)
    wait_until_asleep(process)
    expect_refusal(bench, process, errno.ENOTSUP, "32-bit")


@needs_root
def test_another_users_process(bench):
    process = bench.start_target("read", prefix=as_user(61001))
    expect_refusal(bench, process, errno.EPERM, "belongs to user 61001", prefix=as_user(61002))


@needs_root
def test_a_process_that_is_not_dumpable(bench):
    process = bench.start_target("undumpable", prefix=as_user(61001))
    expect_refusal(bench, process, errno.EPERM, "PR_SET_DUMPABLE", IDLE_INJECTOR, prefix=as_user(61001))


@needs_root
def test_root_without_the_capability(bench):
    process = bench.start_target("read", prefix=as_user(61001))
    expect_refusal(bench, process, errno.EPERM, "--cap-add=SYS_PTRACE", IDLE_INJECTOR, prefix=WITHOUT_CAP_SYS_PTRACE)


@needs_root
@pytest.mark.parametrize(("scope", "cure"), [(1, "sysctl"), (2, "sysctl"), (3, "reboot")])
def test_yama_is_named(bench, scope, cure):
    """The setting is a file in a private mount. The kernel refuses because the target's saved group id differs."""
    source = """int main(void) {
        setresgid(61001, 61001, 61002); setuid(61001); prctl(PR_SET_DUMPABLE, 1); write(1, "ready\\n", 6); pause(); }"""
    process = bench.start(bench.compile("odd", source, "-D_GNU_SOURCE", "-includeunistd.h", "-includesys/prctl.h"))
    script = f"""cd /proc/sys && mount -t tmpfs none kernel && mkdir kernel/yama &&
        echo {scope} >kernel/yama/ptrace_scope && exec "$@" """
    prefix = ["unshare", "--mount", "sh", "-c", script, "sh", *as_user(61001)]
    expect_refusal(bench, process, errno.EPERM, f"yama.ptrace_scope is {scope}", cure, IDLE_INJECTOR, prefix=prefix)


@needs_root
def test_a_container_that_cannot_see_the_library(bench):
    hidden = bench.folder / "hidden"
    hidden.mkdir()
    bench.library = bench.library.rename(hidden / bench.library.name)
    prefix = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden]
    process = bench.start_target("read", prefix=prefix)
    expect_error(bench.try_load(process), errno.ENOENT, f"container that cannot see {bench.library}")
    expect_unharmed(process)


def test_failures_inside_the_process_come_back(bench):
    process = bench.start_target("read")
    empty = bench.compile("empty.so", "int unrelated;", "-shared")
    for library, log, code, phrase in [
        (bench.folder / "missing.so", bench.log, errno.EIO, "missing.so: cannot open shared object file"),
        (empty, bench.log, errno.EIO, "undefined symbol: gputrace_start_agent"),
        (bench.library, bench.folder, errno.EIO, "Is a directory"),
        ("relative.so", bench.log, errno.EINVAL, "absolute path"),
        ("/" + "x" * 5000, bench.log, errno.EINVAL, "absolute path of under"),
    ]:
        expect_error(bench.run_tool(process.pid, library, log), code, phrase)
    expect_unharmed(process)


@needs_root
def test_a_process_at_its_limit_of_threads(bench):
    process = bench.start_target("read", prefix=[*as_user(61003), "prlimit", "--nproc=1"])
    expect_error(bench.try_load(process), errno.EIO, "cannot start a thread")
    expect_unharmed(process)
