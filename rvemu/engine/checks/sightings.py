"""Noting mistakes. Each is kept once for its instructions, with a count."""

from typing import Final

from rvemu.engine.checks.records import Checker, Sighting
from rvemu.engine.state import Hart, Stop
from rvemu.engine.subset import cold, outline, u32, u64

MOST_SIGHTINGS: Final = 1024
INDEX_SLOTS: Final = 4 * MOST_SIGHTINGS


@outline
def sighting(checker: Checker, code: u32, at: u32, other_at: u32) -> Sighting:
    """Its `times` is 1 if it is new. When there is no room, the spare last one stands for all."""
    index, pc, other_pc = checker.sighting_index, at & ~1, other_at & ~1  # see copies.COPIED
    slot: u32 = u32(code + pc * 0x9E3779B1 + other_pc * 0x85EBCA6B) >> 20
    while index[slot]:
        known = checker.sightings[u32(index[slot] - 1)]
        if known.code == code and known.pc == pc and known.other_pc == other_pc:
            known.times += 1
            return known
        slot = (slot + 1) % INDEX_SLOTS
    found = checker.sightings[checker.sighting_count]
    found.code, found.pc, found.other_pc = code, pc, other_pc
    found.times += 1
    if checker.sighting_count < MOST_SIGHTINGS:
        checker.sighting_count += 1
        index[slot] = checker.sighting_count
    return found


@cold
def report(hart: Hart, pc: u32, code: u32, a: u64 = 0, b: u64 = 0, c: u64 = 0, d: u64 = 0) -> None:
    """Fail the check over the instruction at `pc`. `code` comes from `problem`."""
    if hart.system.stop == Stop.EXIT:  # a timed hart runs on for a few cycles, into anything
        return
    found = sighting(hart.check.checker, code, pc, 0)
    if found.times == 1:
        found.actor = hart.check.actor
        found.numbers[0], found.numbers[1], found.numbers[2], found.numbers[3] = a, b, c, d
