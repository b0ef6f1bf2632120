"""Semaphores: any aligned word of a core's SRAM."""

from rvemu.engine.events import Agent, What, observe
from rvemu.engine.faults import fault
from rvemu.engine.memory import WATCHED, holds, mark, store_within
from rvemu.engine.problems import problem
from rvemu.engine.state import Hart
from rvemu.engine.subset import peek, u32
from rvemu.engine.waits import Wait

BAD_SEMAPHORE = problem("a semaphore must be an aligned word of the core's SRAM, not {0:address}")


def _is_semaphore(hart: Hart, address: u32) -> bool:
    memory = hart.cluster.scratchpad
    if address % 4 or not holds(memory, u32(address - memory.base), 4):
        fault(hart, hart.pc, BAD_SEMAPHORE, address)
    return not hart.trapped


def value_at(hart: Hart, address: u32) -> u32:
    memory = hart.cluster.scratchpad
    return u32(peek(memory.data, u32(address - memory.base), 4))


def is_satisfied(hart: Hart) -> bool:
    """Of the semaphore that the hart last waited for."""
    own = hart.on_card
    value = value_at(hart, own.awaited)
    return value == own.amount or (value > own.amount and not own.exactly)


def wait_for(hart: Hart, address: u32, value: u32, exactly: bool) -> None:
    own, memory = hart.on_card, hart.cluster.scratchpad
    if not _is_semaphore(hart, address):
        return
    own.awaited, own.amount, own.exactly = address, value, exactly
    if is_satisfied(hart):
        observe(hart, Agent.CORE, What.SEMAPHORE_WAIT, hart.pc, address, value_at(hart, address))
    else:
        hart.wait = Wait.SEMAPHORE
        mark(memory, u32(address - memory.base), WATCHED)  # a store to it leaves the fast loop


def increase(hart: Hart, address: u32, amount: u32) -> u32:
    """Add to a word of this hart's core, and give its new value."""
    memory, new = hart.cluster.scratchpad, u32(value_at(hart, address) + amount)
    store_within(hart, memory, u32(address - memory.base), 4, new)
    hart.system.changes += int(amount != 0)
    return new


def add(hart: Hart, address: u32, amount: u32) -> None:
    if _is_semaphore(hart, address):
        new = increase(hart, address, amount)
        observe(hart, Agent.CORE, What.SEMAPHORE_ADD, hart.pc, address, amount, new)
