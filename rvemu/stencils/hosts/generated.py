"""Offers the compiler's kernels, by what a machine has. The compiler itself is loaded on use."""

import dataclasses
from collections.abc import Iterator
from functools import partial

from rvemu.machines import MachineSpec
from rvemu.stencils.description import Stencil
from rvemu.stencils.hosts.snitch.cluster import Cluster
from rvemu.stencils.kernel import Job, Kernel, Launch
from rvemu_asm.errors import InputError

VARIANT = "generated"
PLAIN_VARIANT = "generated-base"  # where the machine has something better than plain RV32G


def kernels_for(stencil: Stencil, machine: MachineSpec) -> Iterator[Kernel]:
    extensions = set(machine.extensions)
    if len(machine.roles) * machine.clusters.count == 1:
        formats = tuple(
            name for name, needs in (("float64", "d"), ("float32", "f")) if needs in extensions
        )
        if formats and machine.main_memory and extensions >= {"m", "zicsr"}:
            yield Kernel(stencil, VARIANT, formats, partial(_flat, stencil))
        return
    try:
        cluster = Cluster.of(machine)
    except InputError:
        return
    if cluster.extensions >= {"m", "d"}:
        if cluster.extensions >= {"xssr", "xfrep"}:
            yield Kernel(stencil, PLAIN_VARIANT, ("float64",), partial(_on_cluster, stencil, False))
        yield Kernel(stencil, VARIANT, ("float64",), partial(_on_cluster, stencil, True))


def _flat(stencil: Stencil, job: Job) -> Launch:
    from rvemu.stencils.compiler import flat

    return flat.prepare(stencil, job)


def _on_cluster(stencil: Stencil, streams: bool, job: Job) -> Launch:
    from rvemu.stencils.compiler import snitch, tuning

    compiler = snitch.Compiler(stencil, job, streams)
    plan = compiler.plan(compiler.first_choices())
    assert plan
    launch = compiler.launch(plan)
    if job.tune:
        plan, note = tuning.tune(compiler, plan)
        launch = compiler.launch(plan)
        launch = dataclasses.replace(launch, notes=(*launch.notes, note))
    return launch
