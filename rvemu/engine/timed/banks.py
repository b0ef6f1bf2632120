"""The scratchpad's banks. Each grants one port a cycle, as `arbiter.py` describes."""

from typing import Final

from rvemu.engine.subset import Span, inline, record, u32, u64, unlikely

PORTS_PER_CORE: Final = 3
BANKS_PER_BEAT: Final = 8
NO_PORT: Final = 0xFFFF
NO_GROUP: Final = 0xFFFF


@record
class Bank:
    """There may be more ports than a word has bits, so the arbiter is worked out as they ask."""

    asked_at: u64  # the cycle, plus one
    held_at: u64  # the same, if its winner was then not served; else 0
    free_at: u64  # after an atomic
    pointer: u32
    winner: u32
    lowest: u32
    lowest_above: u32  # the pointer


@record
class Banks:
    all: Span[Bank]
    mask: u32
    asked: Span[u32]  # the banks that have a request in this cycle
    asked_count: u32
    dma_group: u32  # the first of the banks that a DMA beat takes in this cycle
    grants: u64
    requests: u64


@inline
def bank_of(banks: Banks, offset: u64) -> u32:
    return offset >> 3 & banks.mask


@inline
def ask(banks: Banks, port: u32, offset: u32, since: u64, now: u64) -> None:
    """A port asks for a word, as it has done in every cycle from `since`."""
    number = bank_of(banks, offset)
    bank = banks.all[number]
    banks.requests += 1
    if unlikely(bank.held_at != 0) and since >= bank.held_at:
        return
    above = port if port > bank.pointer else NO_PORT
    if bank.asked_at != u64(now + 1):
        bank.asked_at = now + 1
        bank.winner, bank.lowest, bank.lowest_above = port, port, above
        banks.asked[banks.asked_count] = number
        banks.asked_count += 1
    else:
        bank.winner = port if port ^ bank.pointer < bank.winner ^ bank.pointer else bank.winner
        bank.lowest, bank.lowest_above = min(bank.lowest, port), min(bank.lowest_above, above)


@inline
def grants(banks: Banks, number: u32, bank: Bank, now: u64) -> bool:
    """Whether the bank serves its winner in this cycle."""
    if unlikely(number & -BANKS_PER_BEAT == banks.dma_group or now < bank.free_at):
        bank.held_at = bank.held_at if bank.held_at else now + 1
        return False
    bank.pointer = bank.lowest if bank.lowest_above == NO_PORT else bank.lowest_above
    bank.held_at = 0
    banks.grants += 1
    return True


@inline
def start_atomic(bank: Bank, now: u64) -> None:
    bank.free_at = now + 3


def give_to_dma(banks: Banks, address: u64, now: u64) -> None:
    """A beat always wins, and takes a whole group of banks. An atomic's write waits for it."""
    banks.dma_group = bank_of(banks, address) & -BANKS_PER_BEAT
    for bank in banks.all[banks.dma_group : min(banks.dma_group + BANKS_PER_BEAT, len(banks.all))]:
        bank.free_at += int(bank.free_at == now + 1)
