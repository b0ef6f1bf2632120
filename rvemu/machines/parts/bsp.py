"""The exchange between bulk-synchronous tiles, and their timing model."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from rvemu.engine.bsp.costs import Supersteps
from rvemu.engine.bsp.exchange import CLAIM_BITS, MOST_PUTS, WORD, Exchange, Port, Put
from rvemu.engine.bsp.timed import LONGEST_RUN, Sweep, run_ahead, run_cycles
from rvemu.engine.state import System
from rvemu.engine.subset import u8, u64
from rvemu.machines.spec import MachineSpec

if TYPE_CHECKING:
    from rvemu.machines.build import Engine


class ExchangeStatistics(NamedTuple):
    """`Result.units["bsp"]`. The cycles add up to the run's, and are None if it was untimed."""

    supersteps: int  # syncs that are over
    bytes_exchanged: int
    bytes_copied: int
    compute_cycles: int | None  # this and the next, as each superstep's slowest worker spent it
    copy_cycles: int | None
    sync_cycles: int | None
    exchange_cycles: int | None

    @property
    def bytes_moved(self) -> int:
        return self.bytes_exchanged


def objections(spec: MachineSpec) -> Iterator[tuple[str, str]]:
    roles = [role for role, cores in spec.cores.items() if "xbsp" in cores.extensions]
    for role in roles:
        if not spec.has_only_private_memory:
            yield f"cores.{role}.extensions", "xbsp needs private scratchpads, and no main memory"
        if spec.core or spec.clusters.barrier:
            yield f"cores.{role}.extensions", "xbsp goes with neither [core] nor a cluster barrier"
    if spec.timing and spec.timing.model == "bsp" and not roles:
        yield "timing.model", "the model bsp needs cores with xbsp"


def install(engine: "Engine") -> None:
    spec, system, arena = engine.spec, engine.system, engine.arena
    if "xbsp" not in spec.extensions:
        return
    assert spec.scratchpad
    tiles, groups = len(engine.clusters), spec.scratchpad.size // WORD // CLAIM_BITS
    exchange = system.exchange = arena.new(Exchange)
    exchange.puts, exchange.ports = arena.span(Put, MOST_PUTS + 1), arena.span(Port, tiles)
    exchange.in_flight = arena.span(u8, tiles * spec.scratchpad.size)
    for port in exchange.ports:
        port.claims = arena.span(u64, groups)
    system.supersteps, system.has_exchange = arena.new(Supersteps), True
    engine.unit_statistics["bsp"] = partial(_statistics, system, engine.timed)


def _statistics(system: System, timed: bool) -> ExchangeStatistics:
    steps, exchange, phases = system.supersteps, system.exchange, system.supersteps.phases
    cycles = (phases.compute, phases.copy, phases.sync, phases.exchange)
    return ExchangeStatistics(
        steps.count, exchange.delivered, exchange.copied, *(n if timed else None for n in cycles)
    )


def timed_loop(engine: "Engine") -> Callable[[int], None]:
    table, steps = engine.spec.bsp, engine.system.supersteps
    steps.sync_cycles, steps.exchange_cycles = table.sync_cycles, table.exchange_cycles
    steps.exchange_bytes_per_cycle = table.exchange_bytes_per_cycle
    steps.copy_slots, steps.copy_bytes_per_slot = table.copy_slots, table.copy_bytes_per_slot
    steps.copying = engine.arena.span(u64, len(engine.harts))
    for hart in engine.harts:
        hart.slot_cycles = table.rotation(len(engine.roles))
        hart.spin.turn_length = LONGEST_RUN  # workers seldom wait for each other outside a sync
    engine.set_slots("bsp.st.h", table.half_store_slots)
    sweep = engine.arena.new(Sweep)
    engine.run_ahead = partial(run_ahead, engine.system, sweep)
    return partial(run_cycles, engine.system, sweep)
