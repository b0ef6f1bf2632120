"""The cluster's peripheral registers, and the testbench's software interrupts."""

from typing import Annotated, Final

from rvemu.engine.snitch import counters
from rvemu.engine.snitch.counters import Counters
from rvemu.engine.state import Cluster, Hart, Region, System
from rvemu.engine.subset import record, u32, u64
from rvemu.engine.traps import CLUSTER_INTERRUPT, SOFTWARE_INTERRUPT

SCRATCH_REGISTERS: Final = 4
COUNTERS_END: Final = 3 * counters.BANK_BYTES


@record
class Peripherals:
    interrupt_set: u32  # these four are offsets
    interrupt_clear: u32
    prefetch_enable: u32
    first_scratch: u32  # 0 if there are none
    prefetches: bool
    scratch: Annotated[list[u32], SCRATCH_REGISTERS]
    rom: Region  # its base is an offset within the cluster
    counters: Counters


def _signal(hart: Hart, interrupt: u32, raised: bool) -> None:
    pending = u32(hart.csrs.mip & ~(1 << interrupt) | int(raised) << interrupt)
    hart.system.changes += int(pending != hart.csrs.mip)
    hart.csrs.mip = pending


def _is_scratch(registers: Peripherals, offset: u32) -> bool:
    within = u32(offset - registers.first_scratch)
    return registers.first_scratch != 0 and within < 8 * SCRATCH_REGISTERS and within & 7 == 0


def read(reader: Hart, cluster: Cluster, offset: u32) -> u64:
    registers = cluster.peripherals
    if offset < COUNTERS_END:
        return counters.read(reader, cluster, offset) >> 8 * (offset & 7)
    if _is_scratch(registers, offset):
        return registers.scratch[u32(offset - registers.first_scratch) // 8]
    return int(registers.prefetches) if offset == registers.prefetch_enable else 0


def write(cluster: Cluster, offset: u32, value: u32) -> None:
    registers = cluster.peripherals
    if offset < COUNTERS_END:
        counters.write(cluster, offset, value)
    if _is_scratch(registers, offset):
        number = u32(offset - registers.first_scratch) // 8
        cluster.system.changes += int(registers.scratch[number] != value)
        registers.scratch[number] = value
    if offset == registers.prefetch_enable:
        registers.prefetches = value & 1 != 0
    if offset == registers.interrupt_set or offset == registers.interrupt_clear:
        for place in range(len(cluster.harts)):
            if value >> place & 1:
                _signal(cluster.harts[place], CLUSTER_INTERRUPT, offset == registers.interrupt_set)


def software_interrupts(system: System) -> u32:
    word: u32 = 0
    for number in range(min(len(system.harts), 32)):
        word |= (system.harts[number].csrs.mip >> SOFTWARE_INTERRUPT & 1) << number
    return word


def set_software_interrupts(system: System, word: u32) -> None:
    for number in range(min(len(system.harts), 32)):
        _signal(system.harts[number], SOFTWARE_INTERRUPT, word >> number & 1 != 0)
