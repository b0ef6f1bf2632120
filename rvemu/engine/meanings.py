"""Each instruction's meaning in one calling form, by row of the table, for all the loops."""

from collections.abc import Callable
from functools import cache

from rvemu.engine.insn import Insn
from rvemu.engine.operands import suppliers
from rvemu.engine.state import Hart
from rvemu.engine.subset import inline, u32, u64
from rvemu.isa.define import Meaning, Op
from rvemu.isa.table import OPS

Evaluator = Callable[[Hart, Insn, u64, u64, u64, u32], u64]


@cache
def _evaluator(meaning: Meaning, arguments: tuple[Meaning, ...]) -> Evaluator:
    has_result = meaning.__annotations__["return"] is not None

    def evaluate(hart: Hart, insn: Insn, a: u64, b: u64, c: u64, rm: u32) -> u64:
        if has_result:
            result: u64 = meaning(*[pick(hart, insn, a, b, c, rm) for pick in arguments])
            return result
        meaning(*[pick(hart, insn, a, b, c, rm) for pick in arguments])
        return 0

    evaluate.__name__ = f"evaluate_{meaning.__name__}"
    return evaluate


def _no_address() -> u32:
    return 0


def _in_calling_form(op: Op, meaning: Meaning) -> Evaluator:
    return _evaluator(meaning, suppliers(op, meaning))


MEANINGS = tuple(_in_calling_form(op, op.meaning) for op in OPS)
ADDRESSES = tuple(_in_calling_form(op, op.address or _no_address) for op in OPS)
NEW_BASES = tuple(_in_calling_form(op, op.new_base or _no_address) for op in OPS)


@inline
def evaluate(hart: Hart, insn: Insn, a: u64, b: u64, c: u64, rm: u32 = 0) -> u64:
    return MEANINGS[insn.op](hart, insn, a, b, c, rm)


@inline
def address_of(hart: Hart, insn: Insn) -> u32:
    return u32(ADDRESSES[insn.op](hart, insn, hart.x[insn.rs1], hart.x[insn.rs2], 0, 0))


@inline
def new_base_of(hart: Hart, insn: Insn) -> u32:
    return u32(NEW_BASES[insn.op](hart, insn, hart.x[insn.rs1], hart.x[insn.rs2], 0, 0))
