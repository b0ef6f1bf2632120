"""Streams in the fast loop, for as long as the FPU keeps up with the core.

An instruction that names f0 to f2 gets a handler from here, which puts the streams' elements in
those registers and goes on to the plain handler. No program can tell this from `untimed.py`.
"""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Final

from rvemu.engine.chain import HANDLERS, Handler, can_be_hasty, compute_slowly, go_on, leave_to_step
from rvemu.engine.events import Agent, What, observe
from rvemu.engine.floats.host import HASTY
from rvemu.engine.insn import NO_FLOW, STREAMS_ARE_ON, Insn
from rvemu.engine.meanings import evaluate
from rvemu.engine.memory import MARKED_BYTES
from rvemu.engine.operands import suppliers
from rvemu.engine.snitch.batches import Batch, close_batch, open_batch, survey
from rvemu.engine.snitch.settling import settle, settle_all
from rvemu.engine.snitch.streams import STREAMS, element, give_result, use_element
from rvemu.engine.state import Hart
from rvemu.engine.subset import (
    Span,
    Table,
    i64,
    inline,
    likely,
    outline,
    peek,
    poke,
    record,
    u8,
    u32,
    u64,
    unlikely,
)
from rvemu.engine.waits import Wait
from rvemu.isa.define import Op
from rvemu.isa.table import OPS

_LANES: Final = tuple(range(STREAMS))
_ALL: Final = (1 << STREAMS) - 1
_NONE: Final = 2  # in place of stream 0 or 1


@record
class Flow:
    memory: Span[u8]  # the scratchpad
    marks: Span[u32]
    surveyed: u8  # streams, as bits
    writers: u8  # among those
    batches: Annotated[list[Batch], STREAMS]


def begin(hart: Hart) -> None:
    for number in _LANES:
        hart.flow.batches[number].register = hart.f[number]


def end(hart: Hart) -> None:
    _close(hart, _ALL)
    hart.flow.surveyed = 0
    for number in _LANES:
        hart.f[number] = hart.flow.batches[number].register


def _close(hart: Hart, which: u8) -> None:
    flow, streams = hart.flow, hart.subsystem.streams
    for number in range(STREAMS):
        if which >> number & 1:
            observe(hart, Agent.FPU, What.BATCH_END, 0, number)
            close_batch(streams, streams.lanes[number], flow.batches[number], flow.marks)


@outline
def _survey(hart: Hart, which: u8) -> None:
    flow = hart.flow
    for number in range(STREAMS):
        if which >> number & 1:
            stream = hart.subsystem.streams.lanes[number]
            survey(stream, flow.batches[number])
            flow.writers = flow.writers & ~(1 << number) | stream.writing << number
    flow.surveyed |= which


@inline
def points_right_way(hart: Hart, reads: u8, writes: u8) -> bool:
    """Afterwards, these streams' batches say how many uses are sure."""
    flow = hart.flow
    if unlikely((reads | writes) & ~flow.surveyed != 0):
        _survey(hart, (reads | writes) & ~flow.surveyed)
    return reads & flow.writers | writes & ~flow.writers == 0


@inline
def _is_served(flow: Flow, insn: Insn, lanes: Sequence[int], writes: int) -> bool:
    """Whether the batches provide for it."""
    for number in lanes:
        if unlikely(flow.batches[number].position >= flow.batches[number].readable):
            return False
    return not writes or likely(_can_write(flow, flow.batches[insn.fd]))


@cache
def _general_handler(reads: int, writes: bool) -> Handler:
    lanes = tuple(number for number in _LANES if reads >> number & 1)

    def handle(hart: Hart, insn: Insn, left: i64) -> i64:
        flow = hart.flow
        if unlikely(insn.concerns & hart.hazards != 0):
            return leave_to_step(hart, insn, left)
        if not _is_served(flow, insn, lanes, writes):
            return _run_without_batch(hart, insn, left)
        for number in lanes:
            hart.f[number] = _read(flow, flow.batches[number])
        return _finish(hart, insn, left) if writes else HANDLERS[insn.op](hart, insn, left)

    handle.__name__ = f"flow_any_{reads}{'_out' * writes}"
    return handle


