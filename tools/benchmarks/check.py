"""What `--check` costs, beside the same run without it. Loading the program is not counted."""

import resource
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import NamedTuple

import rvemu
from benchmarks import GUESTS, Bench, Row
from rvemu.machines import load_machine
from rvemu.stencils import catalogue, runner

MOST = 5
GUEST_ITERATIONS = {"intmix": 2000, "sieve": 300, "jacobi5": 1000, "box27": 500}


class Case(NamedTuple):
    machine: str
    kernel: str
    variant: str
    shape: tuple[int, ...] | None
    steps: int
    timed: bool = False


CASES = (
    Case("snitch", "jacobi_2d", "base", (500, 500), 20),
    Case("snitch", "jacobi_2d", "saris", (500, 500), 20),
    Case("snitch", "box2d1r", "saris", (500, 500), 10),
    Case("snitch", "j3d27pt", "saris", (50, 50, 50), 10),
    Case("snitch", "jacobi_2d", "base", (300, 300), 2, timed=True),
    Case("snitch", "j3d27pt", "saris", (34, 34, 34), 2, timed=True),
    Case("manticore", "jacobi_2d", "saris", (1000, 1000), 4),
    Case("stx", "dslash", "full", None, 2, timed=True),
    Case("grayskull", "jacobi", "optimised", None, 20, timed=True),
    Case("ipu", "jacobi", "float2", (1000, 1000), 10, timed=True),
)

Loader = Callable[[bool], rvemu.Machine]


def guest(name: str) -> Loader:
    program = rvemu.assemble(GUESTS / f"{name}.S", "rv32", defines={"ITER": GUEST_ITERATIONS[name]})

    def load(check: bool) -> rvemu.Machine:
        machine = rvemu.Machine("rv32", check=check)
        machine.load(program)
        return machine

    return load


def kernel(case: Case) -> Loader:
    spec = load_machine(case.machine)
    (chosen,) = catalogue.choose(catalogue.find_workload(case.kernel, spec), spec, case.variant)
    job = runner.make_job(chosen, spec, shape=case.shape, steps=case.steps)
    launch = chosen.prepare(job)

    def load(check: bool) -> rvemu.Machine:
        machine = rvemu.Machine(job.machine, timed=case.timed, check=check)
        machine.load(launch.program)
        launch.write(machine)
        return machine

    return load


def cpu_seconds() -> float:
    """Of this process and its children: a check finishes in a copy of the process."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def row(bench: Bench, what: str, load: Loader) -> Row:
    def seconds(check: bool) -> float:
        machine = load(check)
        started = cpu_seconds()
        machine.run()
        return cpu_seconds() - started

    plain, checked = (bench.best(partial(seconds, check)) for check in (False, True))
    return Row(
        f"`--check`, {what}",
        f"{checked:.2f} s",
        f"plain {plain:.2f} s",
        checked / plain,
        None,
        MOST,
    )


def describe(case: Case) -> str:
    return (
        f"`{case.kernel}` {case.variant} on {case.machine}, {'timed' if case.timed else 'untimed'}"
    )


def measure(bench: Bench) -> Iterator[Row]:
    ratios = []
    loaders = {f"`{name}` on rv32": partial(guest, name) for name in GUEST_ITERATIONS}
    for what, make in (loaders | {describe(case): partial(kernel, case) for case in CASES}).items():
        measured = row(bench, what, make())
        ratios.append(measured.ratio)
        yield measured
    yield Row("`--check`, geometric mean", "", "plain", geometric_mean(ratios), at_most=MOST)
