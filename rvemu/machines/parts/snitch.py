"""Decoupled cores with their streams and sequencers, the DMA, and the peripherals."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING

from rvemu.engine.queue import set_depth
from rvemu.engine.snitch.counters import EVENTS_AT_RESET
from rvemu.engine.snitch.dma import FIRST_ID, Dma
from rvemu.engine.snitch.flow import Flow
from rvemu.engine.snitch.peripherals import Peripherals
from rvemu.engine.snitch.streams import STREAMS
from rvemu.engine.snitch.subsystem import Subsystem
from rvemu.engine.snitch.unrolling import Unrolled
from rvemu.engine.state import Hart
from rvemu.machines.spec import MachineSpec

if TYPE_CHECKING:
    from rvemu.machines.build import Engine

_NEED_DECOUPLING = ("xsnitch", "xsnitch2", "xssr", "xfrep", "xfrep2", "xcopift")
_UNROLLED_LOOPS = 1024  # for each role; the sequencer runs any more
_MOST_TIMED_HARTS = 64  # the arbiters give each a bit of one word
_UNTIMED_IN_A_CLUSTER = ("c", "xstx", "xbsp")


def objections(spec: MachineSpec) -> Iterator[tuple[str, str]]:
    for role, cores in spec.cores.items():
        for name in cores.extensions:
            if name in _NEED_DECOUPLING and not (spec.core and spec.scratchpad):
                yield f"cores.{role}.extensions", f"{name} needs the tables [core] and [scratchpad]"
    if sum(cores.count for cores in spec.cores.values() if "xdma" in cores.extensions) > 1:
        yield "cores", "only one core of a cluster can have xdma"
    if "xfrep2" in spec.extensions and (spec.sequencer.loops != 2 or "xfrep" in spec.extensions):
        yield "sequencer.loops", "xfrep2 replaces xfrep, and holds one nest of 2 loops"
    if (table := spec.peripherals) and table.boot_rom_size:
        if not (table.scratch and spec.clusters.alias):
            yield "peripherals.boot_rom_size", "a boot ROM needs `scratch` and `clusters.alias`"
        if table.boot_rom_size > table.offset:
            yield "peripherals.boot_rom_size", "the ROM lies below `offset`, so it cannot be larger"
    if spec.timing and spec.timing.model == "cluster":
        if not (spec.core and spec.scratchpad and spec.main_memory and spec.peripherals):
            yield "timing.model", "it needs [core], [scratchpad], [main_memory] and [peripherals]"
        if len(spec.roles) > _MOST_TIMED_HARTS:
            yield "cores", f"this cluster has at most {_MOST_TIMED_HARTS} cores, of all roles"
        for name in _UNTIMED_IN_A_CLUSTER:
            if name in spec.extensions:
                yield "timing.model", f"it has no timing for the extension {name}"


def install(engine: "Engine") -> None:
    spec = engine.spec
    if spec.peripherals:
        _install_peripherals(engine)
    if not spec.core and "xdma" not in spec.extensions:
        return
    for hart in engine.harts:
        extensions = engine.extensions_of(hart)
        if spec.core:
            _install_subsystem(engine, hart, extensions)
        if spec.core and not engine.timed:
            _install_flow(engine, hart)
        if "xdma" in extensions:
            dma = engine.arena.new(Dma)
            dma.hart, dma.depth = hart, spec.dma.job_queue
            dma.next_id, dma.completed_id = FIRST_ID, FIRST_ID - 1
            set_depth(dma.queue, len(dma.jobs))
            hart.dma = hart.cluster.dma = dma
            hart.cluster.has_dma = True


def _install_peripherals(engine: "Engine") -> None:
    table, scratchpad, places = engine.spec.peripherals, engine.spec.scratchpad, engine.system.map
    assert table and scratchpad
    places.peripherals, places.peripherals_size = scratchpad.size + table.offset, table.size
    places.zeros, places.zeros_size = scratchpad.size + table.zeros, table.zeros_size
    places.software_interrupts = table.software_interrupts
    for cluster in engine.clusters:
        registers = cluster.peripherals = engine.arena.new(Peripherals)
        registers.interrupt_set = table.interrupt_set
        registers.interrupt_clear = table.interrupt_clear
        registers.prefetch_enable, registers.prefetches = table.prefetch_enable, True
        registers.first_scratch = table.scratch
        engine.map_region(
            registers.rom, places.peripherals - table.boot_rom_size, table.boot_rom_size
        )
        registers.counters.by_number = table.counters == "by number"
        if registers.counters.by_number:
            for counter, event in zip_longest(registers.counters.all, EVENTS_AT_RESET):
                counter.enable, counter.select = 1, (event or 0) << 16


def _install_flow(engine: "Engine", hart: Hart) -> None:
    flow = hart.flow = engine.arena.new(Flow)
    flow.memory, flow.marks = hart.cluster.scratchpad.data, hart.cluster.scratchpad.marks
    if not len(hart.code.unrolled):
        hart.code.unrolled = engine.arena.span(Unrolled, _UNROLLED_LOOPS)


def _install_subsystem(engine: "Engine", hart: Hart, extensions: tuple[str, ...]) -> None:
    spec = engine.spec
    assert spec.core
    subsystem = hart.subsystem = engine.arena.new(Subsystem)
    hart.decoupled, subsystem.has_sequencer = True, "xfrep" in extensions or "xfrep2" in extensions
    hart.rules.later_csrs = "xsnitch2" in extensions
    hart.x[10], hart.preset = hart.id, 1 << 10  # as the boot ROM leaves it
    set_depth(subsystem.offloads, spec.core.offload_queue)
    set_depth(subsystem.ordering, spec.core.ordering_queue)
    set_depth(subsystem.sequencer.ring, spec.sequencer.instructions)
    subsystem.sequencer.loop = subsystem.sequencer.descriptors[0]
    set_depth(subsystem.sequencer.loops, spec.sequencer.loops)
    set_depth(subsystem.joint.tokens, spec.streams.token_queue)
    streams = subsystem.streams
    streams.available = (1 << STREAMS) - 1 if "xssr" in extensions else 0
    streams.address_mask = spec.scratchpad.size - 1 if spec.scratchpad else 0
    streams.bound_mask = (1 << spec.streams.bound_bits) - 1
    for number, stream in enumerate(streams.lanes):
        stream.number = number
        stream.memory = hart.cluster.scratchpad.data
        set_depth(stream.queue, spec.streams.data_queue)
