"""What lies behind a decoupled core: the offload queue, and the way from it into the FPU."""

from typing import Annotated, Final

from rvemu.engine.decode import LAST_ROUNDING_MODE
from rvemu.engine.events import Agent, What, observe
from rvemu.engine.execute import (
    BAD_ROUNDING_MODE,
    evaluate_float,
    fpu_accepts,
    is_reachable,
    post_increment,
    rounding_mode,
)
from rvemu.engine.faults import fault, warn
from rvemu.engine.fetch import retire
from rvemu.engine.insn import Insn, Kind, Unit
from rvemu.engine.meanings import address_of, evaluate
from rvemu.engine.problems import problem
from rvemu.engine.queue import SLOTS, Queue, front, is_full, pop, push, slot
from rvemu.engine.snitch.joint import Joint
from rvemu.engine.snitch.sequencer import (
    Offload,
    Sequencer,
    current_loop,
    end_loop,
    is_buffered,
    is_looping,
)
from rvemu.engine.snitch.streams import Stream, Streams, element, use_element
from rvemu.engine.state import Hart
from rvemu.engine.subset import inline, record, u8, u32, u64, unlikely
from rvemu.engine.waits import Wait

IS_STORE: Final = 1 << 16  # beside a word's number, in the ordering queue

READS_WRITE_STREAM = problem(
    "this reads f{0} while stream {0} is writing; the hardware would deliver garbage\n"
    "the stream was launched at {1:line}"
)


@record
class Subsystem:
    offloads: Queue
    ordering: Queue  # FP loads and stores that have been handed over and not yet answered
    has_sequencer: bool
    head_wait: Wait  # why the oldest offload cannot leave
    fpu_wait: Wait  # why nothing issues
    fpu_wait_pc: u32
    fpu_wait_stream: u32
    streams: Streams
    sequencer: Sequencer
    joint: Joint
    ordered_words: Annotated[list[u32], SLOTS]
    entries: Annotated[list[Offload], SLOTS]


# The integer core's side


@inline
def is_offloaded(insn: Insn) -> bool:
    return insn.unit >= Unit.MULTIPLIER


@inline
def offload(hart: Hart, subsystem: Subsystem, insn: Insn) -> bool:
    """Hand an instruction over and retire it, if it neither traps nor must wait for room."""
    a: u32 = hart.x[insn.rs1]
    if insn.unit >= Unit.FP_MEMORY and not fpu_accepts(hart, insn):
        return False
    if insn.unit == Unit.FP_MEMORY:
        if is_full(subsystem.ordering):
            hart.wait = Wait.MEMORY_ORDER
            return False
        a = address_of(hart, insn)
        if not is_reachable(hart, insn, a):
            return False
        kind = IS_STORE if insn.kind == Kind.STORE else 0
        subsystem.ordered_words[push(subsystem.ordering)] = _word_number(a) | kind
    entry = subsystem.entries[push(subsystem.offloads)]
    entry.insn = insn
    entry.a, entry.b, entry.stagger = a, hart.x[insn.rs2], 0
    if hart.timed:
        entry.section = hart.sections.current
    hart.busy |= 1 << (insn.rd & 63)
    observe(hart, Agent.CORE, What.OFFLOAD, insn.pc, insn.word)
    post_increment(hart, insn)
    retire(hart, insn, u32(insn.pc + insn.length))
    return True


@inline
def _word_number(address: u32) -> u32:
    return address >> 3 & IS_STORE - 1


@inline
def must_follow_fp_access(subsystem: Subsystem, insn: Insn, address: u32) -> bool:
    """An integer access keeps its order with FP accesses to its word, unless both only read."""
    for position in range(subsystem.ordering.count):
        earlier = subsystem.ordered_words[slot(subsystem.ordering, position)]
        if earlier % IS_STORE == _word_number(address) and (
            earlier & IS_STORE or insn.kind != Kind.LOAD
        ):
            return True
    return False


# The head of the offload queue


@inline
def head(subsystem: Subsystem) -> Offload:
    return subsystem.entries[front(subsystem.offloads)]


