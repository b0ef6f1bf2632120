"""The timed loop: every instruction and every landing of the whole system, in the order of time.

Each hart has its own clock. A tournament tree keeps the earliest event at its root.
"""

from typing import Final

from rvemu.engine import spin
from rvemu.engine.card import buffers, landing, semaphores
from rvemu.engine.card.records import READS, WRITES, Target
from rvemu.engine.events import What, wants
from rvemu.engine.faults import fault
from rvemu.engine.fetch import LONGEST_BLOCK, use_own_code
from rvemu.engine.functional import (
    LONGEST_CHAIN,
    MOST_BULK_WORK,
    run_fast,
    step,
)
from rvemu.engine.native import entry
from rvemu.engine.observers.breaks import must_stop
from rvemu.engine.problems import problem
from rvemu.engine.spin import LONGEST_POLLING_LOOP
from rvemu.engine.state import Cluster, Hart, Stop, System
from rvemu.engine.subset import Ref, Span, i64, inline, record, u32, u64, unlikely
from rvemu.engine.tile.fpu import can_acquire, can_pack
from rvemu.engine.timed.clocks import spend, wait_until
from rvemu.engine.waits import Wait

# An event's key is its cycle, then a bit that puts landings before instructions, then its hart.
_RUNS: Final = 1 << 14
_CYCLE_SHIFT: Final = 15
NEVER: Final = (1 << 64) - 1
_LAST_CYCLE: Final = 1 << 47  # so that a key never wraps

OUT_OF_TIME = problem(f"the run has passed cycle {_LAST_CYCLE:,}, the last that the model counts")

_STREAK: Final = 16  # a hart that has run so many plain instructions alone tries the fast loop
_QUIET_WORK: Final = 64  # how much longer a run must be quiet than the search for a hang takes


@record
class Agenda:
    system: Ref[System]
    keys: Span[u64]  # a node's children are at twice its index; the second half are the harts'
    now: u64
    has_begun: bool
    last: u32  # the hart that ran last
    streak: u32
    changes: u64  # as the watchdog last saw them
    quiet: u64  # instructions since then
    searching: u64  # instructions left in the search for a hang; 0 if there is none


@inline
def _key(hart: Hart) -> u64:
    own = hart.on_card
    can_run = hart.sleep == Wait.NOTHING and not own.is_blocked
    key: u64 = u64(hart.now << _CYCLE_SHIFT | _RUNS | hart.id) if can_run else NEVER
    if hart.in_flight:
        for flight in own.in_flight:
            if flight.count:
                key = min(key, u64(flight.requests[0].due << _CYCLE_SHIFT | hart.id))
    return key


@inline
def _enter(agenda: Agenda, hart: Hart) -> None:
    keys = agenda.keys
    node: u64 = len(keys) // 2 + hart.id
    key: u64 = _key(hart)
    while node > 1:
        keys[node] = key
        key, node = min(key, keys[node ^ 1]), node >> 1
    keys[1] = key


def _next_of_others(agenda: Agenda, hart: Hart) -> u64:
    node: u64 = len(agenda.keys) // 2 + hart.id
    key: u64 = NEVER
    while node > 1:
        key, node = min(key, agenda.keys[node ^ 1]), node >> 1
    return key >> _CYCLE_SHIFT


def _can_go_on(hart: Hart) -> bool:
    own = hart.on_card
    match hart.wait:
        case Wait.BUFFER_PAGES:
            return buffers.filled(own.core.buffers[own.awaited]) >= own.amount
        case Wait.BUFFER_ROOM:
            return buffers.free(own.core.buffers[own.awaited]) >= own.amount
        case Wait.BUFFER_SETUP:
            return own.core.buffers[own.awaited].pages != 0
        case Wait.NOC_READS:
            return own.in_flight[READS].count == 0
        case Wait.NOC_WRITES:
            return own.in_flight[WRITES].count == 0
        case Wait.TRANSFER_QUEUE:
            return not landing.is_full(own.in_flight[own.awaited])
        case Wait.SEMAPHORE:
            return semaphores.is_satisfied(hart)
        case Wait.TILE_BANK:
            return can_acquire(hart.tile)
        case Wait.TILE_RESULTS:
            return can_pack(hart.tile)
    return True


@inline
def _wake(agenda: Agenda, core: Cluster) -> None:
    for hart in core.harts:
        if hart.on_card.is_blocked and _can_go_on(hart):
            wait_until(hart, hart.wait, agenda.now)
            hart.on_card.is_blocked, hart.wait = False, Wait.NOTHING
            _enter(agenda, hart)


def _land(agenda: Agenda, hart: Hart) -> None:
    reads = hart.on_card.in_flight[READS]
    direction = READS if reads.count and reads.requests[0].due == agenda.now else WRITES
    reaches_cores = hart.on_card.in_flight[direction].requests[0].window.target == Target.CORES
    hart.cluster.now = agenda.now
    landing.land_first(hart, direction)
    _enter(agenda, hart)
    if reaches_cores:
        for core in hart.on_card.core.card.cores:
            _wake(agenda, core)
    else:
        _wake(agenda, hart.cluster)


