"""The timed loop of single-issue harts that never stall on an operand or a bank.

Ordinary code runs in lock step, so a flag, an atomic or a poll sees the others as they are in that
cycle. A hardware loop can neither wait nor synchronise, so it runs ahead on the hart's own clock.
"""

from typing import Final

from rvemu.engine import spin
from rvemu.engine.functional import MOST_BULK_WORK, advance, can_run, executed, run_fast
from rvemu.engine.loops import innermost
from rvemu.engine.native import entry
from rvemu.engine.state import Hart, Stop, System
from rvemu.engine.stx.transfers import MemoryPort, catch_up, next_change
from rvemu.engine.subset import Ref, Span, inline, record, u32, u64
from rvemu.engine.timed.clocks import spend, wait_until
from rvemu.engine.traps import interrupt_is_pending
from rvemu.engine.waits import Wait

LOOK_EVERY: Final = 1 << 14  # cycles between two searches for a hang
LONGEST_SEARCH: Final = 1 << 10


@record
class Lockstep:
    system: Ref[System]
    ports: Span[MemoryPort]  # by cluster
    asleep: Span[Wait]  # by hart: why its clock stands still
    now: u64
    longest_block: u32  # in cycles
    next_look: u64
    is_searching: bool
    changes: u64  # as the search began


@entry
def run_lockstep(model: Lockstep, cycles: u32) -> None:
    system, end = model.system, u64(model.now + cycles)
    bulk_work: u64 = 0
    while model.now < end and system.stop == Stop.NONE and bulk_work <= MOST_BULK_WORK:
        system.bulk_work = 0
        if not _move_data(model):
            break
        _advance(model, min(end, model.next_look))
        bulk_work = u64(bulk_work + system.bulk_work)
    system.bulk_work = 0
    _set_time(model)
    if system.stop not in (Stop.NONE, Stop.HOST):
        for hart in system.harts:
            cause = model.asleep[hart.id]
            wait_until(hart, Wait.FINISHED if cause == Wait.NOTHING else cause, model.now)


@inline
def _set_time(model: Lockstep) -> None:
    for cluster in model.system.clusters:
        cluster.now = model.now


def _move_data(model: Lockstep) -> bool:
    _set_time(model)
    for cluster in model.system.clusters:
        if cluster.has_dma and not catch_up(model.ports[cluster.index], cluster.dma, model.now):
            return False
    return True


def _advance(model: Lockstep, horizon: u64) -> None:
    """Run a cycle or, while at most one hart is due, as many as pass before anything else is."""
    system = model.system
    until: u64 = horizon
    due: u32 = 0
    number: u32 = 0
    for hart in system.harts:
        if model.asleep[hart.id] == Wait.NOTHING:
            if hart.now == model.now:
                due, number = u32(due + 1), hart.id
            else:
                until = min(until, hart.now)
    for cluster in system.clusters:
        if cluster.has_dma and cluster.dma.queue.count:
            until = min(until, next_change(model.ports[cluster.index], cluster.dma))
    if due > 1 or model.is_searching:
        _run_cycle(model, horizon)
    elif due == 1:
        _run_alone(model, system.harts[number], until, horizon)
    else:
        model.now = until - 1
        _end_cycle(model)


def _run_alone(model: Lockstep, hart: Hart, until: u64, horizon: u64) -> None:
    """Whatever might wake another hart, or start a transfer, counts as a change."""
    system, changes = model.system, model.system.changes
    while True:
        _run_hart(model, hart, horizon)
        if system.stop != Stop.NONE:
            _stop(model, hart)
            return
        is_quiet = system.changes == changes and system.bulk_work <= MOST_BULK_WORK
        if not is_quiet or hart.now >= until or hart.sleep != Wait.NOTHING:
            _end_cycle(model)
            return
        model.now = hart.now


def _run_cycle(model: Lockstep, horizon: u64) -> None:
    system = model.system
    for hart in system.harts:
        if model.asleep[hart.id] == Wait.NOTHING and hart.now == model.now:
            _run_hart(model, hart, horizon)
            if system.stop != Stop.NONE:
                _stop(model, hart)
                return
    _end_cycle(model)


@inline
def _stop(model: Lockstep, hart: Hart) -> None:
    if model.system.stop != Stop.HOST:  # from which the run goes on, in the same cycle
        model.now = hart.now


def _end_cycle(model: Lockstep) -> None:
    moving = False
    for cluster in model.system.clusters:
        moving |= cluster.has_dma and cluster.dma.queue.count != 0
    model.now += 1
    if _wake(model) or moving:
        _look_for_hang(model, moving)
    else:
        model.system.stop = Stop.HANG


def _run_hart(model: Lockstep, hart: Hart, horizon: u64) -> None:
    _step(model, hart)
    while _is_looping(hart) and hart.now < horizon and not model.is_searching and can_run(hart):
        if hart.system.bulk_work > MOST_BULK_WORK:
            return
        if (hart.guarded or not hart.observed) and hart.now + model.longest_block <= horizon:
            run_fast(hart, 1)
            if not hart.must_step:
                continue
        _step(model, hart)


@inline
def _is_looping(hart: Hart) -> bool:
    """A trap's handler runs with the loop still active, and is ordinary code."""
    loops = hart.loops
    return loops.active != 0 and loops.levels[innermost(loops)].start <= hart.pc < loops.end


def _step(model: Lockstep, hart: Hart) -> None:
    before, earlier_work = executed(hart), hart.system.bulk_work
    hart.system.bulk_work = 0  # `advance` must not put the instruction off
    done = advance(hart, 1)
    hart.system.bulk_work += earlier_work
    if done == 0 and hart.system.stop == Stop.NONE:
        spend(hart, hart.wait, 1)
    elif done and executed(hart) == before:
        spend(hart, Wait.NOTHING, 1)  # a trap
    model.asleep[hart.id] = hart.sleep
    if model.is_searching and spin.is_as_remembered(hart):
        hart.spin.polling = True


def _wake(model: Lockstep) -> bool:
    """What woke a hart in one cycle lets it run in the next. Say whether any hart is awake."""
    any_is_awake = False
    for hart in model.system.harts:
        if model.asleep[hart.id] != Wait.NOTHING:
            if not _may_wake(hart):
                continue
            wait_until(hart, model.asleep[hart.id], model.now)
            model.asleep[hart.id] = Wait.NOTHING
        any_is_awake = True
    return any_is_awake


@inline
def _may_wake(hart: Hart) -> bool:
    interrupted = hart.sleep == Wait.INTERRUPT and interrupt_is_pending(hart)
    return hart.sleep == Wait.NOTHING or interrupted


def _look_for_hang(model: Lockstep, moving: bool) -> None:
    """Now and then, see whether all the harts that are awake come round with nothing changed."""
    system, is_due = model.system, model.now >= model.next_look
    if not model.is_searching:
        if is_due:
            model.is_searching, model.changes = True, system.changes
            model.next_look = model.now + LONGEST_SEARCH
            for hart in system.harts:
                spin.remember(hart)
    elif is_due or moving or system.changes != model.changes:
        model.is_searching, model.next_look = False, model.now + LOOK_EVERY
        for hart in system.harts:
            hart.spin.polling = False
    elif _all_are_stuck(model):
        system.stop = Stop.HANG
        for hart in system.harts:
            if hart.spin.polling:
                hart.wait, hart.wait_pc = Wait.POLLING, hart.pc


def _all_are_stuck(model: Lockstep) -> bool:
    for hart in model.system.harts:
        if model.asleep[hart.id] == Wait.NOTHING and not hart.spin.polling:
            return False
    return True
