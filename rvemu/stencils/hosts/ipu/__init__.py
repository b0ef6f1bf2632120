"""The kernels in firmware/ipu, for any number of tiles and workers."""

from collections.abc import Iterator

from rvemu.machines import MachineSpec
from rvemu.stencils.hosts.ipu import blur, jacobi, lbm, triad
from rvemu.stencils.hosts.ipu.chip import Chip
from rvemu.stencils.kernel import Kernel


def kernels(machine: MachineSpec) -> Iterator[Kernel]:
    for host in (triad, blur, lbm, jacobi):
        yield from host.kernels(Chip(machine))
