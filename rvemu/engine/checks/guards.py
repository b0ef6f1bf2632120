"""The fast loop under the checker: handlers that check an instruction, and then run its own."""

from rvemu.engine.chain import COMPUTES_IN_CHAIN, HANDLERS, Handler, leave_to_step
from rvemu.engine.checks.accesses import mask_at, read_granule, write_granule
from rvemu.engine.checks.batches import catch_up, guard_write
from rvemu.engine.checks.records import GRANULE, now
from rvemu.engine.checks.registers import results, sources
from rvemu.engine.events import Agent
from rvemu.engine.insn import SPARE, STREAMS_ARE_ON, Insn, Kind, Unit
from rvemu.engine.operands import suppliers
from rvemu.engine.snitch import flow
from rvemu.engine.state import Hart
from rvemu.engine.subset import Table, i64, outline, u8, u32, u64, unlikely
from rvemu.isa.define import Op
from rvemu.isa.table import OPS


@outline
def _catch_up(hart: Hart) -> None:
    catch_up(hart)


def _guard(op: Op, handler: Handler) -> Handler:
    if op.kind not in (Kind.LOAD, Kind.STORE) or not op.address or handler is leave_to_step:
        return handler
    stores, uses_fpu, count = op.kind is Kind.STORE, op.unit >= Unit.FP_MEMORY, op.registers
    find_address, arguments = op.address, suppliers(op, op.address)
    find_width, fixed_width = op.find_width, op.width
    width_arguments = suppliers(op, find_width) if find_width else ()

    def guard(hart: Hart, insn: Insn, left: i64) -> i64:
        if uses_fpu and unlikely(insn.concerns & hart.hazards != 0):
            return leave_to_step(hart, insn, left)
        watch, a, b = hart.check, hart.x[insn.rs1], hart.x[insn.rs2]
        address = u32(find_address(*[pick(hart, insn, a, b, 0, 0) for pick in arguments]))
        width: u8 = fixed_width
        if find_width is not None:
            width = u8(find_width(*[pick(hart, insn, a, b, 0, 0) for pick in width_arguments]))
        shadow = watch.near if u64(address - watch.near.base) < watch.near.size else watch.main
        offset = u64(address - shadow.base)
        is_usual = offset + count * width <= shadow.size and width != 0 and offset & width - 1 == 0
        if unlikely(not is_usual or hart.csrs.mseg != 0):
            return leave_to_step(hart, insn, left)
        if stores and unlikely(hart.hazards & STREAMS_ARE_ON != 0):
            _catch_up(hart)
        stamp = now(watch, Agent.FPU if uses_fpu and hart.decoupled else Agent.CORE)
        for number in tuple(range(count)):
            at = u64(offset + number * width)
            mask = 0xFF if fixed_width == GRANULE else mask_at(at, width)
            if stores:
                write_granule(hart, shadow, at // GRANULE, stamp | mask, insn.pc)
            else:
                read_granule(hart, shadow, at // GRANULE, stamp | mask, insn.pc)
        return handler(hart, insn, left)

    guard.__name__ = f"guard_{op.meaning.__name__}"
    return guard


_GUARDS = Table(lambda: map(_guard, OPS, HANDLERS.items))


def _guard_registers(hart: Hart, insn: Insn, left: i64) -> i64:
    """Once no hart can meet an unwritten register here, this takes itself out of the way."""
    named = sources(insn) | results(insn)
    is_fence = hart.decoupled and insn.unit > Unit.FP_MEMORY and insn.rd != SPARE
    if named & hart.unwritten or is_fence:
        return leave_to_step(hart, insn, left)
    is_settled = named & hart.check.novices.registers == 0
    if hart.decoupled and insn.unit == Unit.STREAM_CONFIG:
        if is_settled:
            insn.run = flow.run_configuration
        return flow.run_configuration(hart, insn, left)
    if hart.decoupled and COMPUTES_IN_CHAIN[insn.op] and flow.stream_written(insn):
        if is_settled:
            insn.run = guard_write
        return guard_write(hart, insn, left)
    if hart.decoupled and COMPUTES_IN_CHAIN[insn.op] and flow.streams_read(insn):
        if is_settled:
            flow.use_streams(insn)
        return flow.run_with_streams(hart, insn, left)
    if is_settled:
        insn.run = _GUARDS[insn.op]
    return _GUARDS[insn.op](hart, insn, left)


def guard(insn: Insn, is_unrolled: bool) -> u64:
    """Give a new instruction its handler, and say which registers it names.

    An FREP that is unrolled looks at those itself, for its whole body.
    """
    if is_unrolled and flow.stream_written(insn):
        insn.run = guard_write
    elif not is_unrolled and insn.kind < Kind.ILLEGAL and insn.unit != Unit.SEQUENCER:
        insn.run = _guard_registers
    return sources(insn) | results(insn)
