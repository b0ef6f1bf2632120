"""A card's circular buffers, semaphores and NoC, and the tile FPU."""

from rvemu.engine.card.records import BUFFERS, READS, WRITES, NocRequest, Target
from rvemu.engine.card.windows import alignment, as_the_card_has_it, piece
from rvemu.engine.checks import order
from rvemu.engine.checks.accesses import await_signal, signal
from rvemu.engine.checks.copies import copy
from rvemu.engine.checks.ranges import read_range, write_range
from rvemu.engine.checks.records import now
from rvemu.engine.checks.sightings import report
from rvemu.engine.events import Agent
from rvemu.engine.problems import problem
from rvemu.engine.state import Hart, Region
from rvemu.engine.subset import inline, u8, u32, u64
from rvemu.engine.tile.fpu import ROW_BYTES, SIDE, TILE_BYTES, BankState
from rvemu.engine.waits import Wait

UNRESERVED_PUSH = problem(
    "this pushes a page of buffer {0} that it has not reserved\n"
    "it was free only by luck; use cb.reserve first"
)
UNAWAITED_POP = problem(
    "this pops a page of buffer {0} that it has not waited for\nuse cb.wait first"
)

# Each page has a key of its own, so that a wait for one does not cover the next by luck.


@inline
def _page_key(hart: Hart, kind: u8, buffer: u64, total: u64) -> u64:
    page = total % hart.on_card.core.buffers[buffer].pages
    return order.key_of(kind, hart.cluster.index, u32(buffer << 16 | page))


def pass_pages(hart: Hart, kind: u8, buffer: u64, pages: u64, before: u64) -> None:
    """A push, which ends waits of the kind BUFFER_PAGES, or a pop, for BUFFER_ROOM."""
    pushes, ring = kind == Wait.BUFFER_PAGES, hart.on_card.core.buffers[buffer]
    is_first_lap = pushes and before + pages <= ring.pages
    if hart.check.pages_taken[_side(buffer, pushes)] < before + pages and not is_first_lap:
        report(hart, hart.pc, UNRESERVED_PUSH if pushes else UNAWAITED_POP, buffer)
    for page in range(pages):
        order.release(hart, _page_key(hart, kind, buffer, u64(before + page)))


def take_pages(hart: Hart, kind: u8, buffer: u64, pages: u64, before: u64) -> None:
    order.acquire(hart, _page_key(hart, kind, buffer, u64(before + pages - 1)))
    taken, side = hart.check.pages_taken, _side(buffer, kind == Wait.BUFFER_ROOM)
    taken[side] = max(taken[side], before + pages)
    if before == 0:
        order.acquire(hart, _setup_key(hart, buffer))


def set_up(hart: Hart, buffer: u64) -> None:
    order.release(hart, _setup_key(hart, buffer))
    for other in hart.cluster.harts:
        taken = other.check.pages_taken
        taken[_side(buffer, True)] = taken[_side(buffer, False)] = 0


@inline
def _side(buffer: u64, produces: bool) -> u8:
    return buffer % BUFFERS * 2 + produces


@inline
def _setup_key(hart: Hart, buffer: u64) -> u64:
    return order.key_of(Wait.BUFFER_SETUP, hart.cluster.index, u32(buffer))


def use_semaphore(hart: Hart, pc: u32, address: u64, adds: bool) -> None:
    memory = hart.cluster.scratchpad
    if adds:
        signal(hart, Agent.CORE, pc, memory, u64(address - memory.base))
    else:
        await_signal(hart, memory, u64(address - memory.base))


def start_request(hart: Hart, unit: u8) -> None:
    request = hart.on_card.in_flight[READS if unit == Agent.NOC_READ else WRITES].spare
    card, window = hart.on_card.core.card, request.window
    stamp = order.hand_over(hart, unit, request.pc)
    granularity = alignment(card, window)
    if window.target == Target.CORES:
        wanted = u64(window.base + request.offset)
        for y in range(window.top, window.bottom + 1):
            for x in range(window.left, window.right + 1):
                memory = card.cores[y * card.columns + x].scratchpad
                if request.increments:
                    signal(hart, unit, request.pc, memory, u64(wanted - memory.base))
                else:
                    far = u64(as_the_card_has_it(wanted, request.local, granularity) - memory.base)
                    _move(hart, unit, stamp, request, 0, memory, far, request.size)
        return
    done: u32 = 0
    while done < request.size:
        bank, start, size = piece(card, request, done)
        address = as_the_card_has_it(start, request.local + done, granularity)
        place = u64(card.dram + bank * card.bank_bytes + address)
        _move(hart, unit, stamp, request, done, hart.system.main, place, size)
        done = u32(done + size)


def _move(
    hart: Hart,
    unit: u8,
    stamp: u64,
    request: NocRequest,
    done: u32,
    remote: Region,
    far: u64,
    size: u32,
) -> None:
    own = hart.cluster.scratchpad
    near = u64(request.local + done - own.base)
    if unit == Agent.NOC_READ:
        copy(hart, stamp, request.pc, remote, far, own, near, size)
    else:
        copy(hart, stamp, request.pc, own, near, remote, far, size)


def access_tile(hart: Hart, pc: u32, address: u64, pitch: u64, writes: bool) -> None:
    shadow, stamp = hart.check.near, now(hart.check, Agent.CORE)
    size = TILE_BYTES if pitch == ROW_BYTES else ROW_BYTES
    for row in range(1 if pitch == ROW_BYTES else SIDE):
        offset = u32(address - shadow.base + row * u32(pitch))
        if writes:
            write_range(hart, shadow, offset, size, stamp, pc)
        else:
            read_range(hart, shadow, offset, size, stamp, pc)


def pass_bank(hart: Hart, bank: u64, state: u64) -> None:
    """One hart of a card's core may compute, and another pack. A Snitch core has its own FPU."""
    kind = Wait.TILE_BANK if state in (BankState.FREE, BankState.MATH) else Wait.TILE_RESULTS
    key = order.key_of(kind, hart.cluster.index, u32(bank))
    if hart.decoupled:
        return
    if state in (BankState.FREE, BankState.FULL):
        order.release(hart, key)
    else:
        order.acquire(hart, key)