@inline
def _run(agenda: Agenda, hart: Hart, end: u64, budget: i64) -> u64:
    """Run one instruction, or several where nothing else happens meanwhile. Say how many."""
    before, changes = hart.retired, agenda.system.changes
    use_own_code(hart)
    if unlikely(agenda.streak >= _STREAK and hart.id == agenda.last):
        agenda.streak = 0
        room = min(min(_next_of_others(agenda, hart), end) - hart.now, budget, LONGEST_CHAIN)
        is_fast = hart.guarded or not hart.observed
        if room > LONGEST_BLOCK and is_fast and not (hart.in_flight or agenda.searching):
            run_fast(hart, i64(room - LONGEST_BLOCK))
            agenda.streak = 0 if hart.must_step else _STREAK
            _enter(agenda, hart)
            return u64(hart.retired - before)
    if wants(hart, What.BREAK) and must_stop(hart):
        return 0
    if not step(hart):
        hart.on_card.is_blocked = True
    elif unlikely(hart.retired == before):
        spend(hart, Wait.NOTHING, 1)  # a trap takes a cycle too
    is_plain = hart.id == agenda.last and agenda.system.changes == changes
    agenda.last, agenda.streak = hart.id, agenda.streak + 1 if is_plain else 0
    _enter(agenda, hart)
    if agenda.system.changes != changes:
        _wake(agenda, hart.cluster)
    return 1


def _is_running(hart: Hart) -> bool:
    return hart.sleep == Wait.NOTHING and not hart.on_card.is_blocked


@inline
def _watch(agenda: Agenda, hart: Hart, done: u64) -> None:
    """After a long quiet, see whether every running hart comes round with nothing changed."""
    system = agenda.system
    if system.changes != agenda.changes:
        agenda.changes, agenda.quiet, agenda.searching = system.changes, 0, 0
    elif unlikely(agenda.searching != 0):
        _search(agenda, hart)
    else:
        agenda.quiet += done
        if unlikely(agenda.quiet > _QUIET_WORK * LONGEST_POLLING_LOOP):
            _begin_search(agenda)


def _begin_search(agenda: Agenda) -> None:
    agenda.quiet = 0
    for hart in agenda.system.harts:
        if hart.in_flight:
            agenda.searching = 0
            return
        hart.spin.polling = False
        if _is_running(hart):
            spin.remember(hart)
            agenda.searching += 2 * LONGEST_POLLING_LOOP


def _search(agenda: Agenda, hart: Hart) -> None:
    hart.spin.polling |= spin.is_as_remembered(hart)
    agenda.searching -= 1
    if agenda.searching:
        return
    for other in agenda.system.harts:
        if _is_running(other) and not other.spin.polling:
            return
    for other in agenda.system.harts:
        if _is_running(other):
            other.wait, other.wait_pc = Wait.POLLING, other.pc
    agenda.system.stop = Stop.HANG


def _advance(agenda: Agenda, end: u64, budget: u32) -> None:
    """Go on until the cycle `end`, or for about `budget` instructions."""
    system = agenda.system
    left: i64 = budget
    if not agenda.has_begun:
        agenda.has_begun = True
        for each in system.harts:
            _enter(agenda, each)
    for core in system.clusters:
        _wake(agenda, core)  # the host may have written to a semaphore
    while left > 0 and system.stop == Stop.NONE and system.bulk_work <= MOST_BULK_WORK:
        key = agenda.keys[1]
        if key == NEVER:
            system.stop = Stop.HANG
        elif key >> _CYCLE_SHIFT >= end:
            agenda.now = end
            break
        elif key >> _CYCLE_SHIFT > _LAST_CYCLE:
            late = system.harts[key % _RUNS]
            fault(late, late.pc, OUT_OF_TIME)
        else:
            agenda.now, hart = key >> _CYCLE_SHIFT, system.harts[key % _RUNS]
            if key & _RUNS:
                done = _run(agenda, hart, end, left)
                left = i64(left - done)
                _watch(agenda, hart, done)
            else:
                _land(agenda, hart)
    system.bulk_work = 0
    if system.stop != Stop.NONE and system.stop != Stop.HOST:
        _close(agenda)
    system.clusters[0].now = agenda.now


def _close(agenda: Agenda) -> None:
    """End the run, and account for the rest of each hart's time."""
    for hart in agenda.system.harts:
        agenda.now = max(agenda.now, hart.now)
    for hart in agenda.system.harts:
        wait_until(hart, hart.wait if hart.wait != Wait.NOTHING else Wait.FINISHED, agenda.now)
        hart.cluster.now = agenda.now


@entry
def run_card_cycles(agenda: Agenda, cycles: u32) -> None:
    end = u64(agenda.now + cycles)
    while agenda.now < end and agenda.system.stop == Stop.NONE:
        _advance(agenda, end, LONGEST_CHAIN)


@entry
def run_card_ahead(agenda: Agenda, budget: u32) -> None:
    """Run at most `budget` instructions."""
    _advance(agenda, NEVER, budget)
