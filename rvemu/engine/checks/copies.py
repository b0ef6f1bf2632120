"""Transfers and copies. They pass on which bytes have been written, and who computed them.

A transfer is checked as a whole when it starts, under the stamp from `order.hand_over`. Nothing
follows it until its hart has waited for it, however soon the bytes may really arrive.
"""

from typing import Final

from rvemu.engine.checks.accesses import (
    SIGNALS,
    WORD,
    mask_at,
    read_granule,
    shadow_of,
    write_range,
)
from rvemu.engine.checks.footprints import add_read, last_write
from rvemu.engine.checks.records import BYTES, GRANULE, Checker, ShadowMemory, actor_of
from rvemu.engine.state import Hart, Region
from rvemu.engine.subset import inline, u8, u32, u64, unlikely

COMPUTED: Final = 1 << 63  # in an origin, above the actor and the pc
COPIED: Final = 1  # in the pc of a copy's write, since no instruction is at an odd address


def copy(
    hart: Hart, stamp: u64, pc: u32, source: Region, start: u64, target: Region, to: u64, size: u64
) -> bool:
    """Both ranges lie within their memories. Say whether any of the bytes had been written."""
    old, new = shadow_of(hart, source), shadow_of(hart, target)
    some, every = read_source(hart, old, start, size, stamp, pc)
    _pass_origins(hart.check.checker, old, start, new, to, size)
    write_range(hart, new, to, size, stamp, pc | COPIED)
    if unlikely(not every):
        _pass_gaps(old, start, new, to, size)
    return some


def read_source(
    hart: Hart, shadow: ShadowMemory, offset: u64, size: u64, stamp: u64, pc: u32
) -> tuple[bool, bool]:
    """Say whether some of the bytes have been written, and whether all have."""
    some: u32 = 0
    missing: u32 = 0
    at: u64 = offset
    while at < offset + size:
        count = u8(min(GRANULE - at % GRANULE, offset + size - at))
        mask, state = mask_at(at, count), shadow.states[at // GRANULE]
        some |= mask & state
        missing |= mask & ~state
        if unlikely(state & SIGNALS != 0 and state & mask != 0):
            read_granule(hart, shadow, at // GRANULE, stamp | mask, pc)
        else:
            add_read(hart, shadow, at // GRANULE, stamp | mask, pc)
        at = u64(at + count)
    return some != 0, missing == 0


def _pass_gaps(old: ShadowMemory, start: u64, new: ShadowMemory, to: u64, size: u64) -> None:
    for byte in range(size):
        source, target = u64(start + byte), u64(to + byte)
        if old.states[source // GRANULE] >> source % GRANULE & 1 == 0:
            new.states[target // GRANULE] &= ~(1 << target % GRANULE)


def _pass_origins(
    checker: Checker, old: ShadowMemory, start: u64, new: ShadowMemory, to: u64, size: u64
) -> None:
    for word in range(to // WORD, u64(to + size + WORD - 1) // WORD):
        origin = origin_of(checker, old, u64(start + max(word * WORD, to) - to))
        if new.origins[word] != origin:  # pages of zeros cost nothing until they are written
            new.origins[word] = origin


@inline
def origin_of(checker: Checker, shadow: ShadowMemory, offset: u64) -> u64:
    """Who computed a byte; 0 if the host gave it, or nothing did."""
    write = last_write(checker, shadow, offset)
    if write.pc & COPIED:
        return shadow.origins[offset // WORD]
    return COMPUTED | actor_of(write.stamp) << 32 | write.pc if write.stamp & BYTES else 0
