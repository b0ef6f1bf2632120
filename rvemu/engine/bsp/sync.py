"""The global sync that ends a superstep."""

from rvemu.engine.bsp.costs import charge_sync, set_time
from rvemu.engine.bsp.exchange import deliver
from rvemu.engine.events import Agent, What, observe
from rvemu.engine.faults import fault
from rvemu.engine.problems import problem
from rvemu.engine.state import Hart, Stop, System
from rvemu.engine.subset import outline, u64
from rvemu.engine.traps import sleep
from rvemu.engine.waits import Wait

PUTS_ARE_LEFT = problem(
    "every worker has halted, and this put was never delivered ({0} in all)\n"
    "a put lands at the next bsp.sync"
)


def arrive(hart: Hart) -> None:
    observe(hart, Agent.CORE, What.SYNC_ARRIVAL, hart.pc, hart.system.supersteps.count)
    sleep(hart, Wait.SYNC)
    hart.system.exchange.arrived += 1


@outline
def worker_stopped(system: System) -> None:
    """One has reached the sync or halted, and may have been the last that was running."""
    exchange = system.exchange
    if exchange.arrived + system.halted < len(system.harts):
        return
    if exchange.arrived:
        _end_superstep(system)
    elif exchange.count:
        system.stop = Stop.NONE
        put = exchange.puts[0]
        fault(system.harts[put.hart], put.pc, PUTS_ARE_LEFT, exchange.count)


def _end_superstep(system: System) -> None:
    exchange, steps, timed = system.exchange, system.supersteps, system.harts[0].timed
    if timed:
        charge_sync(system, exchange)
    first = system.harts[0]
    length = u64(steps.start - first.cluster.now)
    observe(first, Agent.DMA, What.EXCHANGE, first.wait_pc, steps.count, exchange.count, length)
    deliver(system, exchange)
    if timed:
        set_time(system, steps.start)
    for hart in system.harts:
        if hart.sleep == Wait.SYNC:
            hart.sleep = Wait.NOTHING
            observe(hart, Agent.CORE, What.SYNC_RELEASE, hart.wait_pc, steps.count)
    exchange.arrived = 0
    steps.count += 1
    system.changes += 1
    system.bulk_work += len(system.harts)
