"""Machines whose harts finish one by one. The run ends with the last of them."""

from rvemu.engine.state import Hart, Stop
from rvemu.engine.traps import sleep
from rvemu.engine.waits import Wait


def halt(hart: Hart) -> None:
    system = hart.system
    sleep(hart, Wait.FINISHED)
    system.halted += 1
    system.changes += 1
    if system.halted == len(system.harts) and system.stop == Stop.NONE:
        system.stop = Stop.EXIT
