"""Notices that a timed run can never end, at no cost to its cycles.

After a window in which nothing changed, it remembers the harts. After another, every hart must
either have retired nothing, or soon come round to the state that was remembered.
"""

from rvemu.engine import spin
from rvemu.engine.state import Hart, Stop, System
from rvemu.engine.subset import Span, inline, record, u32, u64
from rvemu.engine.timed.cluster import wide_port_is_idle
from rvemu.engine.timed.records import TimedCluster
from rvemu.engine.waits import Wait

MOST_DOUBLINGS = 12


@record
class Watchdog:
    window: u32  # cycles; longer than any wait that ends by itself
    doublings: u32  # of the window, one for each search in vain: the loop may be a long one
    next_look: u64
    activity: u64
    has_remembered: bool
    is_searching: bool


@inline
def look(watchdog: Watchdog, system: System, clusters: Span[TimedCluster], now: u64) -> None:
    if watchdog.is_searching and _all_are_stuck(system) and _is_quiet(watchdog, system, clusters):
        _declare_hang(system)
    elif now >= watchdog.next_look:
        _end_window(watchdog, system, clusters, now)


def _end_window(watchdog: Watchdog, system: System, clusters: Span[TimedCluster], now: u64) -> None:
    was_quiet = _is_quiet(watchdog, system, clusters)
    quiet = was_quiet and not watchdog.is_searching
    if watchdog.is_searching or not was_quiet:
        watchdog.doublings = min(watchdog.doublings + 1, MOST_DOUBLINGS) if was_quiet else 0
    watchdog.is_searching = quiet and watchdog.has_remembered
    watchdog.has_remembered = quiet and not watchdog.is_searching
    watchdog.next_look = now + (watchdog.window << (watchdog.doublings & 15))
    if watchdog.has_remembered:
        for hart in system.harts:
            spin.remember(hart)
            hart.spin.polling = False


def _is_quiet(watchdog: Watchdog, system: System, clusters: Span[TimedCluster]) -> bool:
    activity = system.changes
    moving = False
    for cluster in clusters:
        moving |= not wide_port_is_idle(cluster) and cluster.l1.outstanding == 0
    before, watchdog.activity = watchdog.activity, activity
    return activity == before and not moving


def _is_stuck(hart: Hart) -> bool:
    if hart.retired == hart.spin.retired:
        return hart.wait != Wait.FETCH and spin.fpu_work(hart) == hart.spin.fpu_work
    if spin.is_as_remembered(hart):  # the second time, a whole round has been seen for the report
        hart.spin.polling |= hart.spin.matched_at != 0 and hart.spin.matched_at != hart.retired
        hart.spin.matched_at = hart.retired
    return hart.spin.polling


def _all_are_stuck(system: System) -> bool:
    stuck = True
    for hart in system.harts:
        stuck &= _is_stuck(hart)
    return stuck


def _declare_hang(system: System) -> None:
    system.stop = Stop.HANG
    for hart in system.harts:
        if hart.spin.polling:
            hart.wait, hart.wait_pc = Wait.POLLING, hart.pc
