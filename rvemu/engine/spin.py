"""Telling a loop that waits from one that works: it comes round with nothing changed."""

from typing import Annotated, Final

from rvemu.engine.state import LOOP_LEVELS, HardwareLoops, Hart
from rvemu.engine.subset import inline, record, u32, u64, unlikely

LONGEST_POLLING_LOOP: Final = 256  # that every look can find
LONGEST_LOOK: Final = 1 << 20
_WORK_PER_STEP: Final = 512  # a longer look takes a step for so many instructions of work


@record
class Tallies:
    """Registers that one loop only counts in, so that they have no bearing on whether it ends."""

    registers: u32  # as bits; analysis/hangs/counters.py finds them
    first_pc: u32
    last_pc: u32
    is_watched: bool  # each step since the hart was remembered has been seen to stay in the loop


@record
class Spin:
    """A hart as it was, to compare with."""

    pc: u32
    retired: u64
    fpu_work: u64
    backlog: u64
    x: Annotated[list[u32], 32]
    f: Annotated[list[u64], 32]
    loops: HardwareLoops
    matched_at: u64  # timed: `retired` when it was last found to be the same; or 0
    lowest_pc: u32  # of those at which it has been compared since
    highest_pc: u32
    tallies: Tallies
    polling: bool  # when last looked at
    suspect: bool  # it has used a whole turn since
    turn_length: u32  # it doubles while the hart works, so that looking costs little
    work: u64  # instructions since it last had to wait
    long_look: u32  # the steps of the last look that was longer than usual


def remember(hart: Hart) -> None:
    spin = hart.spin
    spin.pc, spin.retired = hart.pc, hart.retired
    spin.lowest_pc = spin.highest_pc = hart.pc
    spin.loops, spin.fpu_work, spin.backlog = hart.loops, fpu_work(hart), _backlog(hart)
    spin.tallies.is_watched, spin.matched_at = False, 0
    for number in range(32):
        spin.x[number], spin.f[number] = hart.x[number], hart.f[number]


def is_as_remembered(hart: Hart) -> bool:
    spin, tallies = hart.spin, hart.spin.tallies
    spin.lowest_pc, spin.highest_pc = min(spin.lowest_pc, hart.pc), max(spin.highest_pc, hart.pc)
    if unlikely(tallies.registers != 0) and not tallies.first_pc <= hart.pc <= tallies.last_pc:
        tallies.registers = 0
    if hart.pc != spin.pc:
        return False
    for level in range(LOOP_LEVELS):
        if spin.loops.levels[level].counter != hart.loops.levels[level].counter:
            return False
    for number in range(32):
        differs = spin.x[number] != hart.x[number] and tallies.registers >> number & 1 == 0
        if differs or spin.f[number] != hart.f[number]:
            return False
    if tallies.registers and not tallies.is_watched:
        tallies.is_watched, spin.lowest_pc, spin.highest_pc = True, hart.pc, hart.pc
        return False
    has_gone_round = tallies.registers == 0 or spin.lowest_pc != spin.highest_pc
    return has_gone_round and spin.backlog == _backlog(hart)


def fpu_work(hart: Hart) -> u64:
    """Grows while a decoupled FPU gets on, even if its core does not."""
    work: u64 = hart.repeats
    if hart.decoupled:
        for stream in hart.subsystem.streams.lanes:
            work = u64(work + stream.used)
    return work


def _backlog(hart: Hart) -> u64:
    """A hash of what a decoupled core's FPU and streams have still to do."""
    if not hart.decoupled:
        return 0
    subsystem, sequencer = hart.subsystem, hart.subsystem.sequencer
    digest: u64 = _mix(subsystem.streams.enabled, subsystem.offloads.count, sequencer.ring.count)
    digest = _mix(digest, sequencer.index, sequencer.iteration)
    for stream in subsystem.streams.lanes:
        job = stream.shadow
        digest = _mix(digest, u64(stream.launched - stream.used), stream.pointer)
        digest = _mix(digest, job.status, job.index_base << 32 | job.repeat)
        for dimension in range(len(job.bounds)):
            digest = _mix(digest, job.bounds[dimension], job.strides[dimension])
    return digest


@inline
def _mix(digest: u64, first: u64, second: u64) -> u64:
    return u64((u64(digest * 0x9E3779B97F4A7C15 + first) ^ digest >> 29) * 0x100000001B3 + second)


def steps_of_look(spin: Spin) -> u32:
    """Each time that a hart's unbroken work has doubled, it is looked at for a longer loop."""
    steps = min(spin.work // _WORK_PER_STEP, LONGEST_LOOK)
    if spin.polling:
        return max(spin.long_look, LONGEST_POLLING_LOOP)
    if steps < 2 * max(spin.long_look, LONGEST_POLLING_LOOP):
        return LONGEST_POLLING_LOOP
    spin.long_look = steps
    return steps
