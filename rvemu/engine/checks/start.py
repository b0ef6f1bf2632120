"""Attaching the checker to a system's harts."""

from rvemu.engine.checks.guards import guard
from rvemu.engine.checks.listener import hear
from rvemu.engine.checks.records import REGISTERS, UNITS, CheckedHart, Checker, Novices
from rvemu.engine.checks.registers import FLOATS_AT
from rvemu.engine.code import forget_all
from rvemu.engine.native import entry
from rvemu.engine.state import Hart, System
from rvemu.engine.subset import Span, u32, u64


@entry
def attach(
    system: System,
    checker: Checker,
    watches: Span[CheckedHart],
    ticks: Span[u64],
    novices: Span[Novices],
    kinds: Span[u32],
) -> None:
    """`kinds` says, for each place in a cluster, which of the `novices` its harts are."""
    forget_all(system)
    system.is_checked, system.listener, system.guard = True, hear, guard
    width = checker.cluster_actors
    for hart in system.harts:
        watch, cluster = watches[hart.id], hart.cluster
        hart.check, watch.checker = watch, checker
        watch.near = checker.shadows[cluster.scratchpad.number]
        watch.main = checker.shadows[system.main.number]
        watch.tick, watch.actor = 1, hart.id * UNITS
        watch.first_actor = cluster.index * width
        watch.clock.home = cluster.index
        watch.clock.ticks = ticks[hart.id * width : u64((hart.id + 1) * width)]
        watch.novices = novices[kinds[hart.id % len(kinds)]]
        _find_unwritten(hart)


def _find_unwritten(hart: Hart) -> None:
    """What a machine sets before the program starts is not zero, but for one hart's number."""
    novices = hart.check.novices
    for number in range(1, REGISTERS):
        is_zero = (hart.x[number] if number < FLOATS_AT else hart.f[number % FLOATS_AT]) == 0
        if is_zero and hart.preset >> number & 1 == 0:
            hart.unwritten |= 1 << number
            novices.registers |= 1 << number
            novices.counts[number] += 1
