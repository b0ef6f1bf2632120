"""The cluster's performance counters.

Nothing is counted for their sake. A counter remembers what its event's total was when it was last
set up, and a read takes the total again.
"""

from typing import TYPE_CHECKING, Annotated, Final

from rvemu.engine.faults import warn
from rvemu.engine.problems import problem
from rvemu.engine.state import Cluster, Hart
from rvemu.engine.subset import Ref, lowest_bit, record, u32, u64
from rvemu.engine.timed.sections import Section
from rvemu.engine.waits import Wait

if TYPE_CHECKING:
    from rvemu.engine.timed.records import TimedCluster

COUNTERS: Final = 16
ENABLE, SELECT, COUNT = 0, 1, 2  # the three banks of registers
BANK_BYTES: Final = 8 * COUNTERS
COUNT_MASK: Final = (1 << 48) - 1
UNKNOWN: Final = 1 << 63

CYCLES, ACCESSES, REFUSALS, FPU_ISSUES, SEQUENCER_ISSUES, OFFLOADS, RETIRED, LOADS = range(8)
WRITE_BURSTS, READ_BURSTS, BYTES_WRITTEN, WRITE_RESPONSES = 16, 18, 23, 24
MISSES, HITS, PREFETCHES, FETCH_STALLS = 26, 27, 28, 30
EVENTS_AT_RESET: Final = (CYCLES, RETIRED, ACCESSES, MISSES, HITS, PREFETCHES, FETCH_STALLS)

NOT_COUNTED = problem(
    "performance counter {0} was read at or just before this line, and its event {1} is not "
    "counted\nuntimed, only cycles and retired instructions are; docs/snitch-main.md has the list"
)


@record
class Counter:
    enable: u32  # a mask of events, or one bit
    select: u32  # a hart, and perhaps an event
    count: u64  # when it was last set up
    total: u64  # of its event, then


@record
class Counters:
    by_number: bool  # `select` names the event, and not `enable`
    timed: Ref["TimedCluster"]
    all: Annotated[list[Counter], COUNTERS]


def read(reader: Hart, cluster: Cluster, offset: u32) -> u64:
    counters, number = cluster.peripherals.counters, offset // 8 % COUNTERS
    counter = counters.all[number]
    if offset // BANK_BYTES == ENABLE:
        return counter.enable
    if offset // BANK_BYTES == SELECT:
        return counter.select
    cluster.system.changes += 1  # a loop that watches a counter is not stuck
    if _total(cluster, counter) == UNKNOWN:
        warn(reader, reader.pc, NOT_COUNTED, number, _event(counters, counter))
    return _count(cluster, counter)


def write(cluster: Cluster, offset: u32, value: u32) -> None:
    counters = cluster.peripherals.counters
    counter, by_number = counters.all[offset // 8 % COUNTERS], counters.by_number
    counter.count = _count(cluster, counter)
    if offset // BANK_BYTES == COUNT:
        half = 8 * (offset & 4)
        counter.count = 0 if by_number else counter.count & ~(0xFFFFFFFF << half) | value << half
    elif offset & 4 == 0 and offset // BANK_BYTES == ENABLE:
        counter.enable = value & (1 if by_number else 0x7FFFFFFF)
    elif offset & 4 == 0:
        counter.select = value if by_number else value & 0x3FF
    counter.total = _total(cluster, counter)


def _count(cluster: Cluster, counter: Counter) -> u64:
    total = _total(cluster, counter)
    return counter.count + (0 if total == UNKNOWN else total - counter.total) & COUNT_MASK


def _event(counters: Counters, counter: Counter) -> u32:
    return counter.select >> 16 if counters.by_number else lowest_bit(counter.enable)


def _total(cluster: Cluster, counter: Counter) -> u64:
    """How often a counter's event has happened since reset."""
    event, number = _event(cluster.peripherals.counters, counter), counter.select & 0xFFFF
    if counter.enable == 0 or number >= len(cluster.harts):
        return 0
    hart = cluster.harts[number]
    if event == RETIRED or (event == CYCLES and not hart.timed):  # as mcycle does
        return hart.retired
    if event == CYCLES:
        return cluster.now
    if not hart.timed or hart.slot_cycles:
        return UNKNOWN
    if event in (FPU_ISSUES, SEQUENCER_ISSUES, OFFLOADS, LOADS, HITS, FETCH_STALLS):
        total: u64 = 0
        for section in hart.sections.all[0 : hart.sections.number + 1]:
            total = u64(total + _within(section, event))
        return total
    return _total_of_units(cluster, number, event)


def _within(section: Section, event: u32) -> u64:
    if event == HITS:
        awake: u64 = 0
        for cause in range(len(Wait)):
            awake = u64(awake + section.core_cycles[cause])
        cycles = section.core_cycles
        return u64(awake - cycles[Wait.FETCH] - cycles[Wait.BARRIER] - cycles[Wait.INTERRUPT])
    if event == FETCH_STALLS:
        return section.core_cycles[Wait.FETCH]
    if event == FPU_ISSUES:
        return section.fpu_results
    if event == SEQUENCER_ISSUES:
        return section.fp_issues
    return section.offloads if event == OFFLOADS else section.loads


def _total_of_units(cluster: Cluster, number: u32, event: u32) -> u64:
    timed = cluster.peripherals.counters.timed
    if event == ACCESSES:
        return timed.banks.requests
    if event == REFUSALS:
        return u64(timed.banks.requests - timed.banks.grants)
    if event == MISSES:
        return timed.cores[number].l0.misses
    if event == PREFETCHES:
        return timed.cores[number].l0.prefetches
    if event == WRITE_BURSTS:
        return timed.engine.announced
    if event == READ_BURSTS:
        return timed.engine.requested
    if event == WRITE_RESPONSES:
        return timed.engine.acknowledged
    return timed.engine.dma.bytes_read if event == BYTES_WRITTEN else UNKNOWN
