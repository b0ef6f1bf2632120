"""Array descriptors, and the timing of single-issue harts."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from rvemu.engine.fetch import LONGEST_BLOCK
from rvemu.engine.insn import Unit
from rvemu.engine.stx.arrays import Arrays
from rvemu.engine.stx.timed import LOOK_EVERY, Lockstep, run_lockstep
from rvemu.engine.stx.transfers import TICKS, MemoryPort
from rvemu.engine.waits import Wait
from rvemu.isa.table import OPS
from rvemu.machines.spec import MachineSpec

if TYPE_CHECKING:
    from rvemu.machines.build import Engine


def objections(spec: MachineSpec) -> Iterator[tuple[str, str]]:
    for role, cores in spec.cores.items():
        if "xstx" in cores.extensions and (spec.core or not spec.scratchpad):
            yield f"cores.{role}.extensions", "xstx needs a [scratchpad], and no table [core]"
    suits = spec.scratchpad and spec.main_memory and not spec.core
    if spec.timing and spec.timing.model == "single_issue" and not suits:
        yield "timing.model", "it needs [scratchpad] and [main_memory], and no table [core]"


def install(engine: "Engine") -> None:
    if "xstx" not in engine.spec.extensions:
        return
    for hart in engine.harts:
        hart.arrays = engine.arena.new(Arrays)
        hart.x[10], hart.preset = hart.id, 1 << 10  # as the Snitch cluster's boot ROM leaves it


def timed_loop(engine: "Engine") -> Callable[[int], None]:
    from rvemu.machines.bandwidth import cluster_bandwidth  # an untimed run starts without it

    spec, arena = engine.spec, engine.arena
    assert spec.main_memory
    model = arena.new(Lockstep)
    model.system, model.next_look = engine.system, LOOK_EVERY
    model.longest_block = LONGEST_BLOCK * spec.fpu.divide
    model.asleep = arena.span(Wait, len(engine.harts))
    model.ports = arena.span(MemoryPort, len(engine.clusters))
    for port in model.ports:
        port.ticks_per_byte = min(round(TICKS / cluster_bandwidth(spec)), (1 << 32) - 1)
        port.latency = spec.main_memory.latency
    for hart in engine.harts:
        hart.slot_cycles = 1
    for op in OPS:
        if op.unit is Unit.FP_DIVIDE:
            engine.set_slots(op.encoding.mnemonic, spec.fpu.divide)
    return partial(run_lockstep, model)
