"""What a cluster does to memory that is not its own, on a machine of several groups.

It takes effect at the end of the turn, which is before the cluster can have an answer. So no group
sees another within a turn, and they can run in any order, or all at once.
"""

from typing import Annotated, Final

from rvemu.engine.memory import owner
from rvemu.engine.snitch.dma import write_bytes
from rvemu.engine.state import Cluster, Hart, Stop
from rvemu.engine.subset import Ref, Span, copy_bytes, record, u8, u32, u64
from rvemu.engine.timed import lsu
from rvemu.engine.timed.beats import BEAT_BYTES
from rvemu.engine.timed.lsu import Access

LONGEST_TURN: Final = 64  # cycles
ROOM: Final = 2 * LONGEST_TURN  # a core's access and a beat in each


@record
class Letter:
    hart: Ref[Hart]
    access: Ref[Access]
    cycle: u64
    address: u64
    size: u32  # of a beat; 0 for a core's access


@record
class Outbox:
    is_used: bool
    count: u32
    data: Span[u8]  # a beat's worth for each letter
    letters: Annotated[list[Letter], ROOM]


def takes(outbox: Outbox, cluster: Cluster, address: u64) -> bool:
    if not outbox.is_used:
        return False
    other, offset = owner(cluster, address)
    return other.index != cluster.index or offset >= cluster.system.map.cluster_size


def _add(outbox: Outbox, hart: Hart, size: u32) -> Letter:
    letter = outbox.letters[outbox.count]
    outbox.count += 1
    letter.hart, letter.cycle, letter.size = hart, hart.cluster.now, size
    return letter


def post_access(outbox: Outbox, hart: Hart, access: Access) -> None:
    _add(outbox, hart, 0).access = access


def post_beat(outbox: Outbox, hart: Hart, address: u64, size: u32, data: Span[u8], at: u64) -> None:
    copy_bytes(outbox.data, outbox.count * BEAT_BYTES, data, at, size)
    _add(outbox, hart, size).address = address


def deliver(outbox: Outbox) -> u64:
    """If one of the letters ends the program, give the cycle after it was posted; or else 0."""
    ended: u64 = 0
    for number in range(outbox.count):
        letter = outbox.letters[number]
        hart, before = letter.hart, letter.hart.system.stop
        if letter.size:
            write_bytes(hart, letter.address, letter.size, outbox.data, number * BEAT_BYTES)
        else:
            lsu.carry_out(hart, letter.access)
        if hart.system.stop == Stop.EXIT and before != Stop.EXIT:
            ended = u64(letter.cycle + 1)
    outbox.count = 0
    return ended
