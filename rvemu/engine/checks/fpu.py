"""A decoupled FPU: its instructions are checked as it issues them, and the core may wait for it."""

from rvemu.engine.checks import order
from rvemu.engine.checks.ranges import access
from rvemu.engine.checks.records import FpuProgress, stamp_of
from rvemu.engine.checks.registers import FLOATS_AT, check_registers, mark_written
from rvemu.engine.checks.sightings import report
from rvemu.engine.checks.verdicts import consumed_tick, issued_tick
from rvemu.engine.events import Agent
from rvemu.engine.insn import SPARE, Insn, Kind, Unit
from rvemu.engine.memory import physical
from rvemu.engine.problems import problem
from rvemu.engine.queue import slot
from rvemu.engine.snitch.sequencer import Offload, current_loop
from rvemu.engine.snitch.streams import STREAMS, Role
from rvemu.engine.snitch.subsystem import Subsystem, head, source_bits
from rvemu.engine.state import Hart
from rvemu.engine.subset import cold, i32, inline, u8, u32, u64, unlikely

LEFTOVERS = problem(
    "this takes an element that stream {0} has left over from its launch at {1:line}\n"
    "that job had {2} still to deliver when streams were switched off at {3:line}; "
    "a new launch only queues behind them"
)
LOAD_INTO_STREAM = problem(
    "this loads into f{0}, which is a stream while streams are enabled: the value is lost\n"
    "use a register from f3 up"
)
READS_AND_WRITES = problem(
    "this both reads and writes f{0}, and stream {0} can go only one way\n"
    "keep a running value in a register from f3 up"
)
REPEATED_ACCESS = problem(
    "the FREP at {0:line} repeats this access, always at {1:address}\n"
    "its address is worked out once, when the core hands it over; to walk an array, use a stream"
)
NESTED_LOOP = problem(
    "this FREP lies inside the body of the one at {0:line}, which lacks {1} more\n"
    "this machine cannot nest them; only instructions that the FPU repeats count as the body"
)
COUNT_IS_CUT = problem(
    "this FREP is given {0:signed} repeats, and keeps only the low 16 bits: it will run {1} times\n"
    "its register holds one less than the count, so a count of 0 cannot be given"
)


@inline
def _issuing(subsystem: Subsystem) -> Offload:
    sequencer = subsystem.sequencer
    if sequencer.ring.count == 0:
        return head(subsystem)
    entry = sequencer.entries[slot(sequencer.ring, sequencer.index)]
    return entry if sequencer.stagger == entry.stagger else sequencer.staggered


def before_issue(hart: Hart) -> None:
    watch, entry = hart.check, _issuing(hart.subsystem)
    insn, enabled = entry.insn, hart.subsystem.streams.enabled
    watch.fpu_tick, sequencer = entry.tick, hart.subsystem.sequencer
    check_registers(hart, insn, u32(~enabled) << FLOATS_AT)
    if unlikely(watch.abandoned & enabled != 0):
        _resume_streams(hart, insn)
    if insn.unit == Unit.FP_MEMORY:
        stamp, address = stamp_of(entry.tick, u32(watch.actor + Agent.FPU)), physical(hart, entry.a)
        access(hart, stamp, insn.pc, address, insn.width, insn.kind == Kind.STORE)
        if unlikely(sequencer.iteration != 0):
            report(hart, insn.pc, REPEATED_ACCESS, current_loop(sequencer).pc, address)
        if unlikely(enabled >> insn.fd & 1 != 0):
            report(hart, insn.pc, LOAD_INTO_STREAM, insn.fd)
    elif unlikely(insn.unit == Unit.STREAM_SWITCH):
        mark_written(hart, hart.subsystem.streams.available << FLOATS_AT)
        if enabled:
            _leave_streams(hart, insn.pc)
    elif insn.rd != SPARE:
        note_progress(hart, watch.at_fence)
    elif unlikely((source_bits(insn) & enabled) >> insn.fd & 1 != 0):
        report(hart, insn.pc, READS_AND_WRITES, insn.fd)


def after_loop(hart: Hart, entry: Offload) -> None:
    sequencer = hart.subsystem.sequencer
    loops = sequencer.loops
    loop = sequencer.descriptors[slot(loops, u32(loops.count - 1))]
    if loop.has_inner:
        return
    if entry.a != loop.last_iteration and not loop.by_stream:
        report(hart, loop.pc, COUNT_IS_CUT, entry.a, loop.last_iteration + 1)
    if loops.count > 1:
        outer = sequencer.descriptors[slot(loops, u32(loops.count - 2))]
        lacking = i32(outer.start + outer.last_index + 1 - loop.start)
        if lacking > 0:
            report(hart, loop.pc, NESTED_LOOP, outer.pc, u32(lacking))


def note_progress(hart: Hart, progress: FpuProgress) -> None:
    progress.fpu = issued_tick(hart)
    hart.check.tick += 1
    for number in range(STREAMS):
        progress.streams[number] = consumed_tick(hart, number)


def learn_progress(hart: Hart, progress: FpuProgress) -> None:
    order.learn(hart, Agent.FPU, progress.fpu)
    for number in range(STREAMS):
        order.learn(hart, u8(Agent.STREAM_0 + number), progress.streams[number])


def complete_fence(hart: Hart) -> None:
    learn_progress(hart, hart.check.at_fence)


@cold
def _leave_streams(hart: Hart, pc: u32) -> None:
    """A read job that is half used now may be taken up again. A new launch shows that it is not."""
    for number in range(STREAMS):
        stream, checked = hart.subsystem.streams.lanes[number], hart.check.streams[number]
        for job in checked.recent:
            if job.begin < stream.used < job.end and not stream.writing:
                checked.abandoned, checked.abandoned_at = job, pc
                hart.check.abandoned |= int(stream.active.role == Role.ALONE) << number
                hart.guarded = False


@cold
def _resume_streams(hart: Hart, insn: Insn) -> None:
    watch = hart.check
    for number in range(STREAMS):
        stream, checked = hart.subsystem.streams.lanes[number], watch.streams[number]
        if (watch.abandoned & source_bits(insn)) >> number & 1:
            watch.abandoned &= ~(1 << number)
            job = checked.abandoned
            if stream.pending or stream.launched != job.end:
                left = u64(job.end - stream.used)
                report(hart, insn.pc, LEFTOVERS, number, job.pc, left, checked.abandoned_at)
