"""Loops that come round with nothing changed: what they look at, and who should change it."""

from collections.abc import Sequence

from rvemu.analysis.code import CodeView, Instruction
from rvemu.analysis.hangs import exchange, snitch
from rvemu.analysis.hangs.scene import Blame, Explainer, Scene, Standing
from rvemu.analysis.reports import Note
from rvemu.engine.insn import Kind
from rvemu.engine.spin import LONGEST_POLLING_LOOP, fpu_work
from rvemu.engine.state import Hart
from rvemu.engine.subset import u32
from rvemu.engine.waits import Wait

_READS = (Kind.LOAD, Kind.ATOMIC, Kind.RESERVE)
_WRITES = (Kind.STORE, Kind.ATOMIC, Kind.CONDITIONAL)
_MOST_WRITERS = 3


def _explain(scene: Scene, hart: Hart) -> Standing:
    spin = hart.spin
    if fpu_work(hart) == spin.fpu_work and (stuck := snitch.stuck_fpu(scene, hart)):
        return stuck
    code = scene.code(hart)
    loop = scene.once((Wait.POLLING, hart.pc), lambda: loop_round(code, hart.pc))
    if not loop or not loop[0].pc <= spin.lowest_pc <= spin.highest_pc <= loop[-1].pc:
        cause = "each round leaves the registers and the memory just as it found them"
        notes = [Note(spin.lowest_pc, "the loop's first line")]
        hints = ["if it should wait for something on each round, that wait is missing or in vain"]
        return Standing(spin.highest_pc, "a loop to end", cause, (), notes, hints, Blame.UNKNOWN)
    for instruction in loop:
        if standing := snitch.polled_unit(scene, hart, instruction, loop):
            return standing
    branches = [instruction for instruction in loop if instruction.op.kind is Kind.BRANCH]
    reads = [instruction for instruction in loop if instruction.op.kind in _READS]
    if not branches:
        return Standing(loop[-1].pc, "parked in the endless loop", blame=Blame.IDLE)
    if reads:
        return _polled_memory(scene, hart, _tested(reads, branches), loop)
    hint = "the loop changes no register that its branch tests, and reads no memory"
    cause = "it comes round with nothing changed"
    return Standing(branches[-1].pc, "a loop to end", cause, hints=[hint], blame=Blame.OWN_FAULT)


def loop_round(code: CodeView, pc: int) -> list[Instruction]:
    """The innermost loop round `pc` that tests anything, or else the innermost."""
    loops = []
    for last in code.onwards(pc, LONGEST_POLLING_LOOP):
        if last.target is not None and pc - 4 * LONGEST_POLLING_LOOP <= last.target <= pc:
            body = code.onwards(last.target, LONGEST_POLLING_LOOP)
            loops.append([instruction for instruction in body if instruction.pc <= last.pc])
            if any(looks_outside(instruction) for instruction in loops[-1]):
                return loops[-1]
        if last.op.kind is Kind.JUMP and not last.fields.get("rd"):
            break
    return loops[0] if loops else []


def looks_outside(instruction: Instruction) -> bool:
    return instruction.op.kind in _READS or instruction.mnemonic.startswith(("dmstat", "scfgr"))


def _tested(reads: Sequence[Instruction], branches: Sequence[Instruction]) -> Instruction:
    operands = {branch.fields[name] for branch in branches for name in ("rs1", "rs2")} - {0}
    return next((r for r in reversed(reads) if r.fields.get("rd") in operands), reads[-1])


def _polled_memory(
    scene: Scene, hart: Hart, read: Instruction, loop: Sequence[Instruction]
) -> Standing:
    code, register = scene.code(hart), read.fields.get("rs1", 0)
    is_steady = all(instruction.fields.get("rd") != register for instruction in loop)
    base = hart.x[register] if is_steady else code.constant(read.pc, register)
    address = u32((base or 0) + read.offset)
    value = None if base is None else code.word_at(address, read.op.width)
    if value is None:
        return Standing(read.pc, "memory to change", "no hart that could change it is running")
    name = scene.places.cell(address)
    notes, hints = exchange.explain_polled_word(scene, hart, address)
    if goal := _goal(hart, read, loop):
        notes += [Note(pc, "the value awaited") for pc in [code.source_of(*goal[1:])] if pc]
    writers = scene.once((Wait.POLLING, "writers"), lambda: _writers(code)).get(address, [])
    writers = [pc for pc in writers if pc != read.pc]
    notes += [Note(pc, f"a write to {name}") for pc in writers[:_MOST_WRITERS]]
    if read.mnemonic == "amoswap.w" or read.op.kind is Kind.RESERVE:
        hints.append("if this takes a lock, the hart that has it never gave it back")
    others = "no hart that could change it is running" if scene.engine.harts[1:] else "it stays so"
    awaited = f"{name} to {goal[0] if goal else 'change'}"
    return Standing(
        read.pc, awaited, f"it holds {value}, and {others}", (), notes, hints, Blame.UNKNOWN
    )


def _goal(
    hart: Hart, read: Instruction, loop: Sequence[Instruction]
) -> tuple[str, int, str] | None:
    """If the loop closes on a comparison with what it read: in words, and the other operand."""
    branch, polled = loop[-1], read.fields.get("rd")
    if branch.op.kind is not Kind.BRANCH or sum(i.fields.get("rd") == polled for i in loop) != 1:
        return None
    if branch.fields["rs1"] == polled:
        operand, verbs = "rs2", {"bne": "become", "blt": "reach", "bltu": "reach"}
    elif branch.fields["rs2"] == polled:
        operand, verbs = "rs1", {"bne": "become", "bge": "exceed", "bgeu": "exceed"}
    else:
        return None
    verb = verbs.get(branch.mnemonic)
    return (f"{verb} {hart.x[branch.fields[operand]]}", branch.pc, operand) if verb else None


def _writers(code: CodeView) -> dict[int, list[int]]:
    """The stores whose addresses can be read off the program, by address."""
    found: dict[int, list[int]] = {}
    for store in code.everything():
        if store.op.kind in _WRITES and "rs1" in store.fields:
            base = code.constant(store.pc, store.fields["rs1"])
            if base is not None:
                found.setdefault(u32(base + store.offset), []).append(store.pc)
    return found


EXPLAINERS: dict[Wait, Explainer] = {Wait.POLLING: _explain}
