"""Timed runs, and what they cost."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from rvemu.machines import MachineSpec
from rvemu.stencils import catalogue, runner
from rvemu.stencils.workload import Inputs, Shape, Workload

Experiments = dict[str, Callable[[], Any]]


class Cost(NamedTuple):
    compute: int  # these four are cycles
    copy: int
    sync: int
    exchange: int
    flops: int
    bytes: int  # loaded and stored

    @classmethod
    def of(cls, done: runner.Run) -> "Cost":
        result, bsp = done.result, done.result.units["bsp"]
        phases = bsp.compute_cycles, bsp.copy_cycles, bsp.sync_cycles, bsp.exchange_cycles
        moved = (result.bytes_loaded or 0) + (result.bytes_stored or 0)
        return cls(*phases, result.flops or 0, moved)

    @property
    def cycles(self) -> int:
        return self.compute + self.copy + self.sync + self.exchange

    @property
    def intensity(self) -> float:
        return self.flops / self.bytes

    def beyond(self, other: "Cost") -> "Cost":
        return Cost(*(ours - theirs for ours, theirs in zip(self, other, strict=True)))


def timed_run(
    machine: MachineSpec,
    workload: Workload,
    variant: str,
    dtype: str,
    shape: Shape,
    steps: int,
    given: Inputs | None = None,
    tile: Shape | None = None,
) -> runner.Run:
    (kernel,) = catalogue.choose(workload, machine, variant, dtype)
    job = runner.make_job(kernel, machine, given, shape, steps, dtype)
    return runner.run(kernel, replace(job, tile=tile), timed=True)
