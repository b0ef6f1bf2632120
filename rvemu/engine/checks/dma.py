"""The DMA's transfers: what they touch, and when their hart has waited for them."""

from typing import Final

from rvemu.engine.checks import order
from rvemu.engine.checks.accesses import shadow_of
from rvemu.engine.checks.copies import copy
from rvemu.engine.checks.ranges import write_range
from rvemu.engine.checks.records import RECENT_TRANSFERS, tick_of
from rvemu.engine.checks.sightings import report
from rvemu.engine.events import Agent
from rvemu.engine.insn import SPARE, Insn, Kind
from rvemu.engine.meanings import evaluate
from rvemu.engine.memory import holds, locate
from rvemu.engine.problems import problem
from rvemu.engine.queue import SLOTS, slot
from rvemu.engine.snitch.dma import ADDRESS_MASK, COMPLETED_ID, IS_BUSY
from rvemu.engine.snitch.subsystem import head
from rvemu.engine.state import Hart
from rvemu.engine.subset import u32, u64

MOST_BYTES: Final = 1 << 26  # of one transfer, so that the host can always interrupt
_ROW_WORK: Final = 8  # a row costs as much as so many more bytes

UNWRITTEN_SOURCE = problem(
    "this transfer copies from {0:address}, and nothing has written any of its {1} bytes\n"
    "is the wait for whoever fills it missing, or are source and destination the wrong way round?"
)
TOO_LARGE = problem(
    f"this transfer is too large to check: it moves over {MOST_BYTES >> 20} MiB\n"
    "if that is meant, split it"
)


def start_transfer(hart: Hart, pc: u32, serial: u64) -> None:
    dma, stamp = hart.dma, order.hand_over(hart, Agent.DMA, pc)
    job = dma.jobs[slot(dma.queue, u32(dma.queue.count - 1))]
    hart.check.transfers[serial % RECENT_TRANSFERS] = tick_of(stamp)
    hart.check.awaited_at = 0
    size, is_written = job.size, job.size == 0 or job.rows == 0
    if is_written:  # it moves nothing, and need not be waited for
        hart.check.last_transfer[Agent.DMA].stamp = 0
    for row in range(job.rows if size else 0):
        source, start = locate(hart.cluster, job.source + row * job.source_stride & ADDRESS_MASK)
        target, to = locate(
            hart.cluster, job.destination + row * job.destination_stride & ADDRESS_MASK
        )
        if not holds(target, to, size):
            return
        if (row + 1) * (size + _ROW_WORK) > MOST_BYTES:
            report(hart, pc, TOO_LARGE)
            return
        if holds(source, start, size):
            is_written |= copy(hart, stamp, pc, source, start, target, to, size)
        else:  # from the memory of zeros
            write_range(hart, shadow_of(hart, target), to, size, stamp, pc)
            is_written = True
    if not is_written:
        report(hart, pc, UNWRITTEN_SOURCE, job.source, size * job.rows)


def read_status(hart: Hart, selector: u64, value: u64, ended: u64) -> None:
    watch = hart.check
    if selector == IS_BUSY and value == 0:
        order.await_unit(hart, Agent.DMA)
        watch.awaited_at = 0
    elif selector == COMPLETED_ID:
        rd = head(hart.subsystem).insn.rd if hart.decoupled else hart.cursor.rd
        if rd != SPARE:
            watch.status_register, hart.guarded = 1 << (rd & 31), False
            watch.status_id, watch.status_count = value, ended


def compare_status(hart: Hart, insn: Insn) -> None:
    """The first use of a completed id. A branch vouches only for the ids that it tells apart.

    So a wait for one transfer does not cover a later one that happens to have ended too.
    """
    watch = hart.check
    polled_is_first = watch.status_register >> (insn.rs1 & 31) & 1 != 0
    watch.status_register, watch.awaited_at = 0, insn.pc
    by_luck: u32 = 0
    if insn.kind == Kind.BRANCH:
        a, b = hart.x[insn.rs1], hart.x[insn.rs2]
        outcome = evaluate(hart, insn, a, b, 0)
        while by_luck < min(watch.status_count, SLOTS):
            lower = u32(watch.status_id - by_luck - 1)
            first, second = lower if polled_is_first else a, b if polled_is_first else lower
            if evaluate(hart, insn, first, second, 0) != outcome:
                break
            by_luck = u32(by_luck + 1)
    serial = u64(watch.status_count - by_luck)
    if serial and hart.dma.started_count - serial < RECENT_TRANSFERS:
        order.learn(hart, Agent.DMA, watch.transfers[serial % RECENT_TRANSFERS])
