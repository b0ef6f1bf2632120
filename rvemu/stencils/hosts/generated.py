"""Offers the compiler's kernels, by what a machine has."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from rvemu.machines import MachineSpec
from rvemu.stencils.compiler import flat, snitch, tile, tuning
from rvemu.stencils.description import Stencil
from rvemu.stencils.hosts import grayskull, snitch_tile, xtile
from rvemu.stencils.hosts.snitch.cluster import Cluster
from rvemu.stencils.kernel import GENERATED, Job, Kernel, Launch
from rvemu_asm.errors import InputError

PLAIN_VARIANT = f"{GENERATED}-base"  # plain RV32G, on a machine that has streams too
SCALAR_FORMATS = {"float64": "d", "float32": "f"}

Target = Callable[[Stencil, Job], Launch]


def kernels_for(stencil: Stencil, machine: MachineSpec) -> Iterator[Kernel]:
    def kernel(
        target: Target, dtypes: tuple[str, ...], variant: str = GENERATED, **more: Any
    ) -> Kernel:
        return Kernel(stencil, variant, dtypes, partial(target, stencil), **more)

    def on_tiles(target: Target, plane: tuple[int, int]) -> Kernel:
        shape = plane if stencil.dimensions == 2 else None
        return kernel(target, xtile.DTYPES, exact=True, default_shape=shape)

    extensions = set(machine.extensions)
    if machine.card and "xtile" in extensions:
        yield on_tiles(tile.on_card, grayskull.DEFAULT_SHAPE)
    elif len(machine.roles) * machine.clusters.count == 1:
        formats = tuple(name for name, needed in SCALAR_FORMATS.items() if needed in extensions)
        if formats and machine.main_memory and extensions >= {"m", "zicsr"}:
            yield kernel(flat.prepare, formats)
    else:
        has = _cluster_extensions(machine)
        if has >= {"m", "d", "xssr", "xfrep"}:
            yield kernel(_plain, ("float64",), PLAIN_VARIANT)
            yield kernel(_with_streams, ("float64",))
        elif has >= {"m", "d"}:
            yield kernel(_plain, ("float64",))
        if has >= {"m", "xtile"}:
            yield on_tiles(tile.on_cluster, snitch_tile.DEFAULT_SHAPE)


def _cluster_extensions(machine: MachineSpec) -> frozenset[str]:
    try:
        return Cluster.of(machine).extensions
    except InputError:
        return frozenset()


def _on_cluster(stencil: Stencil, job: Job, streams: bool) -> Launch:
    compiler = snitch.Compiler(stencil, job, streams)
    plan = compiler.first_plan()
    return tuning.tuned(compiler, plan) if job.tune else compiler.launch(plan)


_plain = partial(_on_cluster, streams=False)
_with_streams = partial(_on_cluster, streams=True)