@inline
def bypasses_ring(subsystem: Subsystem, insn: Insn) -> bool:
    """Whether an instruction waits for the ring to empty, and then issues from the queue."""
    if insn.unit < Unit.STREAM_SWITCH:
        return False
    return not (subsystem.has_sequencer and is_buffered(insn))


@inline
def move_to_ring(subsystem: Subsystem) -> None:
    sequencer = subsystem.sequencer
    sequencer.entries[push(sequencer.ring)] = subsystem.entries[pop(subsystem.offloads)]


def attempt(hart: Hart, subsystem: Subsystem) -> tuple[bool, u32]:
    """Carry out the head, which is for a unit other than the FPU. Give success and its result."""
    entry, core_wait = head(subsystem), hart.wait
    hart.wait = Wait.NOTHING
    value = evaluate(hart, entry.insn, entry.a, entry.b, 0)
    subsystem.head_wait, hart.wait = hart.wait, core_wait
    if subsystem.head_wait != Wait.NOTHING:
        return False, 0
    observe(hart, Agent.CORE, What.ISSUE, entry.insn.pc, entry.insn.word)
    pop(subsystem.offloads)
    return True, u32(value)


# FP issue


@inline
def source_bits(insn: Insn) -> u64:
    return 1 << (insn.fs1 & 63) | 1 << (insn.fs2 & 63) | 1 << (insn.fs3 & 63)


@inline
def stall(subsystem: Subsystem, insn: Insn, why: Wait, stream: u32 = 0) -> bool:
    subsystem.fpu_wait, subsystem.fpu_wait_pc, subsystem.fpu_wait_stream = why, insn.pc, stream
    return False


def await_element(hart: Hart, subsystem: Subsystem, insn: Insn, number: u8) -> bool:
    stream = subsystem.streams.lanes[number]
    if unlikely(stream.writing):
        warn(hart, insn.pc, READS_WRITE_STREAM, number, stream.active.pc)
    return stall(subsystem, insn, Wait.STREAM_ELEMENT, number)


@inline
def take_element(
    hart: Hart, insn: Insn, stream: Stream, a: u64, b: u64, c: u64
) -> tuple[u64, u64, u64]:
    """Put it in place of the operands that name it. A stream named twice gives one element."""
    number, value = stream.number, element(stream)
    use_element(hart, insn.pc, stream)
    return (
        value if insn.fs1 == number else a,
        value if insn.fs2 == number else b,
        value if insn.fs3 == number else c,
    )


@inline
def calculate(hart: Hart, entry: Offload, a: u64, b: u64, c: u64) -> u64:
    insn = entry.insn
    rm = rounding_mode(hart, insn)
    if unlikely(rm > LAST_ROUNDING_MODE):  # frm changed while the instruction was queued
        fault(hart, insn.pc, BAD_ROUNDING_MODE, insn.word, rm)
        return 0
    return evaluate_float(hart, insn, a | entry.a, b | entry.b, c, rm)


@inline
def writes_stream(streams: Streams, insn: Insn) -> bool:
    """A load into a stream register writes only the register."""
    return streams.enabled >> insn.fd & 1 != 0 and insn.unit != Unit.FP_MEMORY


@inline
def observe_issue(hart: Hart, sequencer: Sequencer, insn: Insn, from_ring: bool) -> None:
    if unlikely(hart.observed):
        looping = from_ring and is_looping(sequencer)
        iteration = sequencer.iteration + 1 if looping else 0
        observe(
            hart, Agent.FPU, What.ISSUE, insn.pc, insn.word, iteration, current_loop(sequencer).pc
        )


@inline
def is_stream_controlled(sequencer: Sequencer) -> bool:
    return is_looping(sequencer) and current_loop(sequencer).by_stream


def has_token(subsystem: Subsystem, insn: Insn) -> bool:
    """For a stream-controlled loop: whether to issue. The end token ends the loop instead."""
    sequencer, joint = subsystem.sequencer, subsystem.joint
    if joint.tokens.count == 0:
        return stall(subsystem, insn, Wait.STREAM_TOKEN)
    if not joint.is_end[front(joint.tokens)]:
        return True
    if sequencer.ring.count > current_loop(sequencer).last_index:
        pop(joint.tokens)
        end_loop(sequencer)
    return stall(subsystem, insn, Wait.LOOP_BODY)
