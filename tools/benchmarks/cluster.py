"""The Snitch cluster on its `saris` kernels. No peer runs streams, so Spike is the yardstick."""

import time
from collections.abc import Iterator
from statistics import geometric_mean

import rvemu
from benchmarks import Bench, Row, millions
from rvemu.machines import load_machine
from rvemu.stencils import catalogue, runner

KERNELS = {"jacobi_2d": (500, 500), "box2d1r": (500, 500), "j3d27pt": (50, 50, 50)}


def loaded(
    name: str, shape: tuple[int, ...], steps: int, timed: bool, on: str = "snitch"
) -> rvemu.Machine:
    spec = load_machine(on)
    (kernel,) = catalogue.choose(catalogue.find_workload(name, spec), spec, "saris")
    launch = kernel.prepare(runner.make_job(kernel, spec, shape=shape, steps=steps))
    machine = rvemu.Machine(spec, timed=timed)
    machine.load(launch.program)
    launch.write(machine)
    return machine


def rate(bench: Bench, name: str, timed: bool) -> float:
    """Cycles or, if untimed, instructions a second."""

    def seconds_each() -> float:
        machine = loaded(name, KERNELS[name], 2 if timed else 20, timed)
        started = time.process_time()
        result = machine.run()
        return (time.process_time() - started) / (result.cycles or result.instructions)

    return 1 / bench.best(seconds_each)


def measure(bench: Bench) -> Iterator[Row]:
    spike = bench.spike_on_box27
    peer = f"Spike on `box27` {millions(spike)}"
    for timed, unit, goal in ((False, "instructions", 8), (True, "cycles", 0.14)):
        mode = "timed" if timed else "untimed"
        rates = {name: rate(bench, name, timed) for name in KERNELS}
        for name, ours in rates.items():
            yield Row(f"`{name}` saris, {mode}", millions(ours, unit), peer, ours / spike)
        mean = geometric_mean(rates.values())
        yield Row(f"saris, {mode}, geometric mean", millions(mean, unit), peer, mean / spike, goal)
