"""A stream's next addresses, worked out in one go, so that a use in the fast loop is a few moves.

Only addresses are made early: data are accessed just when `settling.py` would access them. The
index words of an open batch are marked, so a store to them leaves the fast loop. Closing a batch
puts the stream in the state that its uses have brought it to.
"""

from typing import Annotated, Final

from rvemu.engine.memory import MARKED_BYTES
from rvemu.engine.queue import is_full, pop, push
from rvemu.engine.snitch.joint import is_joined
from rvemu.engine.snitch.streams import (
    DIMENSIONS,
    Role,
    Stream,
    Streams,
    accesses_left,
    indexed,
    next_affine,
    return_credit,
)
from rvemu.engine.subset import Span, inline, peek, record, u8, u32, u64

MOST_ACCESSES: Final = 128


@record
class Batch:
    position: u8  # uses so far
    readable: u8  # uses that it provides for; one of these is 0
    writable: u8
    queued: u8  # elements that the stream held when it was opened
    accesses: u32
    sure: u64  # uses from its start, in and beyond it, that cannot have to wait
    register: u64  # what f0, f1 or f2 really holds
    pointer: u32  # the address generator, as it was
    counters: Annotated[list[u32], DIMENSIONS]
    offsets: Annotated[list[u32], 256]
    elements: Annotated[list[u64], 512]


@inline
def survey(stream: Stream, batch: Batch) -> None:
    """Work out `sure`, for a closed batch."""
    job, batch.sure = stream.active, 0
    will_differ = stream.shadow.repeat != job.repeat or stream.shadow.role != Role.ALONE
    if is_joined(stream) or (stream.changed and will_differ) or stream.uses > job.repeat:
        return
    left = accesses_left(stream) if stream.generating and stream.writing == stream.job_writes else 0
    if not stream.writing:
        batch.sure = (stream.queue.count + left) * (job.repeat + 1) - stream.uses
    elif stream.queue.count == 0:
        batch.sure = left


def open_batch(streams: Streams, stream: Stream, batch: Batch, marks: Span[u32]) -> None:
    """After a survey. It stays empty unless every use would do the same simple thing."""
    reads, queued = not stream.writing, stream.queue.count
    if batch.sure == 0 or stream.writing != stream.job_writes:
        return
    if reads and (stream.active.repeat or (stream.generating and not is_full(stream.queue))):
        return
    # The last access would start a job that waits, so it is left out.
    left = u64(batch.sure - queued - int(stream.changed and stream.generating))
    if left == 0 and stream.generating:
        return
    before_wrap = u32(streams.address_mask - (stream.pointer & streams.address_mask)) + 1
    most = before_wrap // stream.index_bytes if stream.indirect else MOST_ACCESSES
    batch.accesses, batch.queued = min(left, MOST_ACCESSES, most), queued
    batch.pointer = stream.pointer
    for dimension in range(DIMENSIONS):
        batch.counters[dimension] = stream.counters[dimension]
    _generate(streams, stream, batch)
    _flip_marks(streams, stream, batch, marks)
    if reads:
        batch.readable = batch.accesses + (0 if stream.generating else queued)
        for position in range(queued):
            batch.elements[position] = stream.data[pop(stream.queue)]
    else:
        batch.writable = batch.accesses


def close_batch(streams: Streams, stream: Stream, batch: Batch, marks: Span[u32]) -> None:
    if batch.readable | batch.writable == 0:
        return
    _flip_marks(streams, stream, batch, marks)
    if batch.position < batch.accesses:
        stream.pointer, stream.generating, batch.accesses = batch.pointer, True, batch.position
        for dimension in range(DIMENSIONS):
            stream.counters[dimension] = batch.counters[dimension]
        _generate(streams, stream, batch)
    stream.running = stream.generating
    stream.used += batch.position
    batch.sure -= batch.position
    if not stream.writing:
        for position in range(batch.position, batch.queued + batch.accesses):
            stream.data[push(stream.queue)] = batch.elements[position]
        for _ in range(batch.accesses, batch.position):
            return_credit(stream)
    batch.position = batch.readable = batch.writable = 0


def _generate(streams: Streams, stream: Stream, batch: Batch) -> None:
    count = u8(batch.accesses)
    if not stream.indirect:
        for position in range(count):
            batch.offsets[position] = next_affine(streams, stream)
    elif count:
        first = stream.pointer & streams.address_mask
        for size in (1, 2, 4, 8):
            if stream.index_bytes == size:
                indices = stream.memory[first : first + count * size]
                for position in range(len(indices) // size):
                    index = peek(indices, position * size, size) & stream.index_mask
                    batch.offsets[u8(position)] = indexed(streams, stream, index)
        stream.pointer += count * stream.index_bytes
        stream.counters[0] += count
        stream.generating = stream.counters[0] <= stream.active.bounds[0]


@inline
def _flip_marks(streams: Streams, stream: Stream, batch: Batch, marks: Span[u32]) -> None:
    """The scratchpad has no marks of its own while streams flow, so each stream can have a bit."""
    if stream.indirect:
        first = batch.pointer & streams.address_mask
        end = first + batch.accesses * stream.index_bytes
        for chunk in range(first // MARKED_BYTES, (end + MARKED_BYTES - 1) // MARKED_BYTES):
            marks[chunk] ^= 1 << (stream.number & 3)
