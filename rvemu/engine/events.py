"""What happened, in order, for whoever is watching. Units report; observers read the log."""

from enum import IntEnum, unique

from rvemu.engine.faults import call_host
from rvemu.engine.state import Hart, Request
from rvemu.engine.subset import Span, cold, inline, outline, record, u8, u32, u64, unlikely


class Agent(IntEnum):
    """The part of a hart that acts. Each keeps its own order."""

    CORE = 0
    FPU = 1
    STREAM_0 = 2
    STREAM_1 = 3
    STREAM_2 = 4
    DMA = 5
    NOC_READ = 6  # unlike the others, these two keep no order among their own transfers
    NOC_WRITE = 7


@unique
class What(IntEnum):
    """An event's kind, and what its three numbers are.

    A trace shows a kind by its name and numbers, unless rvemu/analysis/notes.py has words for it.
    A kind is a bit of `Hart.wanted`, so the last is 63.
    """

    # These three go only to observers that name them.
    RETIRE = 63  # the next pc; the integer core is done with the instruction
    RAISE = 62  # the FP flags that an instruction raises, all those that have accrued
    SPEND = 61  # a Wait, its first cycle, its length: how the core or the FPU has spent a stretch
    # These two are never logged. To want one is to have the engine call the observer itself.
    COUNT = 60  # observers/profile.py
    BREAK = 52  # observers/breaks.py
    # These three are for the checker.
    HOST_WRITE = 51  # a Region's number, offset, bytes
    STREAM_CONFIG = 35  # address, value
    BATCH_END = 34  # stream; see snitch/batches.py

    ISSUE = 0  # word; iteration + 1 within a hardware loop, else 0; that loop's pc
    OFFLOAD = 1  # word
    WRITE_X = 2  # register, value
    WRITE_F = 3  # register, value
    WRITE_CSR = 4  # number, value
    LOAD = 5  # address, value, size
    STORE = 6  # address, value, size
    ATOMIC = 7  # address, old value, new value
    TRAP = 8  # cause, value
    BARRIER_ARRIVAL = 9
    BARRIER_RELEASE = 10
    STREAM_LAUNCH = 11  # status word, elements
    STREAM_POP = 12  # stream, value
    STREAM_PUSH = 13  # stream, value
    STREAM_STATUS = 14  # stream, status word as it was read, whether a further job waits
    TRANSFER_START = 15  # serial number, bytes per row, rows
    TRANSFER_ROW = 16  # source, destination, bytes
    TRANSFER_END = 17  # serial number
    TRANSFER_STATUS = 18  # selector, value as it was read, transfers that had ended
    # The tile FPU. A tile is 32 rows of 64 bytes, a pitch apart; the pitch wraps at 32 bits.
    TILE_READ = 36  # address, pitch, register
    TILE_WRITE = 37  # address, pitch, register
    TILE_RESULT = 38  # register, its first element, cycles
    TILE_BANK = 39  # bank, its new state
    # A card. NoC transfers are TRANSFER_*; card/records.py says how remote addresses are given.
    BUFFER_SETUP = 40  # buffer, pages, bytes in a page
    BUFFER_RESERVE = 41  # buffer, pages, the pages pushed before
    BUFFER_PUSH = 42  # the same
    BUFFER_WAIT = 43  # buffer, pages, the pages popped before
    BUFFER_POP = 44  # the same
    BUFFER_ALIAS = 45  # buffer, address
    SEMAPHORE_WAIT = 46  # address, value
    SEMAPHORE_ADD = 47  # address, amount, new value
    NOC_ADD = 48  # the same, as an increment lands in one core
    NOC_BARRIER = 49  # 0 for reads, 1 for writes
    # Bulk-synchronous tiles. An exchange is EXCHANGE, every PUT_READ, every PUT_WRITE, and then
    # every SYNC_RELEASE. The hart of a put's events is the one that queued it.
    SYNC_ARRIVAL = 53  # superstep
    SYNC_RELEASE = 54  # superstep
    EXCHANGE = 55  # superstep, puts, cycles
    PUT = 56  # tile, bytes per run, runs
    PUT_READ = 57  # address, bytes
    PUT_WRITE = 58  # address, bytes, tile
    LOCAL_COPY = 59  # source, destination, bytes


ORDINARY_KINDS = frozenset(What) - {What.RETIRE, What.RAISE, What.SPEND, What.COUNT, What.BREAK}
ORDINARY_KINDS -= {What.HOST_WRITE, What.STREAM_CONFIG, What.BATCH_END}


@record
class Event:
    what: What
    agent: u8  # an Agent
    user_mode: bool
    hart: u32
    pc: u32  # of the instruction responsible: for a stream or a transfer, its launch
    cycle: u64
    a: u64
    b: u64
    c: u64


@record
class EventLog:
    events: Span[Event]
    count: u32  # the host empties the log when it is full


@inline
def wants(hart: Hart, what: What) -> bool:
    return unlikely(hart.wanted >> (what & 63) & 1 != 0)


@inline
def observe(hart: Hart, agent: u8, what: What, pc: u32, a: u64 = 0, b: u64 = 0, c: u64 = 0) -> None:
    if wants(hart, what):
        _append(hart, agent, what, pc, a, b, c)


@outline
def _append(hart: Hart, agent: u8, what: What, pc: u32, a: u64, b: u64, c: u64) -> None:
    if hart.heard >> (what & 63) & 1:
        hart.system.listener(hart, agent, u8(what), pc, a, b, c)
    if hart.logged >> (what & 63) & 1:
        _log(hart, agent, what, pc, a, b, c)


@inline
def _log(hart: Hart, agent: u8, what: What, pc: u32, a: u64, b: u64, c: u64) -> None:
    log = hart.system.events
    if log.count == len(log.events):
        call_host(hart, Request.EVENTS)
        log.count = 0
    event = log.events[log.count]
    log.count += 1
    event.what, event.agent, event.hart, event.pc = what, agent, hart.id, pc
    event.cycle, event.a, event.b, event.c = hart.cluster.now, a, b, c
    event.user_mode = hart.csrs.user_mode


@cold
def retract_issue(hart: Hart) -> None:
    """The instruction in hand must be tried again. Unless it did something, it did not issue."""
    log = hart.system.events
    if log.count and log.events[u32(log.count - 1)].what == What.ISSUE:
        log.count -= 1
