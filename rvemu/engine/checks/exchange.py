"""Bulk-synchronous tiles. A sync orders everything, and puts land within it."""

from rvemu.engine.checks import order
from rvemu.engine.checks.copies import copy
from rvemu.engine.checks.records import stamp_of
from rvemu.engine.events import Agent
from rvemu.engine.state import System
from rvemu.engine.subset import u32


def exchange_puts(system: System) -> None:
    """An exchange reads all its sources before it writes, so its puts cannot race."""
    order.settle(system)
    checker, exchange = system.harts[0].check.checker, system.exchange
    for put in exchange.puts[0 : exchange.count]:
        hart, target = system.harts[put.hart], system.clusters[put.tile].scratchpad
        stamp = stamp_of(checker.settled, u32(hart.check.actor + Agent.DMA))
        for run in range(put.runs):
            start = u32(put.source + run * put.source_stride)
            to = u32(put.destination + run * put.destination_stride)
            copy(hart, stamp, put.pc, hart.cluster.scratchpad, start, target, to, put.size)
