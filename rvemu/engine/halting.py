"""Machines whose harts finish one by one. The run ends with the last of them."""

from rvemu.engine.faults import fault
from rvemu.engine.problems import problem
from rvemu.engine.state import Hart, Stop
from rvemu.engine.traps import sleep
from rvemu.engine.waits import Wait

STILL_IN_FLIGHT = problem(
    "the hart halts with {0} of its transfers in flight\nwait for them with noc.rbar and noc.wbar"
)


def halt(hart: Hart) -> None:
    system = hart.system
    if hart.in_flight:
        fault(hart, hart.pc, STILL_IN_FLIGHT, hart.in_flight)
        return
    sleep(hart, Wait.FINISHED)
    system.halted += 1
    system.changes += 1
    if system.halted == len(system.harts) and system.stop == Stop.NONE:
        system.stop = Stop.EXIT
