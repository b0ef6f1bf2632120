"""Each instruction's meaning in one calling form, by row of the table, for all the loops."""

from collections.abc import Callable, Iterable
from functools import cache

from rvemu.engine.insn import Insn
from rvemu.engine.operands import suppliers
from rvemu.engine.state import Hart
from rvemu.engine.subset import Table, inline, u8, u32, u64
from rvemu.isa.define import Meaning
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


def _zero() -> u32:
    return 0


def _table(functions: Iterable[Meaning | None]) -> Table[Evaluator]:
    """From each row's function, if it has one."""
    return Table(
        lambda: (
            _evaluator(function, suppliers(op, function)) if function else _evaluator(_zero, ())
            for op, function in zip(OPS, functions, strict=True)
        )
    )


MEANINGS = _table(op.meaning for op in OPS)
ADDRESSES = _table(op.address for op in OPS)
NEW_BASES = _table(op.new_base for op in OPS)
WIDTHS = _table(op.find_width for op in OPS)
OBJECTIONS = _table(op.objection for op in OPS)


@inline
def evaluate(hart: Hart, insn: Insn, a: u64, b: u64, c: u64, rm: u32 = 0) -> u64:
    return MEANINGS[insn.op](hart, insn, a, b, c, rm)


@inline
def address_of(hart: Hart, insn: Insn) -> u32:
    return u32(ADDRESSES[insn.op](hart, insn, hart.x[insn.rs1], hart.x[insn.rs2], 0, 0))


@inline
def new_base_of(hart: Hart, insn: Insn) -> u32:
    return u32(NEW_BASES[insn.op](hart, insn, hart.x[insn.rs1], hart.x[insn.rs2], 0, 0))


@inline
def width_of(hart: Hart, insn: Insn) -> u8:
    a, b = hart.x[insn.rs1], hart.x[insn.rs2]
    return insn.width if insn.width else u8(WIDTHS[insn.op](hart, insn, a, b, 0, 0))


@inline
def objection_to(hart: Hart, insn: Insn) -> u32:
    return u32(OBJECTIONS[insn.op](hart, insn, hart.x[insn.rs1], hart.x[insn.rs2], 0, 0))
