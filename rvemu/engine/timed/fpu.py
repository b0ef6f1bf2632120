"""The floating-point subsystem's cycle: a result leaves, and an instruction issues."""

from typing import Final

from rvemu.engine.execute import write_f
from rvemu.engine.insn import SPARE, Insn, Kind, Unit
from rvemu.engine.queue import is_full, pop
from rvemu.engine.snitch.sequencer import Offload, advance, has_next, upcoming
from rvemu.engine.snitch.streams import give_result, takes_result
from rvemu.engine.snitch.subsystem import (
    Subsystem,
    bypasses_ring,
    calculate,
    has_elements,
    has_token,
    head,
    is_stream_controlled,
    observe_issue,
    source_bits,
    stall,
    take_operands,
    writes_stream,
)
from rvemu.engine.state import Hart
from rvemu.engine.subset import inline, u32, u64, unlikely
from rvemu.engine.timed import lsu, pipelines
from rvemu.engine.timed.pipelines import Result
from rvemu.engine.timed.records import TimedCore
from rvemu.engine.waits import Wait

INEXACT: Final = 1


@inline
def write_back(hart: Hart, core: TimedCore, subsystem: Subsystem, result: Result) -> bool:
    """Send a result to its register, and to its stream if that has room."""
    if result.to_stream:
        stream = subsystem.streams.lanes[result.fd]
        if not takes_result(stream):
            return False
        give_result(hart, result.pc, stream, result.value)
    write_f(hart, result.pc, result.fd, result.value)
    core.busy_floats &= ~(1 << (result.fd & 63))
    return True


@inline
def issue(
    hart: Hart, core: TimedCore, subsystem: Subsystem, busy: u64, can_access: bool, now: u64
) -> bool:
    """Issue one instruction, or note why not. `busy` is the scoreboard as the cycle began."""
    sequencer = subsystem.sequencer
    from_ring = sequencer.ring.count != 0
    if from_ring:
        has_work = has_next(sequencer)
    else:
        has_work = subsystem.offloads.count != 0 and bypasses_ring(subsystem, head(subsystem).insn)
    if not has_work:
        subsystem.fpu_wait = Wait.LOOP_BODY if sequencer.loops.count else Wait.NO_WORK
        return False
    entry = upcoming(hart, sequencer) if from_ring else head(subsystem)
    controlled = from_ring and is_stream_controlled(sequencer)
    if unlikely(controlled) and not has_token(subsystem, entry.insn):
        return False
    if not _is_ready(hart, core, subsystem, entry.insn, busy, can_access):
        return False
    observe_issue(hart, sequencer, entry.insn, from_ring)
    subsystem.fpu_wait, subsystem.fpu_wait_pc = Wait.NOTHING, entry.insn.pc
    repeated = from_ring and sequencer.iteration != 0
    _start(hart, core, subsystem, entry, repeated, now)
    hart.repeats += int(repeated)
    if from_ring:
        advance(sequencer)
    else:
        pop(subsystem.offloads)
    if unlikely(controlled):
        pop(subsystem.joint.tokens)
    return True


@inline
def _is_ready(
    hart: Hart, core: TimedCore, subsystem: Subsystem, insn: Insn, busy: u64, can_access: bool
) -> bool:
    awaited = (source_bits(insn) | 1 << (insn.fd & 63)) & busy
    if awaited:
        conflict = awaited & core.loading_floats != 0 and core.units.retries
        return stall(subsystem, insn, Wait.BANK_CONFLICT if conflict else Wait.FP_RESULT)
    if not has_elements(hart, subsystem, insn, source_bits(insn) & subsystem.streams.enabled):
        lane = core.lanes[subsystem.fpu_wait_stream]
        if lane.lost:
            lane.lost -= 1
            subsystem.fpu_wait = Wait.BANK_CONFLICT
        return False
    if insn.unit == Unit.FP_MEMORY:
        why = Wait.BANK_CONFLICT if core.units.retries else Wait.FP_MEMORY_QUEUE
        return can_access or stall(subsystem, insn, why)
    if insn.unit == Unit.STREAM_SWITCH:
        return True
    pipeline = core.pipelines.all[pipelines.pipeline_of(insn.unit)]
    return not is_full(pipeline.queue) or stall(subsystem, insn, Wait.FP_UNIT)


@inline
def _start(
    hart: Hart, core: TimedCore, subsystem: Subsystem, entry: Offload, repeated: bool, now: u64
) -> None:
    insn, streams = entry.insn, subsystem.streams
    section = core.sections.all[entry.section]
    section.fp_issues += 1
    section.last_fp_issue = now
    a, b, c = take_operands(hart, streams, insn, source_bits(insn) & streams.enabled)
    result_bit = 1 << (insn.fd & 63) & ~(streams.enabled | 1 << SPARE)
    core.busy_floats |= result_bit
    if insn.unit == Unit.FP_MEMORY:
        lsu.start(hart, core.units.floating, insn, entry.a, b).is_ordered = not repeated
        core.loading_floats |= result_bit
        section.fp_loads += int(insn.kind == Kind.LOAD)
        section.fp_stores += int(insn.kind == Kind.STORE)
    elif insn.unit == Unit.STREAM_SWITCH:
        calculate(hart, entry, a, b, c)
    else:
        result = pipelines.enter(core.pipelines, pipelines.pipeline_of(insn.unit), now)
        result.ready_at += insn.latency
        result.pc, result.rd, result.fd, result.flops = insn.pc, insn.rd, insn.fd, insn.flops
        result.to_stream, result.to_core = writes_stream(streams, insn), insn.fd == SPARE
        _calculate_apart(hart, entry, result, a, b, c)


@inline
def _calculate_apart(hart: Hart, entry: Offload, result: Result, a: u64, b: u64, c: u64) -> None:
    """An instruction's flags reach fflags only with its result.

    Arithmetic is quickest when inexactness is known already, which is safe to rely on for as long
    as the program has shown no interest in the flags.
    """
    flags: u32 = hart.env.flags
    hart.env.flags = 0 if hart.csrs.flags_accessed_before else flags & INEXACT
    result.value = calculate(hart, entry, a, b, c)
    result.flags, hart.env.flags = hart.env.flags, flags
