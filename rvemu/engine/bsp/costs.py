"""What the phases of a superstep cost, and where a timed run's cycles went."""

from rvemu.engine.bsp.exchange import Exchange
from rvemu.engine.state import Hart, System
from rvemu.engine.subset import Span, i64, quotient, record, truncate, u32, u64
from rvemu.engine.timed.clocks import spend, wait_until
from rvemu.engine.waits import Wait


@record
class Phases:
    """Cycles of the whole machine. The first two are those of each superstep's slowest worker."""

    compute: u64
    copy: u64
    sync: u64
    exchange: u64


@record
class Supersteps:
    sync_cycles: u32
    exchange_cycles: u32
    exchange_bytes_per_cycle: float
    copy_slots: u32
    copy_bytes_per_slot: u32
    count: u64  # of the syncs that are over; this alone is kept untimed too
    start: u64  # of the superstep in hand
    copying: Span[u64]  # each worker's cycles of copies since then
    phases: Phases


def charge_copy(hart: Hart, size: u32) -> None:
    steps = hart.system.supersteps
    width = steps.copy_bytes_per_slot
    cycles = u64(hart.slot_cycles * (steps.copy_slots + u64(size + width - 1) // width))
    steps.copying[hart.id] += cycles
    spend(hart, Wait.LOCAL_COPY, u64(cycles - hart.slot_cycles))  # the first slot is its issue


def end_compute(system: System, end: u64) -> None:
    """Close the compute phase at `end`, and count it as the slowest worker spent it."""
    steps, length = system.supersteps, u64(end - system.supersteps.start)
    copying: u64 = 0
    for hart in system.harts:
        if hart.now >= end:
            copying = max(copying, min(steps.copying[hart.id], length))
        steps.copying[hart.id] = 0
    steps.phases.copy += copying
    steps.phases.compute += length - copying
    steps.start = end


def latest(system: System) -> u64:
    cycle: u64 = 0
    for hart in system.harts:
        cycle = max(cycle, hart.now)
    return cycle


def set_time(system: System, cycle: u64) -> None:
    for tile in system.clusters:
        tile.now = cycle


def charge_sync(system: System, exchange: Exchange) -> None:
    """Take the workers through the sync and the exchange, and the tiles' time to between them."""
    steps = system.supersteps
    end_compute(system, latest(system))
    synced, length = u64(steps.start + steps.sync_cycles), _exchange_length(steps, exchange)
    for hart in system.harts:
        if hart.sleep == Wait.SYNC:
            wait_until(hart, Wait.SYNC, synced)
            spend(hart, Wait.EXCHANGE, length)
    set_time(system, synced)
    steps.phases.sync += steps.sync_cycles
    steps.phases.exchange += length
    steps.start = synced + length


def _exchange_length(steps: Supersteps, exchange: Exchange) -> u64:
    if exchange.count == 0:
        return 0
    moving = quotient(float(i64(exchange.heaviest)), steps.exchange_bytes_per_cycle)
    whole = truncate(moving)
    return u64(steps.exchange_cycles + whole + int(moving - float(whole) > 1e-6))
