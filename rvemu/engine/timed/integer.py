"""The integer core's cycle: one stage, one instruction, one write port."""

from typing import Final

from rvemu.engine.events import Agent, What, observe
from rvemu.engine.execute import compute, is_reachable, post_increment, refuse, write_late
from rvemu.engine.fetch import retire
from rvemu.engine.insn import SPARE, Insn, Kind, Unit
from rvemu.engine.meanings import address_of
from rvemu.engine.queue import front, pop
from rvemu.engine.snitch.subsystem import Subsystem, is_offloaded, must_follow_fp_access, offload
from rvemu.engine.state import Hart
from rvemu.engine.subset import inline, u32, unlikely
from rvemu.engine.timed import lsu
from rvemu.engine.timed.records import TimedCore
from rvemu.engine.waits import Wait

MOST_ANSWERED: Final = 2  # accesses whose answers wait for the write port


@inline
def execute(
    hart: Hart, core: TimedCore, subsystem: Subsystem, insn: Insn, can_offload: bool
) -> bool:
    """Run an instruction, or set `hart.wait`. Say whether it took the write port."""
    if insn.needs & hart.busy:
        if insn.needs & core.loading:
            hart.wait = Wait.BANK_CONFLICT if core.units.retries else Wait.LOAD_RESULT
        else:
            hart.wait = Wait.OFFLOAD_RESULT
    elif is_offloaded(insn):
        if not can_offload:
            hart.wait = Wait.OFFLOAD_QUEUE
        elif offload(hart, subsystem, insn):
            core.sections.current.offloads += int(insn.unit >= Unit.SEQUENCER)
    elif insn.unit == Unit.MEMORY:
        _access(hart, core, subsystem, insn)
    elif unlikely(insn.unit == Unit.FENCE and core.units.integer.queue.count != 0):
        hart.wait = Wait.FENCE
    else:
        observe(hart, Agent.CORE, What.ISSUE, insn.pc, insn.word)
        if unlikely(insn.kind >= Kind.ILLEGAL):
            refuse(hart, insn)
            return False
        return compute(hart, insn) and insn.rd != SPARE
    return False


@inline
def _access(hart: Hart, core: TimedCore, subsystem: Subsystem, insn: Insn) -> None:
    units, loads = core.units, insn.kind != Kind.STORE
    if not lsu.has_room(units, units.integer) or (loads and units.loads >= units.most_loads):
        hart.wait = Wait.BANK_CONFLICT if units.retries else Wait.MEMORY_QUEUE
        return
    address = address_of(hart, insn)
    if must_follow_fp_access(subsystem, insn, address):
        hart.wait = Wait.MEMORY_ORDER
        return
    observe(hart, Agent.CORE, What.ISSUE, insn.pc, insn.word)
    if is_reachable(hart, insn, address):
        lsu.start(hart, units.integer, insn, address, hart.x[insn.rs2])
        post_increment(hart, insn)
        units.loads += int(loads)
        core.is_quiet = False
        core.loading |= 1 << (insn.rd & 63)
        hart.busy |= core.loading
        core.sections.current.loads += int(loads)
        core.sections.current.stores += int(not loads)
        retire(hart, insn, u32(insn.pc + insn.length))


@inline
def finish_access(hart: Hart, core: TimedCore, port_is_taken: bool) -> bool:
    """Let the oldest answered access go. Say whether the write port is taken now."""
    accesses = core.units.integer
    access = accesses.entries[front(accesses.queue)]
    loads = access.insn.kind != Kind.STORE
    if loads:
        if port_is_taken:
            return True
        core.units.loads -= 1
        core.loading &= ~(1 << (access.insn.rd & 63))
        write_late(hart, access.insn.pc, access.insn.rd, access.value)
    pop(accesses.queue)
    accesses.answered -= 1
    return port_is_taken or loads
