"""A stream's way to memory: its address queue, its index words, and its one port."""

from typing import Annotated, Final

from rvemu.engine.queue import SLOTS, Queue, front, is_full, pop, push
from rvemu.engine.snitch.streams import (
    Stream,
    Streams,
    can_access,
    index_size,
    next_affine,
    next_indirect,
    promote,
    read_word,
    write_bytes,
)
from rvemu.engine.state import Hart
from rvemu.engine.subset import inline, record, u32, u64
from rvemu.engine.timed.arbiter import Pair, choose_of_two, served_of_two

DATA: Final = 0  # the inputs of a lane's arbiter
INDEX: Final = 1


@record
class Lane:
    arbiter: Pair
    offset: u32  # what it asks for
    since: u64
    data_at: u64  # the cycles after its latest grants, in which that word is still on its way
    index_at: u64
    lost: u32  # cycles lost to other ports, that its queue has not made up for
    next_word: u32
    words_left: u32
    addresses: Queue
    indices: Queue
    offsets: Annotated[list[u32], SLOTS]
    words: Annotated[list[u64], SLOTS]


@inline
def begin_cycle(streams: Streams, stream: Stream, lane: Lane, now: u64) -> bool:
    """Choose what to ask memory for, then make the next address. Say whether it asks."""
    stream.arriving = int(lane.data_at == now)
    if not stream.running:
        return False
    wants_data = lane.addresses.count != 0 and can_access(stream)
    wants_index = lane.words_left != 0 and not is_full(lane.indices)
    requests = int(wants_data) << DATA | int(wants_index) << INDEX
    if requests:
        retries = lane.arbiter.held != 0
        lane.lost += int(retries)
        lane.since = lane.since if retries else now
        for_index = choose_of_two(lane.arbiter, requests) == INDEX
        lane.offset = lane.next_word if for_index else lane.offsets[front(lane.addresses)]
    else:
        lane.lost = 0
    if stream.generating and not is_full(lane.addresses):
        _make_address(streams, stream, lane, now)
    return requests != 0


@inline
def _make_address(streams: Streams, stream: Stream, lane: Lane, now: u64) -> None:
    if not stream.indirect:
        lane.offsets[push(lane.addresses)] = next_affine(streams, stream)
    elif lane.indices.count > int(lane.index_at == now):
        word = lane.words[front(lane.indices)]
        lane.offsets[push(lane.addresses)] = next_indirect(streams, stream, word)
        pop(lane.indices, int(stream.pointer & 7 == 0 or not stream.generating))


@inline
def grant(hart: Hart, streams: Streams, stream: Stream, lane: Lane, now: u64) -> None:
    served_of_two(lane.arbiter)
    if lane.arbiter.winner == INDEX:
        lane.words[push(lane.indices)] = read_word(hart, stream, lane.offset)
        lane.next_word = lane.offset + 8 & streams.address_mask
        lane.words_left -= 1
        lane.index_at = now + 1
        return
    pop(lane.addresses)
    if stream.writing:
        write_bytes(hart, stream, lane.offset, 8, stream.data[pop(stream.queue)])
    else:
        stream.credits -= 1
        stream.data[push(stream.queue)] = read_word(hart, stream, lane.offset)
        lane.data_at = now + 1
    stream.running = stream.generating or lane.addresses.count != 0


def take_over(hart: Hart, stream: Stream, lane: Lane) -> None:
    """At the end of a cycle that the lane began idle."""
    promote(hart, stream)
    if stream.generating and stream.indirect:
        job = stream.active
        lane.next_word = stream.pointer & ~7
        lane.words_left = (stream.pointer & 7) + (job.bounds[0] + 1) * index_size(job) + 7 >> 3
