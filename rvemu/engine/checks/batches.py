"""Streams in the fast loop. Their reads are checked in arrears, in bulk, from a batch's addresses.

That is the same as checking each in its turn, since the arrears are made up before anything that
could tell: a write by the hart, or the end of the batch.
"""

from typing import Final

from rvemu.engine.checks import order
from rvemu.engine.checks.accesses import read_granule, write_granule
from rvemu.engine.checks.fpu import note_progress
from rvemu.engine.checks.records import (
    ACTOR_AT,
    ACTOR_BITS,
    BYTES,
    GRANULE,
    TICK_AT,
    UNITS,
    CheckedStream,
    stamp_of,
)
from rvemu.engine.events import Agent
from rvemu.engine.insn import STREAMS_ARE_ON, Insn
from rvemu.engine.queue import slot
from rvemu.engine.snitch import flow
from rvemu.engine.snitch.batches import Batch
from rvemu.engine.snitch.streams import STREAMS, Stream
from rvemu.engine.state import Hart
from rvemu.engine.subset import i64, inline, likely, outline, u8, u32, u64

_HART_AND_BYTES: Final = ACTOR_BITS & ~(UNITS - 1 << ACTOR_AT) | BYTES
_LANES: Final = tuple(range(STREAMS))


@inline
def catch_up(hart: Hart, ahead: u8 = 0) -> None:
    """`ahead` has the streams, as bits, that the instruction in hand is about to read."""
    for number in _LANES:
        batch = hart.flow.batches[number]
        position = u32(batch.position + (ahead >> number & 1))
        if batch.readable and position != hart.check.streams[number].position:
            _read_up_to(hart, number, position)


@inline
def _read_up_to(hart: Hart, number: u32, position: u32) -> None:
    batch, checked = hart.flow.batches[number], hart.check.streams[number]
    stream = hart.subsystem.streams.lanes[number]
    if checked.position == 0:
        checked.opened_at = checked.tick
    end = min(position, batch.accesses)
    if checked.position < end:
        _read(hart, number, checked.position, end)
    checked.position = position
    is_empty = position >= batch.queued + batch.accesses
    checked.consumed = checked.tick if is_empty else _tick_at(stream, batch, checked, position) - 1


@inline
def _tick_at(stream: Stream, batch: Batch, checked: CheckedStream, position: u32) -> u64:
    """That of the access which brought one of the batch's elements."""
    if position < batch.queued:
        return checked.fetched[slot(stream.queue, u32(position - batch.queued))]
    return u64(min(checked.opened_at + 1 + position - batch.queued, checked.current.last_tick))


@outline
def _read(hart: Hart, number: u32, start: u32, end: u32) -> None:
    watch, batch = hart.check, hart.flow.batches[number]
    stream, checked = hart.subsystem.streams.lanes[number], watch.streams[number]
    pc = stream.active.pc
    first_tick = u64(min(checked.tick + 1, checked.current.last_tick))
    checked.tick = min(checked.tick + end - start, checked.current.last_tick)
    step = u64(int(checked.tick != checked.current.last_tick) << TICK_AT)
    stamp: u64 = stamp_of(first_tick, u32(watch.actor + Agent.STREAM_0 + number)) | BYTES
    if stream.indirect:
        indices = batch.pointer & hart.subsystem.streams.address_mask
        low, high = indices + start * stream.index_bytes, indices + end * stream.index_bytes
        for word in range(low // GRANULE, (high + GRANULE - 1) // GRANULE):
            _read_one(hart, word, stamp, pc)
    cells, states = watch.near.cells, watch.near.states
    for position in range(start, end):
        granule = batch.offsets[u8(position)] // GRANULE
        cell = cells[granule]
        is_own = (cell.read.stamp ^ stamp) & _HART_AND_BYTES == 0 or cell.read.stamp == 0
        is_like_last = cell.write.stamp == watch.ordered_write and cell.write.next == 0
        if likely(is_own and is_like_last and states[granule] == BYTES):
            cell.read.stamp, cell.read.pc = stamp, pc
        else:
            _read_one(hart, granule, stamp, pc)
        stamp = u64(stamp + step)


@outline
def _read_one(hart: Hart, granule: u64, stamp: u64, pc: u32) -> None:
    """A hart's streams mostly read the same cells by turns, so only the latest is remembered."""
    watch = hart.check
    cell = watch.near.cells[granule]
    is_own = (cell.read.stamp ^ stamp) & _HART_AND_BYTES == 0
    is_ordered = cell.write.next == 0 and order.is_over(watch, cell.write.stamp)
    is_plain = watch.near.states[granule] == BYTES
    if likely(is_ordered and is_plain and (is_own or cell.read.stamp == 0)):
        cell.read.stamp, cell.read.pc, watch.ordered_write = stamp, pc, cell.write.stamp
    else:
        read_granule(hart, watch.near, granule, stamp, pc)


def guard_write(hart: Hart, insn: Insn, left: i64) -> i64:
    """The handler of an instruction whose result may go to a stream."""
    if hart.hazards & STREAMS_ARE_ON and flow.is_ready(hart, insn):
        watch, batch = hart.check, hart.flow.batches[insn.fd]
        stream, checked = hart.subsystem.streams.lanes[insn.fd], watch.streams[insn.fd]
        catch_up(hart, flow.streams_read(insn))
        checked.tick = min(checked.tick + 1, checked.current.last_tick)
        stamp = stamp_of(checked.tick, u32(watch.actor + Agent.STREAM_0 + insn.fd)) | BYTES
        granule = batch.offsets[batch.position] // GRANULE
        write_granule(hart, watch.near, granule, stamp, stream.active.pc)
        if batch.position + 1 == batch.accesses and not stream.generating:
            note_progress(hart, watch.at_last_store[insn.fd])
    return flow.run_with_streams(hart, insn, left)


def before_closing(hart: Hart, number: u32) -> None:
    """What is left of the batch's elements is about to go back into the stream's queue."""
    batch, checked = hart.flow.batches[number], hart.check.streams[number]
    stream = hart.subsystem.streams.lanes[number]
    if batch.readable:
        _read_up_to(hart, number, batch.position)
        left = u32(batch.queued + min(batch.position, batch.accesses) - batch.position)
        for place in range(left):
            checked.kept[place] = _tick_at(stream, batch, checked, u32(batch.position + place))
        for place in range(left):
            checked.fetched[slot(stream.queue, place)] = checked.kept[place]
        checked.position = 0
