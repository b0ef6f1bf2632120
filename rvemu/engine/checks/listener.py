"""The events that the checker hears, as they happen, and what each means to it."""

from rvemu.engine.checks import batches, card, dma, exchange, fpu, instructions, order, streams
from rvemu.engine.checks.accesses import interrupt_key
from rvemu.engine.checks.copies import copy_locally
from rvemu.engine.checks.host import mark_given
from rvemu.engine.checks.ranges import access
from rvemu.engine.checks.records import now
from rvemu.engine.checks.verdicts import is_stream
from rvemu.engine.events import Agent, What
from rvemu.engine.insn import Unit
from rvemu.engine.snitch.subsystem import head, is_offloaded
from rvemu.engine.state import Hart
from rvemu.engine.subset import inline, u8, u32, u64
from rvemu.engine.waits import Wait

HEARD = frozenset(
    {
        What.ISSUE,
        What.OFFLOAD,
        What.LOAD,
        What.STORE,
        What.ATOMIC,
        What.TRAP,
        What.HOST_WRITE,
        What.BARRIER_ARRIVAL,
        What.BARRIER_RELEASE,
        What.STREAM_CONFIG,
        What.STREAM_LAUNCH,
        What.BATCH_END,
        What.STREAM_STATUS,
        What.TRANSFER_START,
        What.TRANSFER_STATUS,
        What.EXCHANGE,
        What.LOCAL_COPY,
        What.TILE_READ,
        What.TILE_WRITE,
        What.TILE_BANK,
        What.BUFFER_SETUP,
        What.BUFFER_RESERVE,
        What.BUFFER_PUSH,
        What.BUFFER_WAIT,
        What.BUFFER_POP,
        What.SEMAPHORE_WAIT,
        What.SEMAPHORE_ADD,
        What.NOC_BARRIER,
    }
)


def hear(hart: Hart, agent: u8, what: u8, pc: u32, a: u64, b: u64, c: u64) -> None:
    match what:
        case What.ISSUE:
            _issue(hart, agent, pc)
        case What.OFFLOAD:
            instructions.before_offload(hart, hart.cursor)
        case What.LOAD | What.STORE:
            _access(hart, agent, pc, a, u8(c), what == What.STORE)
        case What.ATOMIC:
            instructions.after_atomic(hart, pc, a, u32(b) != u32(c))
        case What.TRAP:
            if a >> 31:
                order.acquire(hart, interrupt_key())
        case What.HOST_WRITE:
            mark_given(hart.check.checker, u32(a), b, c)
        case What.BARRIER_ARRIVAL:
            order.release(hart, order.key_of(Wait.BARRIER, hart.cluster.index, 0))
        case What.BARRIER_RELEASE:
            order.acquire(hart, order.key_of(Wait.BARRIER, hart.cluster.index, 0))
        case What.STREAM_CONFIG:
            streams.after_configuration(hart, pc, a, b)
        case What.BATCH_END:
            batches.before_closing(hart, u32(a))
        case What.STREAM_LAUNCH:
            streams.start_job(hart, u32(agent - Agent.STREAM_0))
        case What.STREAM_STATUS:
            streams.read_status(hart, u32(a), b)
        case What.TRANSFER_START:
            if agent == Agent.DMA:
                dma.start_transfer(hart, pc, a)
            else:
                card.start_request(hart, agent)
        case What.TRANSFER_STATUS:
            dma.read_status(hart, a, b, c)
        case What.EXCHANGE:
            exchange.exchange_puts(hart.system)
        case What.LOCAL_COPY:
            copy_locally(hart, pc, a, b, c)
        case What.TILE_READ | What.TILE_WRITE:
            card.access_tile(hart, pc, a, b, what == What.TILE_WRITE)
        case What.TILE_BANK:
            card.pass_bank(hart, a, b)
        case What.BUFFER_SETUP:
            card.set_up(hart, a)
        case What.BUFFER_PUSH:
            card.pass_pages(hart, Wait.BUFFER_PAGES, a, b, c)
        case What.BUFFER_WAIT:
            card.take_pages(hart, Wait.BUFFER_PAGES, a, b, c)
        case What.BUFFER_POP:
            card.pass_pages(hart, Wait.BUFFER_ROOM, a, b, c)
        case What.BUFFER_RESERVE:
            card.take_pages(hart, Wait.BUFFER_ROOM, a, b, c)
        case What.SEMAPHORE_WAIT | What.SEMAPHORE_ADD:
            card.use_semaphore(hart, pc, a, what == What.SEMAPHORE_ADD)
        case What.NOC_BARRIER:
            order.await_unit(hart, Agent.NOC_WRITE if a else Agent.NOC_READ)


@inline
def _issue(hart: Hart, agent: u8, pc: u32) -> None:
    insn = hart.cursor
    if not hart.decoupled or (agent == Agent.CORE and insn.pc == pc and not is_offloaded(insn)):
        instructions.before_instruction(hart, insn)
    elif agent == Agent.FPU:
        fpu.before_issue(hart)
    elif head(hart.subsystem).insn.unit == Unit.SEQUENCER:
        fpu.after_loop(hart, head(hart.subsystem))


@inline
def _access(hart: Hart, agent: u8, pc: u32, address: u64, size: u8, writes: bool) -> None:
    if hart.decoupled and is_stream(agent):
        number, offset = u32(agent - Agent.STREAM_0), u64(address - hart.cluster.scratchpad.base)
        if writes:
            streams.store_bytes(hart, number, pc, offset, size)
        else:
            streams.fetch_word(hart, number, pc, offset)
    elif not hart.decoupled:
        access(hart, now(hart.check, Agent.CORE), pc, address, size, writes)
    elif not writes and hart.timed and agent == Agent.CORE:
        instructions.after_load(hart, address)
