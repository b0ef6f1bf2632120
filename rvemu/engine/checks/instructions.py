"""What is checked as the integer core comes to an instruction, outside the fast loop."""

from rvemu.engine.checks import order
from rvemu.engine.checks.accesses import (
    await_signal,
    interrupt_key,
    is_signal_at,
    shadow_of,
    signal,
)
from rvemu.engine.checks.dma import compare_status
from rvemu.engine.checks.fpu import complete_fence
from rvemu.engine.checks.ranges import access
from rvemu.engine.checks.records import CheckedHart, now
from rvemu.engine.checks.registers import INTEGERS, check_registers, results, sources
from rvemu.engine.events import Agent
from rvemu.engine.insn import SPARE, Insn, Kind, Unit
from rvemu.engine.meanings import address_of, evaluate
from rvemu.engine.memory import holds, locate, physical
from rvemu.engine.queue import slot
from rvemu.engine.state import Hart
from rvemu.engine.subset import cold, inline, peek, u32, u64, unlikely
from rvemu.isa.table import OPS

_EVERY_REGISTER = (1 << 64) - 1
_SLEEPS = tuple(row for row, op in enumerate(OPS) if op.encoding.mnemonic == "wfi")


@inline
def is_expecting(watch: CheckedHart) -> bool:
    """Whether it must see each instruction, to catch the one that completes a wait."""
    return watch.fence_register | watch.status_register | watch.abandoned != 0 or watch.slept


def before_instruction(hart: Hart, insn: Insn) -> None:
    """A decoupled core's accesses are taken here, in program order, not when memory serves them."""
    _begin(hart, insn, _EVERY_REGISTER)
    if insn.kind < Kind.LOAD:
        if unlikely(insn.op in _SLEEPS):
            hart.check.slept, hart.guarded = True, False
    elif insn.kind <= Kind.STORE:
        if hart.decoupled:
            address, writes = physical(hart, address_of(hart, insn)), insn.kind == Kind.STORE
            access(hart, now(hart.check, Agent.CORE), insn.pc, address, insn.width, writes)
    elif insn.kind <= Kind.CONDITIONAL:
        region, offset = locate(hart.cluster, physical(hart, address_of(hart, insn)))
        if holds(region, offset, 4) and offset % 4 == 0:
            changes = _changes(hart, insn, peek(region.data, offset, 4))
            hart.check.owes_release = not changes
            signal(hart, Agent.CORE, insn.pc, region, offset, changes)
            await_signal(hart, region, offset)


@inline
def _changes(hart: Hart, insn: Insn, old: u64) -> bool:
    """Nobody can tell that an atomic has left a word as it was, so one that polls is no release."""
    if insn.kind != Kind.ATOMIC:
        return insn.kind == Kind.CONDITIONAL
    return u32(evaluate(hart, insn, 0, hart.x[insn.rs2], old)) != old


def after_atomic(hart: Hart, pc: u32, address: u64, changed: bool) -> None:
    """When timed, memory serves it later, and there may have been releases since."""
    region, offset = locate(hart.cluster, address)
    if holds(region, offset, 4):
        signal(hart, Agent.CORE, pc, region, offset, changed and hart.check.owes_release)
        await_signal(hart, region, offset)


def before_offload(hart: Hart, insn: Insn) -> None:
    """Its entry in the queue takes along its place in the program."""
    watch, subsystem = hart.check, hart.subsystem
    _begin(hart, insn, INTEGERS)
    subsystem.entries[slot(subsystem.offloads, u32(subsystem.offloads.count - 1))].tick = watch.tick
    watch.tick += 1
    if insn.unit > Unit.FP_MEMORY and insn.rd != SPARE:
        watch.fence_register |= 1 << (insn.rd & 31)
        hart.guarded = False


@inline
def _begin(hart: Hart, insn: Insn, registers: u64) -> None:
    check_registers(hart, insn, registers)
    if unlikely(hart.guarded != hart.may_be_guarded or is_expecting(hart.check)):
        _complete_waits(hart, insn)


@cold
def _complete_waits(hart: Hart, insn: Insn) -> None:
    watch, named = hart.check, u32(sources(insn) | results(insn))
    if watch.slept:
        watch.slept = False
        order.acquire(hart, interrupt_key())
    if watch.fence_register & named:
        watch.fence_register &= ~named
        complete_fence(hart)
    if watch.status_register & named:
        compare_status(hart, insn)
    hart.guarded = hart.may_be_guarded and not is_expecting(watch)


def after_load(hart: Hart, address: u64) -> None:
    """When timed, a signal may be released between a load's issue and its being served."""
    region, offset = locate(hart.cluster, address)
    if holds(region, offset, 4) and is_signal_at(shadow_of(hart, region), offset):
        await_signal(hart, region, offset & ~3)
