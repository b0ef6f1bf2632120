"""How fast a machine is: its clock, and its paths into and out of the cores' local memories."""

from rvemu.engine.timed.beats import BEAT_BYTES
from rvemu.machines.spec import MachineSpec
from rvemu_asm.errors import InputError


def gigahertz(spec: MachineSpec) -> float:
    if not spec.timing:
        raise InputError(f"machine {spec.name} has no timing model")
    return spec.timing.clock_mhz / 1000


def cluster_bandwidth(spec: MachineSpec) -> float:
    """Between one cluster and main memory, in bytes a cycle, while all clusters want theirs."""
    assert spec.main_memory
    sharing = min(spec.clusters.count, spec.clusters.per_memory_port)
    return min((spec.main_memory.bytes_per_cycle or float("inf")) / sharing, BEAT_BYTES)


def bandwidth(spec: MachineSpec) -> float:
    """The whole machine's, in bytes a cycle: of main memory, a card's DRAM, or the exchange."""
    if spec.main_memory:
        return spec.clusters.count * cluster_bandwidth(spec)
    if card := spec.card:
        return card.count * card.dram_banks * card.timing.bank_bytes_per_cycle
    return spec.clusters.count * spec.bsp.exchange_bytes_per_cycle
