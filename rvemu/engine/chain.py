"""The fast loop: a handler for each instruction, which ends by calling the next one's.

A handler does only the usual case, and so needs no stack. For anything else it leaves the
instruction to `step`. Each is given the instructions left to run, as of its block's start, and
the chain gives back those left at its end.
"""

from collections.abc import Callable

from rvemu.engine.code import guess_block
from rvemu.engine.insn import Insn, Kind, Unit
from rvemu.engine.memory import MARKED_BYTES
from rvemu.engine.operands import result, sources, suppliers
from rvemu.engine.state import Hart
from rvemu.engine.subset import following, i64, inline, outline, peek, poke, u32, u64, unlikely
from rvemu.isa.define import Op
from rvemu.isa.fields import DYNAMIC
from rvemu.isa.table import OPS
from rvemu_asm.encoding import Operand

Handler = Callable[[Hart, Insn, i64], i64]


@outline
def leave_to_step(hart: Hart, insn: Insn, left: i64) -> i64:
    hart.pc, hart.must_step = insn.pc, True
    return i64(left - insn.position)


@inline
def _next(hart: Hart, insn: Insn, left: i64) -> i64:
    after = following(insn)
    return after.run(hart, after, left)


@inline
def _enter(hart: Hart, block: Insn, left: i64) -> i64:
    if unlikely(left <= 0):
        hart.pc = block.pc
        return left
    return block.run(hart, block, left)


@outline
def _link(hart: Hart, insn: Insn, left: i64, target: u32) -> i64:
    """Link a jump to its block and run it again. A new or misaligned target is left to `step`."""
    block = guess_block(hart.code, target)
    if block.pc != target or block.position != 0:
        return leave_to_step(hart, insn, left)
    insn.target = block
    return insn.run(hart, insn, left)


def run_on(hart: Hart, insn: Insn, left: i64) -> i64:
    """The handler that closes a block. Its `imm` is the next address."""
    block = guess_block(hart.code, insn.imm)
    if block.pc != insn.imm or block.position != 0:
        hart.pc = insn.imm
        return i64(left - insn.position)
    return _enter(hart, block, i64(left - insn.position))


@inline
def _read(hart: Hart, kind: Operand | None, x: u32, f: u32) -> u64:
    if kind is None:
        return 0
    return hart.f[f & 255] if kind is Operand.FLOAT_REGISTER else hart.x[x & 255]


def _handler(op: Op) -> Handler:
    if "hart" in op.parameters or op.kind > Kind.STORE or op.unit is Unit.SEQUENCER:
        return leave_to_step
    kind, width, meaning, find_address = op.kind, op.width, op.meaning, op.address
    arguments = suppliers(op, meaning)
    address_arguments = suppliers(op, find_address) if find_address else ()
    new_base = op.new_base
    base_arguments = suppliers(op, new_base) if new_base else ()
    reads = {number: field.kind for number, field in sources(op).items()}
    kinds = tuple(reads.get(number) for number in range(3))
    writes = written.kind if (written := result(op)) else None
    uses_fpu, always_nearest = op.unit >= Unit.FP_MEMORY, op.unit is Unit.FP_FMA
    has_result = meaning.__annotations__["return"] is not None

    def handle(hart: Hart, insn: Insn, left: i64) -> i64:
        if uses_fpu and unlikely(insn.concerns & hart.hazards != 0):
            return leave_to_step(hart, insn, left)
        rm = 0 if always_nearest or insn.rm == DYNAMIC else insn.rm
        a = _read(hart, kinds[0], insn.rs1, insn.fs1)
        b = _read(hart, kinds[1], insn.rs2, insn.fs2)
        c: u64 = _read(hart, kinds[2], insn.rs3, insn.fs3)
        if find_address is not None:
            address = find_address(*[pick(hart, insn, a, b, c, rm) for pick in address_arguments])
            offset = u32(address - hart.window.base)
            if unlikely(address & width - 1 != 0 or offset + width > len(hart.window.data)):
                return leave_to_step(hart, insn, left)
            if kind is Kind.LOAD:
                c = peek(hart.window.data, offset, width)
            elif unlikely(hart.window.marks[offset // MARKED_BYTES] != 0):
                return leave_to_step(hart, insn, left)
        if new_base is not None:
            if unlikely(insn.rs1 == 0):
                return leave_to_step(hart, insn, left)
            hart.x[insn.rs1] = new_base(*[pick(hart, insn, a, b, c, rm) for pick in base_arguments])
        if not has_result:
            return _next(hart, insn, left)
        value = meaning(*[pick(hart, insn, a, b, c, rm) for pick in arguments])
        if kind is Kind.BRANCH and not value:
            return _next(hart, insn, left)
        if kind is Kind.BRANCH or kind is Kind.JUMP:
            target = u32(insn.pc + insn.imm) if kind is Kind.BRANCH else value
            block = insn.target
            if unlikely(block.pc != target):
                return _link(hart, insn, left, target)
            if kind is Kind.JUMP:
                hart.x[insn.rd] = insn.pc + insn.length
            return _enter(hart, block, i64(left - insn.position - 1))
        if kind is Kind.STORE:
            poke(hart.window.data, offset, width, value)
        elif writes is Operand.FLOAT_REGISTER:
            hart.f[insn.fd] = value
        else:
            hart.x[insn.rd] = value
        return _next(hart, insn, left)

    handle.__name__ = f"chain_{meaning.__name__}"
    return handle


HANDLERS = tuple(map(_handler, OPS))
