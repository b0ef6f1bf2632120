"""A profiled run, with its report, beside the same run timed. There is a row for each model."""

import time
from collections.abc import Iterator

import rvemu
from benchmarks import Bench, Row
from rvemu.machines import load_machine
from rvemu.stencils import catalogue, runner

CASES = (  # the machine, its settings, the kernel, the variant, the shape and the steps
    ("snitch", (), "jacobi_2d", "saris", (500, 500), 4),
    ("snitch", (), "box3d1r", "base", (40, 40, 40), 2),
    ("ipu", ("clusters.count=64",), "jacobi", "scalar", (512, 512), 40),
    ("stx", (), "jacobi", "loops", (500, 500), 20),
    ("grayskull", (), "jacobi", "optimised", (1026, 1026), 20),
)


def measure(bench: Bench) -> Iterator[Row]:
    for name, settings, workload, variant, shape, steps in CASES:
        spec = load_machine(name, settings)
        (kernel,) = catalogue.choose(catalogue.find_workload(workload, spec), spec, variant)
        launch = kernel.prepare(runner.make_job(kernel, spec, shape=shape, steps=steps))
        times: dict[bool, list[float]] = {False: [], True: []}
        for profiled in (False, True) * bench.repeats:
            machine = rvemu.Machine(spec, timed=True)
            machine.load(launch.program)
            launch.write(machine)
            times[profiled].append(_seconds(machine, profiled))
        plain, ours = min(times[False]), min(times[True])
        what = f"profile of `{workload}` {variant} on {name}"
        yield Row(what, f"{ours:.2f} s", f"timed {plain:.2f} s", ours / plain, at_most=1.5)


def _seconds(machine: rvemu.Machine, profiled: bool) -> float:
    started = time.process_time()
    if profiled:
        with rvemu.profile(machine) as profile:
            machine.run()
        profile.text()
    else:
        machine.run()
    return time.process_time() - started
