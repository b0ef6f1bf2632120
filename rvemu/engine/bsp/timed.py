"""The timed loop. Workers meet only at a sync, so each runs ahead by its own clock.

Tiles run one after another, each up to its sync or to the cycle that the host asked for.
"""

from typing import Final

from rvemu.engine.bsp.costs import end_compute, latest, set_time
from rvemu.engine.functional import MOST_BULK_WORK, executed, take_turn
from rvemu.engine.native import entry
from rvemu.engine.state import Hart, Stop, System
from rvemu.engine.subset import record, u32, u64
from rvemu.engine.timed.clocks import spend, wait_until
from rvemu.engine.waits import Wait

LONGEST_RUN: Final = 1 << 14  # of one worker, in slots, before the others of its tile have a turn
FIRST_HORIZON: Final = 1 << 16  # it doubles, so no tile runs far past another's end of the run


@record
class Sweep:
    """How far the tiles have been taken towards the horizon."""

    horizon: u64
    unfinished: bool
    tile: u32
    superstep: u64  # in which this sweep began
    all_are_stuck: bool  # so far


@entry
def run_cycles(system: System, sweep: Sweep, cycles: u32) -> None:
    """Take every worker so many cycles further."""
    sweep.horizon = (latest(system) if sweep.unfinished else sweep.horizon) + cycles
    _begin(system, sweep)
    while sweep.unfinished and system.stop == Stop.NONE:
        _run(system, sweep, LONGEST_RUN)


@entry
def run_ahead(system: System, sweep: Sweep, budget: u32) -> None:
    """Run at most `budget` instructions, wherever that is quickest."""
    if not sweep.unfinished:
        sweep.horizon += max(sweep.horizon, FIRST_HORIZON)
        _begin(system, sweep)
    _run(system, sweep, budget)


def _run(system: System, sweep: Sweep, budget: u32) -> None:
    left: u32 = budget
    while sweep.unfinished and left and system.bulk_work <= MOST_BULK_WORK:
        again: bool = False
        for hart in system.clusters[sweep.tile].harts:
            done, progressed = _take_turn(hart, sweep, left)
            left, again = u32(left - min(done, left)), again or progressed
            if system.stop != Stop.NONE:
                _stop(system, hart)
                return
        if not again and left and system.bulk_work <= MOST_BULK_WORK:
            _next_tile(system, sweep)
    system.bulk_work = 0


def _begin(system: System, sweep: Sweep) -> None:
    sweep.unfinished, sweep.all_are_stuck = True, True
    sweep.tile, sweep.superstep = 0, system.supersteps.count


def _take_turn(hart: Hart, sweep: Sweep, budget: u32) -> tuple[u64, bool]:
    if hart.sleep != Wait.NOTHING or hart.now >= sweep.horizon or budget == 0:
        return 0, False
    slots = u64(sweep.horizon - hart.now + hart.slot_cycles - 1) // hart.slot_cycles
    before, changes = executed(hart), hart.system.changes
    done, progressed = take_turn(hart, min(slots, budget, LONGEST_RUN))
    traps = u64(done - (executed(hart) - before))
    if traps:
        spend(hart, Wait.NOTHING, u64(traps * hart.slot_cycles))  # each takes a slot too
    return done, progressed or hart.system.changes != changes


def _next_tile(system: System, sweep: Sweep) -> None:
    for hart in system.clusters[sweep.tile].harts:
        if hart.sleep == Wait.NOTHING and (hart.now >= sweep.horizon or not hart.spin.polling):
            sweep.all_are_stuck = False
    sweep.tile += 1
    if sweep.tile < len(system.clusters):
        return
    if sweep.superstep != system.supersteps.count:
        _begin(system, sweep)
    elif sweep.all_are_stuck:
        system.stop, sweep.unfinished = Stop.HANG, False
        _close(system, latest(system))
    else:
        sweep.unfinished = False
        set_time(system, sweep.horizon)


def _stop(system: System, last: Hart) -> None:
    if system.stop != Stop.HOST:  # from which the run may go on
        _close(system, latest(system) if system.halted == len(system.harts) else last.now)


def _close(system: System, cycle: u64) -> None:
    """End the run, and account for the rest of each worker's time."""
    end = max(cycle, system.supersteps.start)
    end_compute(system, end)
    for hart in system.harts:
        idle = Wait.POLLING if hart.spin.polling else Wait.FINISHED
        wait_until(hart, Wait.SYNC if hart.sleep == Wait.SYNC else idle, end)
    set_time(system, end)
