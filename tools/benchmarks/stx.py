"""The STX-style cluster on its kernels. No peer runs Xstx, so Spike is the yardstick."""

import time
from collections.abc import Iterator

import rvemu
from benchmarks import Bench, Row, millions
from rvemu.machines import load_machine
from rvemu.stencils import catalogue, runner

KERNELS = {"dslash": (8, 8, 8, 8), "jacobi": (512, 512)}
STEPS = 10


def rate(bench: Bench, name: str, timed: bool) -> float:
    spec = load_machine("stx")
    kernel = catalogue.choose(catalogue.find_workload(name, spec), spec)[-1]
    launch = kernel.prepare(runner.make_job(kernel, spec, shape=KERNELS[name], steps=STEPS))

    def seconds_each() -> float:
        machine = rvemu.Machine(spec, timed=timed)
        machine.load(launch.program)
        launch.write(machine)
        started = time.process_time()
        instructions = machine.run().instructions
        return (time.process_time() - started) / instructions

    return 1 / bench.best(seconds_each)


def measure(bench: Bench) -> Iterator[Row]:
    spike = bench.spike_on_box27
    for name in KERNELS:
        for timed in (False, True):
            ours, mode = rate(bench, name, timed), "timed" if timed else "untimed"
            peer = f"Spike on `box27` {millions(spike)}"
            yield Row(f"`{name}` on stx, {mode}", millions(ours), peer, ours / spike)
