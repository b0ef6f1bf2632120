"""Streams without time: each makes every access that it can, at once."""

from rvemu.engine.queue import pop, push
from rvemu.engine.snitch.joint import advance_joint, is_joined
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
from rvemu.engine.subset import inline, u32


def settle_all(hart: Hart) -> None:
    for stream in hart.subsystem.streams.lanes:
        settle(hart, stream)


def settle(hart: Hart, stream: Stream) -> None:
    """If a job ends, the next one starts."""
    streams = hart.subsystem.streams
    while True:
        while stream.generating and can_access(stream):
            _access(hart, streams, stream)
        if is_joined(stream):
            if advance_joint(hart, streams, hart.subsystem.joint):
                _settle_joint(hart)
            return
        if stream.running or not stream.changed:
            return
        promote(hart, stream)


def _settle_joint(hart: Hart) -> None:
    while advance_joint(hart, hart.subsystem.streams, hart.subsystem.joint):
        pass
    settle_all(hart)


@inline
def _access(hart: Hart, streams: Streams, stream: Stream) -> None:
    offset: u32
    if stream.indirect:
        word = read_word(hart, stream, stream.pointer & streams.address_mask & ~7)
        offset = next_indirect(streams, stream, word)
    else:
        offset = next_affine(streams, stream)
    if stream.writing:
        write_bytes(hart, stream, offset, 8, stream.data[pop(stream.queue)])
    else:
        stream.owed += 1
        stream.data[push(stream.queue)] = read_word(hart, stream, offset)
    stream.running = stream.generating
