"""Telling a loop that waits from one that works: it comes round with nothing changed."""

from typing import Annotated

from rvemu.engine.state import LOOP_LEVELS, HardwareLoops, Hart
from rvemu.engine.subset import record, u32, u64


@record
class Spin:
    """A hart as it was, to compare with."""

    pc: u32
    retired: u64
    x: Annotated[list[u32], 32]
    f: Annotated[list[u64], 32]
    loops: HardwareLoops
    polling: bool  # when last looked at
    suspect: bool  # it has used a whole turn since
    turn_length: u32  # it doubles while the hart works, so that looking costs little


def remember(hart: Hart) -> None:
    spin = hart.spin
    spin.pc, spin.retired = hart.pc, hart.retired
    spin.loops = hart.loops
    for number in range(32):
        spin.x[number], spin.f[number] = hart.x[number], hart.f[number]


def is_as_remembered(hart: Hart) -> bool:
    spin = hart.spin
    if hart.pc != spin.pc:
        return False
    for level in range(LOOP_LEVELS):
        if spin.loops.levels[level].counter != hart.loops.levels[level].counter:
            return False
    for number in range(32):
        if spin.x[number] != hart.x[number] or spin.f[number] != hart.f[number]:
            return False
    return True