def _own_handler(op: Op, sources: tuple[int, ...], writes: bool) -> Handler:
    """It holds the meaning itself. `sources` has each operand's stream, or `_NONE`."""
    lanes = tuple(number for number in sources if number != _NONE)
    meaning, arguments = op.meaning, suppliers(op, op.meaning)

    def handle(hart: Hart, insn: Insn, left: i64) -> i64:
        flow = hart.flow
        if unlikely(insn.concerns & hart.hazards != 0):
            return leave_to_step(hart, insn, left)
        if not _is_served(flow, insn, lanes, writes):
            return _run_without_batch(hart, insn, left)
        first = 0 if sources[0] == _NONE else _read(flow, flow.batches[sources[0]])
        second = 0 if sources[1] == _NONE else _read(flow, flow.batches[sources[1]])
        a = hart.f[insn.fs1] if sources[0] == _NONE else first
        b = hart.f[insn.fs2] if sources[1] == _NONE else second
        value = meaning(*[pick(hart, insn, a, b, hart.f[insn.fs3], HASTY) for pick in arguments])
        if unlikely(hart.env.gave_up):
            return _compute_again(hart, insn, left)
        if writes:
            _write(flow, flow.batches[insn.fd], value)
        else:
            hart.f[insn.fd] = value
        return go_on(hart, insn, left)

    handle.__name__ = f"flow_{meaning.__name__}_{sources[0]}{sources[1]}{'_out' * writes}"
    return handle


@outline
def _compute_again(hart: Hart, insn: Insn, left: i64) -> i64:
    """The elements have been taken."""
    for number in _LANES:
        batch = hart.flow.batches[number]
        if streams_read(insn) >> number & 1:
            hart.f[number] = batch.elements[u8(batch.position - 1)]
    hart.env.gave_up = False
    return _finish(hart, insn, left)


@outline
def _finish(hart: Hart, insn: Insn, left: i64) -> i64:
    """The operands are in their registers, and the result has somewhere to go."""
    value = compute_slowly(hart, insn)
    if insn.fd < STREAMS:
        _write(hart.flow, hart.flow.batches[insn.fd], value)
    else:
        hart.f[insn.fd] = value
    return go_on(hart, insn, left)


@inline
def _read(flow: Flow, batch: Batch) -> u64:
    """Using an element makes room for another. Past the job's end, what is fetched is dropped."""
    position = batch.position
    batch.elements[position + batch.queued] = peek(flow.memory, batch.offsets[position], 8)
    batch.position = position + 1
    return batch.elements[position]


@inline
def _write(flow: Flow, batch: Batch, value: u64) -> None:
    position = batch.position
    batch.register, batch.position = value, position + 1
    poke(flow.memory, batch.offsets[position], 8, value)


