"""The fast loop under the checker: handlers that check an instruction, and then run its own."""

from rvemu.engine.chain import HANDLERS, Handler, leave_to_step
from rvemu.engine.checks.accesses import mask_at, read_granule, write_granule
from rvemu.engine.checks.records import GRANULE, now
from rvemu.engine.checks.registers import results, sources
from rvemu.engine.events import Agent
from rvemu.engine.insn import SPARE, Insn, Kind, Unit
from rvemu.engine.operands import suppliers
from rvemu.engine.state import Hart
from rvemu.engine.subset import i64, u8, u32, u64, unlikely
from rvemu.isa.define import Op
from rvemu.isa.table import OPS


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


_GUARDS = tuple(map(_guard, OPS, HANDLERS))


def _guard_registers(hart: Hart, insn: Insn, left: i64) -> i64:
    """Once no hart can meet an unwritten register here, this takes itself out of the way."""
    named = sources(insn) | results(insn)
    is_fence = hart.decoupled and insn.unit > Unit.FP_MEMORY and insn.rd != SPARE
    if named & hart.unwritten or is_fence:
        return leave_to_step(hart, insn, left)
    if named & hart.check.novices.registers == 0:
        insn.run = _GUARDS[insn.op]
    return _GUARDS[insn.op](hart, insn, left)


def guard(insn: Insn) -> None:
    """For an instruction that has just been decoded."""
    if insn.kind < Kind.ILLEGAL:
        insn.run = _guard_registers
