"""Break the shipped kernels, and see whether `--check` notices: `python tools/mutate.py`.

A mutant lacks one wait, barrier, push or pop, or has one stream bound shifted by one. It is harmful
if a run without the checker hangs, faults or gives a wrong result, on any of several schedules.
"""

import argparse
import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import rvemu
from rvemu.api.program import code_of, image_of
from rvemu.machines import load_machine
from rvemu.stencils import catalogue, runner
from rvemu.stencils.kernel import Job, Kernel, Launch

_WAITS = (
    r"barrier|global_barrier|await_\w+|bsp\.sync|noc\.[rw]bar|sem\.(waitge|wait|add)|noc\.inc"
    r"|cb\.(reserve|push|wait|pop)|tile\.(acquire|commit|wait|release)"
)
_REMOVABLE = re.compile(rf"(\s*(?:[\w.]+:)?\s*)(?:{_WAITS})(\s[^#]*)?(#.*)?$")
_BOUND = re.compile(r"(\s*)scfgwi\s+(\w+), (BOUND_\d \|[^#]*)")
_SCHEDULES: tuple[dict[str, Any], ...] = ({}, {"seed": 1}, {"seed": 2}, {"timed": True})
_TIMEOUT = 500_000_000  # instructions; thousands of times what these kernels take


class Subject(NamedTuple):
    machine: str
    kernel: str
    variant: str
    shape: tuple[int, ...]
    tile: tuple[int, ...] | None = None
    settings: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.kernel} {self.variant} on {self.machine}"


SUBJECTS = (
    Subject("snitch", "jacobi", "saris", (18, 18), (8, 8)),
    Subject("snitch", "j2d5pt", "base", (18, 18), (8, 8)),
    Subject("snitch", "star3d1r", "saris", (8, 10, 10), (2, 4, 8)),
    Subject("manticore", "jacobi", "base", (18, 18), (8, 8), ("clusters.count=2",)),
    Subject("snitch-tile", "jacobi", "tile", (260, 260)),
    Subject("stx", "jacobi", "loops", (130, 130)),
    Subject("grayskull", "jacobi", "initial", (66, 66), None, ("card.columns=1", "card.rows=1")),
    Subject(
        "grayskull", "jacobi", "optimised", (18, 2050), None, ("card.columns=2", "card.rows=2")
    ),
    Subject("ipu", "jacobi", "scalar", (26, 26), None, ("clusters.count=4",)),
)


class Prepared(NamedTuple):
    subject: Subject
    kernel: Kernel
    job: Job
    launch: Launch


class Mutant(NamedTuple):
    original: Prepared
    line: int
    text: str  # that takes the line's place

    @property
    def source(self) -> str:
        lines = self.original.launch.source.splitlines()
        return "\n".join([*lines[: self.line - 1], self.text, *lines[self.line :], ""])

    def __str__(self) -> str:
        was = " ".join(self.original.launch.source.splitlines()[self.line - 1].split())
        return f"{self.original.subject}, line {self.line}: `{was}` -> `{self.text.strip()}`"


class Verdict(NamedTuple):
    harm: frozenset[str]  # among "hang", "fault", "wrong" and "timeout"
    report: str  # empty if the checked run says nothing
    timed_out: bool


def prepare(subject: Subject) -> Prepared:
    spec = load_machine(subject.machine, subject.settings)
    workload = catalogue.find_workload(subject.kernel, spec)
    (kernel,) = catalogue.choose(workload, spec, subject.variant)
    job = runner.make_job(kernel, spec, shape=subject.shape, steps=3)
    job = Job(job.machine, job.inputs, job.dtype, job.steps, tile=subject.tile)
    return Prepared(subject, kernel, job, kernel.prepare(job))


def mutants(original: Prepared) -> Iterator[Mutant]:
    """Of the lines that are assembled: many lie in macros that this kernel does not use."""
    program = rvemu.assemble(original.launch.source, original.job.machine)
    used = set()
    for pc in (pc for section in code_of(program) for pc in section[::4]):
        line = image_of(program).line_at(pc)
        while line:
            used.add(line.line)
            line = line.caller
    for number, text in enumerate(original.launch.source.splitlines(), 1):
        if number in used and (wait := _REMOVABLE.match(text)):
            yield Mutant(original, number, wait[1])
        elif number in used and (bound := _BOUND.match(text)):
            indent, register, address = bound.groups()
            for shift in (1, -1):
                shifted = f"addi t6, {register}, {shift}; scfgwi t6, {address.strip()}"
                yield Mutant(original, number, indent + shifted)


def _run(original: Prepared, program: rvemu.Program, **options: Any) -> tuple[str, str]:
    """How the run went, and what it reported."""
    kernel, job, launch = original[1:]
    machine = rvemu.Machine(job.machine, **options)
    machine.load(program)
    launch.write(machine)
    try:
        result = machine.run(_TIMEOUT)
    except rvemu.RunError as error:
        kinds = {rvemu.Deadlock: "hang", rvemu.GuestFault: "fault", rvemu.LimitReached: "timeout"}
        return kinds.get(type(error), "right"), str(error)
    output = launch.read(machine)
    comparison = runner.compare(kernel.workload, job.inputs, job.steps, output, kernel.exact)
    return "right" if comparison.matches else "wrong", "\n".join(result.warnings)


def judge(mutant: Mutant) -> Verdict:
    original = mutant.original
    program = rvemu.assemble(mutant.source, original.job.machine, name="mutant.s")
    harm = {_run(original, program, **schedule)[0] for schedule in _SCHEDULES} - {"right"}
    outcome, report = _run(original, program, check=True)
    return Verdict(frozenset(harm), report, "timeout" in harm | {outcome})


def sample(subject: Subject, count: int | None, seed: int) -> list[Mutant]:
    found = list(mutants(prepare(subject)))
    return found if count is None else random.Random(seed).sample(found, min(count, len(found)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, help="of each kernel's mutants (default: all)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="kernels whose description has this text")
    parser.add_argument("--verbose", action="store_true", help="print the reports")
    args, totals = parser.parse_args(), Counter[str]()
    for subject in (subject for subject in SUBJECTS if args.only in str(subject)):
        for mutant in sample(subject, args.count, args.seed):
            verdict = judge(mutant)
            harm = "harmful" if verdict.harm else "harmless in these runs"
            kind = (
                "timed out"
                if verdict.timed_out
                else f"{harm}, {'' if verdict.report else 'not '}reported"
            )
            totals[kind] += 1
            print(f"{mutant}: {kind} {sorted(verdict.harm) or ''}", flush=True)
            if args.verbose and verdict.report:
                print(verdict.report, end="\n\n")
    print(*(f"{count} {kind}" for kind, count in totals.most_common()), sep="\n")
    return int(bool(totals["timed out"] or totals["harmful, not reported"]))


if __name__ == "__main__":
    sys.exit(main())
