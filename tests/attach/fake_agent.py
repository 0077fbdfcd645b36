"""Stands in for a CUDA program with an idle injector. It prints each order, and traces three launches when attached.

Its one argument is a dict of the ways in which it departs from that.
"""

import ast
import ctypes
import mmap
import os
import select
import socket
import subprocess
import sys
from contextlib import suppress

from client.user import SAXPY
from daemon.harness import Client

from daemon import messages, wire

PR_SET_DUMPABLE = 4
manner = ast.literal_eval(sys.argv[1])
namespace = os.stat("/proc/self/ns/pid").st_ino
places = [os.environ["GPUTRACE_SOCKET"], f"\0gputrace/{namespace}/{os.getpid()}"]
controls, mappings, attach = {}, [], None


def say(*words):
    print(*words, flush=True)


def load(library):
    """Only the name matters, which /proc then shows."""
    with open(os.memfd_create("lib/" + library), "r+b") as file:
        file.truncate(1)
        mappings.append(mmap.mmap(file.fileno(), 1))


def register(place):
    control = socket.socket(socket.AF_UNIX)
    if control.connect_ex(place) != 0:
        control.close()
        return
    mode = 2 if os.environ.get("GPUTRACE_PAUSED") else 1
    registration = {"version": 1, "mode": mode, "command": "fake", "own_pid": os.getpid(), "pid_namespace": namespace}
    control.sendall(wire.frame({"registration": registration}))
    controls[place] = control


def start(place, order):
    global attach
    say("attach", {option["name"]: option.get("value") for option in order["options"]})
    if attach or "failure" in manner:
        return {"failure": manner.get("failure", "it is attached elsewhere")}
    trace = Client(place)
    trace.ask({"hello": {"version": 1, "attach_token": order["session_token"]}}, "welcome")
    trace.send(messages.process_start(session_token=order["session_token"], pid=os.getpid()))
    trace.send(*manner.get("records", SAXPY))
    attach = place, trace
    return {}


def stop():
    global attach
    with suppress(OSError):
        attach[1].send(messages.PROCESS_END)
        attach[1].socket.recv(100)
    attach = None
    say("detach")


def receive(control):
    with suppress(ConnectionResetError):
        size = int.from_bytes(control.recv(4, socket.MSG_WAITALL), "little")
        return wire.decode("Envelope", control.recv(size, socket.MSG_WAITALL)) if size else {}
    return {}


def serve(place):
    order, answer = receive(controls[place]), None
    if "attach" in order:
        answer = {"attached": start(place, order["attach"])}
    elif attach and attach[0] == place:
        stop()
        answer = {"detached": {"failure": manner.get("detach_failure")}}
    if not order:
        controls.pop(place).close()
    elif answer:
        with suppress(OSError):
            controls[place].sendall(wire.frame(answer))


if "uid" in manner:
    os.setresgid(*[manner["uid"]] * 3)
    os.setresuid(*[manner["uid"]] * 3)
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 1)
load("libcuda.so.1")
if manner.get("launches"):
    sys.exit(subprocess.call([sys.executable, __file__, "{}"]))
if manner.get("starts_late"):
    say("ready")
    sys.stdin.readline()
load("libgputrace.so")
if manner.get("forks") and (worker := os.fork()) == 0:
    sys.stdin.read()
    os._exit(0)
if not manner.get("starts_late"):
    register(places[0])
    say("ready")
if manner.get("forks"):
    say(worker)
while True:
    for place in set(places) - set(controls):
        register(place)
    ready = select.select([sys.stdin, *controls.values()], [], [], 0.02)[0]
    for place in [place for place, control in controls.items() if control in ready]:
        serve(place)
    if sys.stdin in ready:
        break
if attach:
    stop()
