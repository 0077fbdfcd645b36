"""Makes twins with rewrite_tool, and puts them through every check."""

import json
import os
import random
import subprocess
from functools import cached_property

from targets import HOPPER
from twin_effects import check_effects, check_resources
from twin_hazards import check_counted_scoreboards, check_hazards
from twin_layout import Twin, check_attributes, check_instructions, check_jumps, outline
from twin_listing import Cubin, disassembler_for
from twin_request import Request

CHECKS = [
    check_instructions,
    check_jumps,
    check_attributes,
    check_resources,
    check_effects,
    check_hazards,
    check_counted_scoreboards,
]


def request_for(traces):
    return traces if isinstance(traces, Request) else Request("accesses" if traces else "counts")


class Workshop:
    """`traces` is a Request, or says whether to collect accesses."""

    def __init__(self, build_dir, scratch, probe=None, target=HOPPER):
        self.build_dir, self.scratch, self.disassembler = build_dir, scratch, disassembler_for(target)
        self.access_probe = build_dir / (probe or f"injector/probes/records_sm{target.family}.cubin")
        self.notes = build_dir / f"injector/probes/notes_sm{target.family}.cubin"
        self.hard_kernels = build_dir / "tests/sass/test_rewriter_kernels.cubin"

    @cached_property
    def routine_names(self):
        cubin = Cubin(self.notes)
        self.disassembler.learn(word for name in cubin.code_sizes() for word in cubin.words(name))
        return {outline(self.disassembler.read(cubin.words(name))): name for name in cubin.code_sizes()}

    def run_tool(self, cubin, tier, probe, *more, limit=255, request=None):
        command = [self.build_dir / "tests/sass/rewrite_tool", cubin, tier, str(limit), probe or "-", *more]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("GPUTRACE_")}
        environment |= (request or request_for(probe)).environment()
        return subprocess.run(command, capture_output=True, text=True, env=environment)

    def rewrite(self, cubin, tier, traces, *more, limit=255):
        """The tool's report on each kernel."""
        routines = f"{self.access_probe},{self.notes}" if isinstance(traces, Request) else traces and self.access_probe
        result = self.run_tool(cubin, tier, routines, *more, limit=limit, request=request_for(traces))
        assert result.returncode == 0, result.stderr
        return [json.loads(line) for line in result.stdout.splitlines()]

    def path_of(self, report):
        return self.scratch / f"{report['symbol']}.cubin"

    def twins(self, chosen, tier, traces, limit=255):
        """`chosen` maps cubins to the names of their kernels; no names means all. Returns reports, with a `twin`."""
        reports, kernels = [], []
        for path, names in chosen.items():
            cubin = Cubin(path)
            for report in self.rewrite(path, tier, traces, self.scratch, *names, limit=limit):
                reports.append(report)
                if "error" not in report:
                    pair = cubin, Cubin(self.path_of(report))
                    kernels.append((report, *(each.kernel(report["name"], report["symbol"]) for each in pair)))
        self.disassembler.learn(word for _, *pair in kernels for kernel in pair for word in kernel.words)
        names = self.routine_names if isinstance(traces, Request) else {}
        for report, before, after in kernels:
            report["twin"] = Twin(before, after, self.disassembler, request=request_for(traces), names=names)
        return reports

    def hard_twin(self, name, tier, traces, limit=255):
        [report] = self.twins({self.hard_kernels: [name]}, tier, traces, limit)
        return report

    def damaged(self, twin, changes):
        """`changes` maps places in the twin to other words."""
        words = [changes.get(index, word) for index, word in enumerate(twin.after.words)]
        return Twin(twin.before, twin.after, self.disassembler, self.disassembler.read(words), twin.request, twin.names)


def extract_cubins(binary, folder, name_part="sm_90"):
    subprocess.run(["cuobjdump", "-xelf", name_part, binary], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return sorted(folder.glob("*.cubin"))


def shuffled(cubins):
    return random.Random(1).sample(cubins, len(cubins))


def one_kernel_of_each(cubins, count, most_bytes):
    """Those of one cubin are much alike."""
    generator, chosen = random.Random(1), {}
    for cubin in shuffled(cubins):
        names = [name for name, size in Cubin(cubin).code_sizes().items() if size <= most_bytes]
        if names:
            chosen[cubin] = [generator.choice(names)]
        if len(chosen) == count:
            break
    return chosen


def faults_of(twin):
    for check in CHECKS:
        try:
            check(twin)
        except AssertionError as fault:
            yield f"{check.__name__}: {fault}"


def assert_sound(reports):
    faults = [f"{report['name']}: {report['error']}" for report in reports if "error" in report]
    for report in reports:
        if twin := report.get("twin"):
            faults += [f"{report['name']}: {fault}" for fault in faults_of(twin)]
            if (report["blocks"], report["registers"]) != (len(twin.blocks), twin.after.registers):
                faults.append(f"{report['name']}: the rewriter misstates its blocks or registers")
    assert reports and not faults, "\n".join(faults)
