"""The scratchpad's banks. Each grants one port a cycle, as `arbiter.py` describes."""

from typing import Annotated, Final

from rvemu.engine.subset import inline, record, u16, u32, u64, unlikely

PORTS_PER_CORE: Final = 3
BANKS_PER_BEAT: Final = 8
MOST_BANKS: Final = 1024


@record
class Bank:
    """There may be more ports than a word has bits, so the arbiter is worked out as they ask."""

    asked_at: u64  # the cycle, plus one
    held_at: u64  # the same, if its winner was then not served; else 0
    free_at: u64  # after an atomic or a DMA beat
    pointer: u16
    next_pointer: u16
    winner: u16


@record
class Banks:
    mask: u32
    asked_count: u32
    grants: u64
    requests: u64
    asked: Annotated[list[u16], MOST_BANKS]  # those that have a request in this cycle
    all: Annotated[list[Bank], MOST_BANKS]


@inline
def bank_of(banks: Banks, offset: u64) -> u32:
    return offset >> 3 & banks.mask & MOST_BANKS - 1


@inline
def ask(banks: Banks, port: u32, offset: u32, since: u64, now: u64) -> None:
    """A port asks for a word, as it has done in every cycle from `since`. Lower ports ask first."""
    number = bank_of(banks, offset)
    bank = banks.all[number]
    banks.requests += 1
    if unlikely(bank.held_at != 0) and since >= bank.held_at:
        return
    if bank.asked_at != u64(now + 1):
        bank.asked_at, bank.winner, bank.next_pointer = now + 1, port, port
        banks.asked[banks.asked_count % MOST_BANKS] = number
        banks.asked_count += 1
    else:
        pointer, chosen = bank.pointer, bank.next_pointer
        bank.winner = port if port ^ pointer < bank.winner ^ pointer else bank.winner
        bank.next_pointer = port if (chosen <= pointer) & (pointer < port) else chosen


@inline
def grants(banks: Banks, bank: Bank, now: u64) -> bool:
    """Whether the bank serves its winner in this cycle."""
    if unlikely(now < bank.free_at):
        bank.held_at = bank.held_at if bank.held_at else now + 1
        return False
    bank.pointer, bank.held_at = bank.next_pointer, 0
    banks.grants += 1
    return True


@inline
def start_atomic(bank: Bank, now: u64) -> None:
    bank.free_at = now + 3


def give_to_dma(banks: Banks, address: u64, now: u64) -> None:
    """A beat always wins, and takes a whole group of banks. An atomic's write waits for it."""
    first = bank_of(banks, address) & -BANKS_PER_BEAT
    for number in range(first, first + BANKS_PER_BEAT):
        bank = banks.all[number % MOST_BANKS]
        bank.free_at = now + 2 if bank.free_at == now + 1 else max(bank.free_at, now + 1)
