"""A stream's way to memory: its address queue, its index words, and its one port.

The address generator makes one address a cycle, when it has room and an index. Both come only with
a grant, so it is run then, as far as it can go, and each address notes when it would be there.
"""

from typing import Annotated, Final

from rvemu.engine.queue import SLOTS, Queue, front, is_full, pop, push, slot
from rvemu.engine.snitch.streams import (
    Stream,
    Streams,
    can_access,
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
NEVER: Final = (1 << 64) - 1


@record
class Waiting:
    """An address, or an index word."""

    value: u64
    at: u64  # when the address can be asked for; when the word's credit is back


@record
class Lane:
    data_at: u64  # from when it has an address to ask for
    index_at: u64  # and an index word, with a credit
    arrives_at: u64  # the cycle after its latest read, in which that word is still on its way
    since: u64
    arbiter: Pair
    offset: u32  # what it asks for
    lost: u32  # cycles lost to other ports, that its queue has not made up for
    next_word: u32
    words_left: u32
    made_at: u64  # the cycle in which the generator makes its latest address
    addresses: Queue
    indices: Queue
    offsets: Annotated[list[Waiting], SLOTS]
    words: Annotated[list[Waiting], SLOTS]


@inline
def asks(stream: Stream, lane: Lane, now: u64) -> bool:
    """Begin a cycle. Say whether the lane asks memory for `lane.offset`."""
    stream.arriving = int(lane.arrives_at == now)
    if lane.arbiter.held:
        lane.lost += 1
        return True
    requests = (now >= lane.data_at and can_access(stream)) << DATA | (
        now >= lane.index_at
    ) << INDEX
    if requests == 0:
        lane.lost = lane.lost if not stream.running else 0
        return False
    for_index = choose_of_two(lane.arbiter, requests) == INDEX
    lane.offset = lane.next_word if for_index else lane.offsets[front(lane.addresses)].value
    lane.since = now
    return True


@inline
def grant(hart: Hart, streams: Streams, stream: Stream, lane: Lane, now: u64) -> None:
    served_of_two(lane.arbiter)
    if lane.arbiter.winner == INDEX:
        lane.words[push(lane.indices)].value = read_word(hart, stream, lane.offset)
        lane.next_word = lane.offset + 8 & streams.address_mask
        lane.words_left -= 1
        _plan_index(lane)
        _generate(streams, stream, lane, u64(now + 2))
        return
    pop(lane.addresses)
    if stream.writing:
        write_bytes(hart, stream, lane.offset, 8, stream.data[pop(stream.queue)])
    else:
        stream.credits -= 1
        stream.data[push(stream.queue)] = read_word(hart, stream, lane.offset)
        lane.arrives_at = now + 1
    stream.running = stream.generating or lane.addresses.count != 0
    _generate(streams, stream, lane, u64(now + 1))


@inline
def _generate(streams: Streams, stream: Stream, lane: Lane, earliest: u64) -> None:
    while stream.generating and not is_full(lane.addresses):
        if stream.indirect and lane.indices.count == 0:
            break
        address = lane.offsets[push(lane.addresses)]
        lane.made_at = max(lane.made_at + 1, earliest)
        address.at = lane.made_at + 1
        if not stream.indirect:
            address.value = next_affine(streams, stream)
            continue
        word = lane.words[front(lane.indices)]
        address.value = next_indirect(streams, stream, word.value)
        if stream.pointer & 7 == 0 or not stream.generating:
            word.at = address.at
            pop(lane.indices)
            _plan_index(lane)
    lane.data_at = lane.offsets[front(lane.addresses)].at if lane.addresses.count else NEVER


@inline
def _plan_index(lane: Lane) -> None:
    """The next word takes over the credit of the one that is a queue's length before it."""
    indices = lane.indices
    earlier = lane.words[slot(indices, u32(indices.count - indices.depth))]
    lane.index_at = earlier.at if lane.words_left != 0 and not is_full(indices) else NEVER


def take_over(hart: Hart, stream: Stream, lane: Lane, now: u64) -> None:
    """At the end of a cycle that the lane began idle."""
    promote(hart, stream)
    if stream.generating and stream.indirect:
        lane.next_word = stream.pointer & ~7
        size = (stream.active.bounds[0] + 1) * stream.index_bytes
        lane.words_left = (stream.pointer & 7) + size + 7 >> 3
        _plan_index(lane)
    _generate(hart.subsystem.streams, stream, lane, u64(now + 1))
