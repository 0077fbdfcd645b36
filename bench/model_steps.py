"""The table of what counting costs a model's step. The host's speed drifts, so the modes stay alive and take turns."""

import os
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from importlib.util import find_spec

from runs import MODELS_SCRIPT, UNTRACED, Bench, Mode, Run, check_unchanged, figure, ours, print_heading, print_row

MODELS = ["transformer", "resnet"]
MODES = [ours("timeline"), ours("counts"), ours("counts,memory")]
TURNS, STEPS_PER_TURN = 12, 10


class Player:
    """A running models.py, with a database of its own."""

    def __init__(self, bench: Bench, mode: Mode, index: int, stack: ExitStack) -> None:
        self.bench, self.mode = replace(bench, database=bench.database.with_stem(f"model{index}")), mode
        self.log = self.bench.database.with_suffix(".log")
        self.turns: dict[str, list[Run]] = {name: [] for name in MODELS}
        command = self.bench.command(mode, sys.executable, MODELS_SCRIPT, "--in-turns", f"--steps={STEPS_PER_TURN}")
        with self.log.open("w") as log:
            pipe, environment = subprocess.PIPE, os.environ | mode.variables
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True, env=environment)
        self.process = stack.enter_context(process)

    def take_turn(self, name: str) -> None:
        assert self.process.stdin and self.process.stdout
        print(name, file=self.process.stdin, flush=True)
        words = self.process.stdout.readline().split()
        if not words:
            sys.exit(f"{self.mode.title} ended early:\n{self.log.read_text()}")
        self.turns[name].append(Run([words], "", 0, time.time_ns()))

    def step_ms(self, name: str) -> float:
        """The first turn makes the twins."""
        return statistics.median(turn.timings[name].median_ms for turn in self.turns[name][1:])

    def kernel_ms(self, name: str) -> float:
        first, *_, last = self.turns[name]
        sql = f"SELECT sum(duration_ns) FROM launches WHERE queued_ns BETWEEN {first.end_ns} AND {last.end_ns}"
        return self.bench.value(sql) / 1e6 / TURNS / STEPS_PER_TURN


def play(bench: Bench) -> list[Player]:
    bench.clear()
    with ExitStack() as stack:
        players = [Player(bench, mode, index, stack) for index, mode in enumerate([UNTRACED, *MODES])]
        for name in MODELS:
            for player in players * (1 + TURNS):
                player.take_turn(name)
            check_unchanged([turn for player in players for turn in player.turns[name]])
    return players


def print_models(bench: Bench) -> None:
    if not find_spec("torch"):
        print("The models need PyTorch, which this Python lacks.")
        return
    untraced, timed, *counted = players = play(bench)
    for player in players:
        player.bench.check_whole(player.mode, player.process.returncode, player.log.read_text())
    print_heading("Time of", "Untraced, ms", *(mode.title for mode in MODES))
    for name in MODELS:
        step_ms, kernel_ms = untraced.step_ms(name), timed.kernel_ms(name)
        print_row(f"A `{name}` step", figure(step_ms), *(figure(each.step_ms(name) / step_ms) for each in players[1:]))
        print_row("Its kernels", figure(kernel_ms), "", *(figure(each.kernel_ms(name) / kernel_ms) for each in counted))
