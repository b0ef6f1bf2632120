"""The cluster's hardware barrier."""

from rvemu.engine.events import Agent, What, observe
from rvemu.engine.state import Cluster, Hart
from rvemu.engine.traps import sleep
from rvemu.engine.waits import Wait


def arrive(hart: Hart) -> None:
    observe(hart, Agent.CORE, What.BARRIER_ARRIVAL, hart.pc)
    sleep(hart, Wait.BARRIER)
    hart.cluster.arrived += 1


def all_have_arrived(cluster: Cluster) -> bool:
    return cluster.arrived == len(cluster.harts)


def release(cluster: Cluster) -> None:
    cluster.arrived = 0
    for hart in cluster.harts:
        hart.sleep = Wait.NOTHING
        observe(hart, Agent.CORE, What.BARRIER_RELEASE, hart.wait_pc)
