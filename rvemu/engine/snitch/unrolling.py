"""FREP in the fast loop: its passes are written out once, staggered, and run as plain code.

That is done only if no instruction of any pass could have to wait. Otherwise the sequencer runs it.
"""

from typing import Annotated, Final

from rvemu.engine.chain import COMPUTES_IN_CHAIN, leave_to_step
from rvemu.engine.insn import NO_ADDRESS, NO_FLOW, STREAMS_ARE_ON, Insn, Unit
from rvemu.engine.meanings import evaluate
from rvemu.engine.snitch import flow
from rvemu.engine.snitch.sequencer import (
    Loop,
    current_loop,
    drop_loop,
    is_buffered,
    stagger_registers,
)
from rvemu.engine.snitch.streams import STREAMS
from rvemu.engine.state import Hart
from rvemu.engine.subset import Ref, cold, following, i64, record, u8, u32, u64, unlikely

ROOM: Final = 128  # the longest body, at every stagger
LAST_PASS: Final = 0xFFFF


@record
class Unrolled:
    after: Ref[Insn]  # the body, in its block
    concerns: u8  # of all its instructions
    reads: u8  # streams, as bits
    writes: u8
    registers: u64  # that it names, as in `Hart.unwritten`; 0 unless the run is checked
    length: u32  # of the body
    written_out: u32  # instructions: as many whole rounds of the stagger as there is room for
    # For the number of passes that it last ran:
    last_pass: u32
    laps: u32  # of all that is written out
    rest: u32  # instructions
    uses: Annotated[list[u32], STREAMS]
    insns: Annotated[list[Insn], ROOM + 1]


def choose_handler(insn: Insn) -> bool:
    """For a newly decoded instruction of a decoupled core. Say whether it gets another handler."""
    if insn.unit == Unit.SEQUENCER:
        insn.run = _unroll_and_run
    elif insn.unit == Unit.STREAM_CONFIG:
        insn.run = flow.run_configuration
    elif flow.streams_read(insn) | flow.stream_written(insn) == 0:
        return False
    elif COMPUTES_IN_CHAIN[insn.op]:
        flow.use_streams(insn)
    else:
        insn.concerns |= STREAMS_ARE_ON
        return False
    return True


def _come_back(hart: Hart, insn: Insn, left: i64) -> i64:
    return left


def _run(hart: Hart, insn: Insn, left: i64) -> i64:
    loop, last_pass = hart.code.unrolled[insn.unrolled], hart.x[insn.rs1]
    if unlikely(loop.concerns & hart.hazards != 0 or last_pass > LAST_PASS):
        return leave_to_step(hart, insn, left)
    if unlikely(loop.registers & hart.unwritten != 0):
        return leave_to_step(hart, insn, left)
    if unlikely(last_pass != loop.last_pass):
        _plan(loop, last_pass)
    if hart.hazards & STREAMS_ARE_ON:
        if unlikely(not flow.points_right_way(hart, loop.reads, loop.writes)):
            return leave_to_step(hart, insn, left)
        for number in tuple(range(STREAMS)):
            batch = hart.flow.batches[number]
            if unlikely(batch.position + loop.uses[number] > batch.sure):
                return leave_to_step(hart, insn, left)
    first, stop = loop.insns[0], loop.insns[loop.rest]
    for _ in range(loop.laps):
        first.run(hart, first, 0)
    handler, stop.run = stop.run, _come_back
    first.run(hart, first, 0)
    stop.run = handler
    # Repetitions use up the allowance, though they do not retire.
    repeats = u32(last_pass * loop.length)
    hart.repeats += repeats
    hart.retired -= repeats
    if unlikely(left <= repeats):
        hart.pc = insn.pc + 4 * (loop.length + 1)
        return i64(left - repeats - loop.after.position)
    return loop.after.run(hart, loop.after, i64(left - repeats))


@cold
def _plan(loop: Unrolled, last_pass: u32) -> None:
    total = (last_pass + 1) * loop.length
    loop.last_pass = last_pass
    loop.laps, loop.rest = total // loop.written_out, total % loop.written_out
    for number in range(STREAMS):
        loop.uses[number] = 0
        for index in range(loop.written_out):
            insn = loop.insns[index]
            if (flow.streams_read(insn) | flow.stream_written(insn)) >> number & 1:
                loop.uses[number] += loop.laps + int(index < loop.rest)


@cold
def _unroll_and_run(hart: Hart, insn: Insn, left: i64) -> i64:
    code, sequencer = hart.code, hart.subsystem.sequencer
    if hart.hazards & NO_FLOW or code.unrolled_count == len(code.unrolled):
        return leave_to_step(hart, insn, left)
    # The instruction's own meaning says what the loop is.
    evaluate(hart, insn, 0, 0, 0)
    descriptor, loop = current_loop(sequencer), code.unrolled[code.unrolled_count]
    insn.run = leave_to_step
    if sequencer.loops.count == 0:  # it has faulted instead
        return leave_to_step(hart, insn, left)
    if _is_plain(descriptor, insn, sequencer.ring.depth):
        _write_out(loop, descriptor, insn)
        loop.registers = 0
        if hart.system.is_checked:
            loop.registers = hart.system.guard(insn, True)
            for body in range(loop.written_out):
                loop.registers |= hart.system.guard(loop.insns[body], True)
        insn.run, insn.unrolled = _run, code.unrolled_count
        code.unrolled_count += 1
    drop_loop(sequencer, 0)
    return insn.run(hart, insn, left)


def _is_plain(descriptor: Loop, frep: Insn, ring_depth: u32) -> bool:
    """Whether the body follows at once in this block, fits the ring, and only computes."""
    length, insn = descriptor.last_index + 1, frep
    if descriptor.by_stream or not (descriptor.outer or length == 1):
        return False
    if length > ring_depth or length * (descriptor.last_stagger + 1) > ROOM:
        return False
    for _ in range(length):
        insn = following(insn)
        if insn.pc == NO_ADDRESS or not is_buffered(insn) or not COMPUTES_IN_CHAIN[insn.op]:
            return False
        if insn.has_rd:  # a later instruction would take that register's first value only
            return False
        if descriptor.last_stagger and descriptor.stagger_mask & ~insn.float_places:
            return False
    return True


def _write_out(loop: Unrolled, descriptor: Loop, frep: Insn) -> None:
    period = descriptor.last_stagger + 1
    loop.length, loop.written_out, loop.last_pass = descriptor.last_index + 1, 0, LAST_PASS + 1
    loop.concerns, loop.reads, loop.writes = NO_FLOW, 0, 0
    for number in range(ROOM // (loop.length * period) * period):
        loop.after = following(frep)
        for _ in range(loop.length):
            loop.insns[loop.written_out] = loop.after
            insn = loop.insns[loop.written_out]
            if number % period:
                stagger_registers(insn, descriptor.stagger_mask, u8(number % period))
            flow.use_streams(insn)
            loop.concerns |= insn.concerns
            loop.reads |= flow.streams_read(insn)
            loop.writes |= flow.stream_written(insn)
            loop.after = following(loop.after)
            loop.written_out += 1
    loop.insns[loop.written_out].run = _come_back
