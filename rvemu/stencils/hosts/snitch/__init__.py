"""The kernels in firmware/snitch, for one Snitch cluster or many."""

from collections.abc import Iterator
from functools import partial

from rvemu.machines import MachineSpec
from rvemu.stencils import library
from rvemu.stencils.description import Stencil
from rvemu.stencils.hosts.snitch import runtime, tiling
from rvemu.stencils.hosts.snitch.cluster import Cluster
from rvemu.stencils.hosts.snitch.layout import BEAT_CELLS, CELL_BYTES, Layout, Problem, round_up
from rvemu.stencils.kernel import Job, Kernel, Launch
from rvemu.stencils.workload import Shape

STENCILS = (*library.SARIS, library.star3d1r, library.jacobi)
CYCLES_PER_INSTRUCTION = {"base": 2.0, "saris": 1.05}  # roughly, for choosing a tile
LISTED_BLOCKS = {2: 32, 3: 12}  # the longest run that the index lists describe, by dimensions


def kernels(machine: MachineSpec) -> Iterator[Kernel]:
    streams = {"xssr", "xfrep"} <= Cluster.of(machine).extensions
    for stencil in STENCILS:
        for variant in ("base", "saris") if streams else ("base",):
            yield Kernel(stencil, variant, ("float64",), partial(_prepare, stencil, variant))


def plan(
    stencil: Stencil, variant: str, shape: Shape, cluster: Cluster, tile: Shape | None = None
) -> Layout:
    cells = len(stencil.uniforms)
    if variant == "saris":  # a block's four 16-bit indices to a neighbour take the room of one cell
        cells += _longest_run(stencil, shape) * (len(stencil.loads) + 1)  # and a first pass's sums
    problem = Problem(stencil, shape, table_bytes=round_up(cells, BEAT_CELLS) * CELL_BYTES)
    cycles_per_cell = stencil.fpu_instructions * CYCLES_PER_INSTRUCTION[variant]
    return tiling.plan(problem, cluster, cycles_per_cell, tile)


def _longest_run(stencil: Stencil, shape: Shape) -> int:
    return min(LISTED_BLOCKS[stencil.dimensions], -(-shape[-1] // 2))


def _prepare(stencil: Stencil, variant: str, job: Job) -> Launch:
    shape = job.inputs[stencil.grid].shape
    layout = plan(stencil, variant, shape, Cluster.of(job.machine), job.tile)
    run = layout.tile.x // layout.problem.block.x
    if variant == "saris":
        run = min(run, _longest_run(stencil, shape))
    source = runtime.folder() / variant / f"{stencil.name}.s"
    return runtime.launch(source, layout, job, {"RUN": run})
