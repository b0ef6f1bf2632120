"""What the STX kernels need to know of a machine, and how they are cut to fit it."""

from collections.abc import Mapping
from typing import NamedTuple

from rvemu.api.files import firmware_folder
from rvemu.api.program import Program, assemble
from rvemu.machines import MachineSpec
from rvemu.machines.bandwidth import cluster_bandwidth
from rvemu.stencils.kernel import Job
from rvemu.stencils.standalone import standalone
from rvemu_asm.errors import InputError

PROGRAM_BYTES = 1 << 16  # left free in main memory for the code


class Cluster(NamedTuple):
    cores: int  # that compute; one more moves the data
    scratchpad_bytes: int
    memory_bytes: int  # within reach of a 32-bit address
    bytes_per_cycle: float
    latency: int

    @classmethod
    def of(cls, machine: MachineSpec) -> "Cluster":
        *computers, mover = (machine.cores[role].extensions for role in machine.roles)
        main, scratchpad, clusters = machine.main_memory, machine.scratchpad, machine.clusters
        cores_suit = computers and all("xstx" in core for core in computers) and "xdma" in mover
        if not (main and scratchpad and clusters.barrier and clusters.count == 1 and cores_suit):
            raise InputError(
                f"the stx firmware cannot run on {machine.name}: it needs one cluster with main "
                "memory, a scratchpad, a barrier, cores with xstx, and a last core with xdma"
            )
        reach = min(main.size, (1 << 32) - main.base)
        return cls(len(computers), scratchpad.size, reach, cluster_bandwidth(machine), main.latency)

    def require_memory(self, what: str, size: int) -> None:
        if size + PROGRAM_BYTES > self.memory_bytes:
            raise InputError(
                f"{what} needs {size + PROGRAM_BYTES:,} bytes of main memory, "
                f"and the cores can address {self.memory_bytes:,}"
            )


def even_cuts(extent: int, longest: int) -> list[int]:
    """For each number of pieces, the shortest piece with which they cover an extent."""
    pieces = {-(-extent // length) for length in range(1, min(extent, longest) + 1)}
    return sorted(-(-extent // count) for count in pieces)


def starts(extent: int, length: int) -> list[int]:
    """Where the pieces begin. The last is moved back to fit, and repeats some of the work."""
    return [*range(0, extent - length, length), extent - length]


def build(name: str, job: Job, sizes: Mapping[str, int]) -> tuple[Program, str]:
    """A kernel for the job's format and steps, and its text as one file."""
    source = firmware_folder() / "stx" / name
    cores = Cluster.of(job.machine).cores
    defines = {"CORES": cores, "SCALAR": job.dtype.itemsize, "STEPS": job.steps, **sizes}
    program = assemble(source, job.machine, include=[source.parent], defines=defines)
    return program, standalone(source.read_text(), source.parent, job.machine.name, defines)
