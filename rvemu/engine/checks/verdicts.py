"""Whether two accesses are ordered, where the clocks alone do not say so.

A decoupled core runs ahead of its FPU and its streams. What they do is over only once the core has
waited for them; if it has not, their accesses are merely unfenced, which often works by timing.
"""

from rvemu.engine.checks.order import known_tick
from rvemu.engine.checks.records import UNITS, Verdict, actor_of, tick_of, unit_of
from rvemu.engine.events import Agent
from rvemu.engine.queue import front, slot
from rvemu.engine.state import Hart
from rvemu.engine.subset import inline, u8, u32, u64


@inline
def is_stream(unit: u8) -> bool:
    return Agent.STREAM_0 <= unit <= Agent.STREAM_2


@inline
def is_backend(unit: u8) -> bool:
    return Agent.FPU <= unit <= Agent.STREAM_2


@inline
def consumed_tick(hart: Hart, number: u32) -> u64:
    """That of a stream's last read which its FPU has used up."""
    stream, checked = hart.subsystem.streams.lanes[number], hart.check.streams[number]
    if stream.writing:
        return 0
    if checked.position:
        return checked.consumed
    if not hart.timed and hart.flow.batches[number].readable:  # open, and not yet used
        return u64(checked.fetched[slot(stream.queue, u32(-hart.flow.batches[number].queued))] - 1)
    return u64(checked.fetched[front(stream.queue)] - 1) if stream.queue.count else checked.tick


@inline
def issued_tick(hart: Hart) -> u64:
    """How far the FPU has come in its hart's program. Untimed, one with no work has caught up."""
    subsystem = hart.subsystem
    has_work = subsystem.offloads.count | subsystem.sequencer.ring.count != 0
    return hart.check.fpu_tick if has_work or hart.timed else hart.check.tick


def judge(hart: Hart, earlier: u64, wrote: bool, stamp: u64) -> Verdict:
    """`stamp` is of one of the hart's accesses, and `earlier` of one that it conflicts with."""
    unit, core = unit_of(earlier), actor_of(earlier) // UNITS * UNITS
    if core != hart.check.actor:
        if tick_of(earlier) > known_tick(hart.check, core):
            return Verdict.RACE
        return Verdict.UNFENCED if is_backend(unit) else Verdict.UNAWAITED
    if is_stream(unit) and not wrote:
        if tick_of(earlier) > consumed_tick(hart, u32(unit - Agent.STREAM_0)):
            return Verdict.RACE
        return Verdict.ORDERED if is_backend(unit_of(stamp)) else Verdict.UNFENCED
    if unit > Agent.STREAM_2:
        return Verdict.UNAWAITED
    if is_stream(unit_of(stamp)):
        return _judge_stream(hart, earlier, u32(unit_of(stamp) - Agent.STREAM_0))
    if unit == Agent.CORE or (unit == Agent.FPU and unit_of(stamp) == Agent.CORE):
        return Verdict.ORDERED  # the core keeps its order with FP accesses, address by address
    return Verdict.UNFENCED


def _judge_stream(hart: Hart, earlier: u64, number: u32) -> Verdict:
    """A stream's access, after one by another of the hart's own units."""
    stream, checked = hart.subsystem.streams.lanes[number], hart.check.streams[number]
    unit, tick = unit_of(earlier), tick_of(earlier)
    if stream.writing:  # it follows the instruction that gave it the value
        if is_stream(unit):
            return Verdict.UNFENCED
        return Verdict.ORDERED if tick <= issued_tick(hart) else Verdict.RACE
    if tick <= checked.current.launch_tick:
        return Verdict.ORDERED if unit == Agent.CORE else Verdict.UNFENCED
    prefetched_at_launch = checked.tick <= checked.current.first_tick + stream.queue.depth
    return Verdict.RACE if prefetched_at_launch else Verdict.UNFENCED
