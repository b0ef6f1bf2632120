"""The timed loop. Clusters that share a memory device go in lock step; groups take turns."""

from typing import Final

from rvemu.engine.native import entry
from rvemu.engine.state import Stop, System
from rvemu.engine.subset import Ref, Span, record, u32, u64
from rvemu.engine.timed import cluster, main_memory
from rvemu.engine.timed.main_memory import Device
from rvemu.engine.timed.records import TimedCluster
from rvemu.engine.timed.watchdog import Watchdog, look

TURN: Final = 64  # cycles; groups meet only in main memory, which is slower than this


@record
class Group:
    device: Device
    clusters: Span[TimedCluster]


@record
class Timeline:
    system: Ref[System]
    groups: Span[Group]
    clusters: Span[TimedCluster]
    now: u64
    exit_latency: u32  # the store that ends a run has yet to reach memory
    watchdog: Watchdog


@entry
def run_timed(timeline: Timeline, cycles: u32) -> None:
    system, end = timeline.system, timeline.now + cycles
    while timeline.now < end and system.stop == Stop.NONE:
        turn = 1 if timeline.watchdog.is_searching else TURN - timeline.now % TURN
        until = u64(min(timeline.now + turn, end))
        for group in timeline.groups:
            _run_group(system, group, until, Stop.NONE)
            timeline.now = group.clusters[0].cluster.now
            if system.stop != Stop.NONE:
                break
        if system.stop == Stop.NONE:
            look(timeline.watchdog, system, timeline.clusters, timeline.now)
    if system.stop == Stop.EXIT:
        timeline.now += timeline.exit_latency
        for group in timeline.groups:
            _run_group(system, group, timeline.now, Stop.EXIT)


def _run_group(system: System, group: Group, until: u64, state: Stop) -> None:
    clusters, count = group.clusters, len(group.clusters)
    while clusters[0].cluster.now < until and system.stop == state:
        main_memory.begin_cycle(group.device)
        first = group.device.next_cluster
        for offset in range(count):
            cluster.step(clusters[u64(first + offset - (count if first + offset >= count else 0))])
