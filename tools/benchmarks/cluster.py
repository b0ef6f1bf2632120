"""The Snitch cluster on its `saris` kernels. No peer runs streams, so Spike is the yardstick."""

from collections.abc import Iterator
from statistics import geometric_mean

from benchmarks import Bench, Case, Row, millions

KERNELS = {"jacobi_2d": (500, 500), "box2d1r": (500, 500), "j3d27pt": (50, 50, 50)}


def measure(bench: Bench) -> Iterator[Row]:
    spike = bench.spike_on_box27
    peer = f"Spike on `box27` {millions(spike)}"
    for timed, unit, goal in ((False, "instructions", 8), (True, "cycles", 0.14)):
        mode = "timed" if timed else "untimed"
        steps = 2 if timed else 20
        cases = [Case("snitch", name, "saris", shape, steps) for name, shape in KERNELS.items()]
        rates = {case.kernel: bench.rate(case.loader(timed=timed), unit) for case in cases}
        for name, ours in rates.items():
            yield Row(f"`{name}` saris, {mode}", millions(ours, unit), peer, ours / spike)
        mean = geometric_mean(rates.values())
        yield Row(f"saris, {mode}, geometric mean", millions(mean, unit), peer, mean / spike, goal)
