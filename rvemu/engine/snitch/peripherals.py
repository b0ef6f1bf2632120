"""The cluster's peripheral registers, and the testbench's software interrupts."""

from rvemu.engine.state import Cluster, Hart, System
from rvemu.engine.subset import record, u32
from rvemu.engine.traps import CLUSTER_INTERRUPT, SOFTWARE_INTERRUPT


@record
class Peripherals:
    interrupt_set: u32  # these three are offsets
    interrupt_clear: u32
    prefetch_enable: u32
    prefetches: bool


def _signal(hart: Hart, interrupt: u32, raised: bool) -> None:
    pending = u32(hart.csrs.mip & ~(1 << interrupt) | int(raised) << interrupt)
    hart.system.changes += int(pending != hart.csrs.mip)
    hart.csrs.mip = pending


def read(cluster: Cluster, offset: u32) -> u32:
    registers = cluster.peripherals
    return int(registers.prefetches) if offset == registers.prefetch_enable else 0


def write(cluster: Cluster, offset: u32, value: u32) -> None:
    registers = cluster.peripherals
    if offset == registers.prefetch_enable:
        registers.prefetches = value & 1 != 0
    if offset == registers.interrupt_set or offset == registers.interrupt_clear:
        for number in range(len(cluster.harts)):
            if value >> number & 1:
                _signal(cluster.harts[number], CLUSTER_INTERRUPT, offset == registers.interrupt_set)


def software_interrupts(system: System) -> u32:
    word: u32 = 0
    for number in range(min(len(system.harts), 32)):
        word |= (system.harts[number].csrs.mip >> SOFTWARE_INTERRUPT & 1) << number
    return word


def set_software_interrupts(system: System, word: u32) -> None:
    for number in range(min(len(system.harts), 32)):
        _signal(system.harts[number], SOFTWARE_INTERRUPT, word >> number & 1 != 0)