@inline
def _can_write(flow: Flow, batch: Batch) -> bool:
    offset = batch.offsets[batch.position]
    return batch.position < batch.writable and flow.marks[offset // MARKED_BYTES] == 0


# Arithmetic on doubles is worth handlers of its own, for the usual places of the first two streams.
_FAVOURED = tuple(op for op in OPS if can_be_hasty(op) and op.extension == "d")
_SOURCES = tuple((a, b) for a in (0, 1, _NONE) for b in (0, 1, _NONE))
_FAVOUR = Table(lambda: (_FAVOURED.index(op) + 1 if op in _FAVOURED else 0 for op in OPS))
_GENERAL_HANDLERS = Table(
    lambda: (
        _general_handler(reads, writes) for reads in range(_ALL + 1) for writes in (False, True)
    )
)
_OWN_HANDLERS = Table(
    lambda: (
        _own_handler(op, (a, b), writes) if a != b or (a == _NONE and writes) else leave_to_step
        for op in _FAVOURED
        for a, b in _SOURCES
        for writes in (False, True)
    )
)


@inline
def _handler_for(insn: Insn) -> Handler:
    """For one that names a stream."""
    reads, writes, favour = streams_read(insn), insn.fd < STREAMS, _FAVOUR[insn.op]
    a, b = min(insn.fs1, _NONE), min(insn.fs2, _NONE)
    if favour == 0 or reads >> _NONE or insn.fs3 < STREAMS or a == b != _NONE:
        return _GENERAL_HANDLERS[2 * reads + writes]
    return _OWN_HANDLERS[2 * (u8(favour - 1) * len(_SOURCES) + 3 * a + b) + writes]


@inline
def streams_read(insn: Insn) -> u8:
    return (1 << (insn.fs1 & 63) | 1 << (insn.fs2 & 63) | 1 << (insn.fs3 & 63)) & _ALL


@inline
def stream_written(insn: Insn) -> u8:
    return 1 << (insn.fd & 63) & _ALL


@inline
def use_streams(insn: Insn) -> None:
    """Give an instruction that computes the handler for the streams that it names."""
    names_any = streams_read(insn) | stream_written(insn) != 0
    insn.run = _handler_for(insn) if names_any else HANDLERS[insn.op]


@inline
def run_with_streams(hart: Hart, insn: Insn, left: i64) -> i64:
    """For the checker's handlers: go on to the one that `use_streams` gives."""
    return _handler_for(insn)(hart, insn, left)


@inline
def is_ready(hart: Hart, insn: Insn) -> bool:
    """Whether an instruction that writes a stream will find its batches open, and run at once."""
    flow, reads = hart.flow, streams_read(insn)
    for number in _LANES:
        if reads >> number & 1 and flow.batches[number].position >= flow.batches[number].readable:
            return False
    return insn.concerns & hart.hazards == 0 and _can_write(flow, flow.batches[insn.fd])


@outline
def _run_without_batch(hart: Hart, insn: Insn, left: i64) -> i64:
    if hart.hazards & STREAMS_ARE_ON == 0:
        return HANDLERS[insn.op](hart, insn, left)
    return _open_and_run(hart, insn, left)


@outline
def _open_and_run(hart: Hart, insn: Insn, left: i64) -> i64:
    flow, streams = hart.flow, hart.subsystem.streams
    reads, writes = streams_read(insn), stream_written(insn)
    if not points_right_way(hart, reads, writes):
        return leave_to_step(hart, insn, left)
    are_open = True
    for number in range(STREAMS):
        batch = flow.batches[number]
        if (reads | writes) >> number & 1 and batch.position >= batch.readable | batch.writable:
            observe(hart, Agent.FPU, What.BATCH_END, 0, number)
            close_batch(streams, streams.lanes[number], batch, flow.marks)
            if batch.sure == 0:
                return leave_to_step(hart, insn, left)
            open_batch(streams, streams.lanes[number], batch, flow.marks)
            are_open &= batch.readable | batch.writable != 0
    if are_open and (writes == 0 or _can_write(flow, flow.batches[insn.fd])):
        return insn.run(hart, insn, left)
    _use_one_by_one(hart, insn, reads, writes)
    return go_on(hart, insn, left) if writes else HANDLERS[insn.op](hart, insn, left)


def _use_one_by_one(hart: Hart, insn: Insn, reads: u8, writes: u8) -> None:
    flow, streams = hart.flow, hart.subsystem.streams
    for number in range(STREAMS):
        batch, stream = flow.batches[number], streams.lanes[number]
        if reads >> number & 1 == 0:
            continue
        if batch.position < batch.readable:
            hart.f[number] = _read(flow, batch)
        else:
            hart.f[number] = element(stream)
            use_element(hart, insn.pc, stream)
            settle(hart, stream)
            _survey(hart, 1 << number)
    if writes == 0:
        return
    batch, stream = flow.batches[insn.fd], streams.lanes[insn.fd]
    batch.register = compute_slowly(hart, insn)
    if _can_write(flow, batch) and not hart.heard:
        _write(flow, batch, batch.register)
    else:
        _close(hart, _ALL)
        give_result(hart, insn.pc, stream, batch.register)
        settle(hart, stream)
        _survey(hart, writes)


def run_configuration(hart: Hart, insn: Insn, left: i64) -> i64:
    """The handler of the instructions that read and write the streams' registers."""
    if hart.hazards & NO_FLOW:
        return leave_to_step(hart, insn, left)
    if hart.flow.surveyed:
        _close(hart, _ALL)
        hart.flow.surveyed = 0
    value = evaluate(hart, insn, hart.x[insn.rs1], hart.x[insn.rs2], 0)
    if unlikely(hart.wait != Wait.NOTHING):
        hart.wait = Wait.NOTHING
        return leave_to_step(hart, insn, left)
    hart.x[insn.rd] = value
    settle_all(hart)
    return go_on(hart, insn, left)
