"""The STX-style cluster on its kernels. No peer runs Xstx, so Spike is the yardstick."""

from collections.abc import Iterator

from benchmarks import Bench, Case, Row, millions

KERNELS = {"dslash": (8, 8, 8, 8), "jacobi": (512, 512)}
STEPS = 10


def measure(bench: Bench) -> Iterator[Row]:
    spike = bench.spike_on_box27
    for name, shape in KERNELS.items():
        case = Case("stx", name, None, shape, STEPS)
        for timed in (False, True):
            ours, mode = bench.rate(case.loader(timed=timed)), "timed" if timed else "untimed"
            peer = f"Spike on `box27` {millions(spike)}"
            yield Row(f"`{name}` on stx, {mode}", millions(ours), peer, ours / spike)
