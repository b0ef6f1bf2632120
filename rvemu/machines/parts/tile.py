"""Tile FPUs."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rvemu.engine.subset import u8
from rvemu.engine.tile.fpu import REGISTERS, TILE_BYTES, TileFpu
from rvemu.machines.spec import MachineSpec

if TYPE_CHECKING:
    from rvemu.machines.build import Engine


def objections(spec: MachineSpec) -> Iterator[tuple[str, str]]:
    for role, cores in spec.cores.items():
        if "xtile" in cores.extensions and not spec.scratchpad:
            yield f"cores.{role}.extensions", "xtile needs a [scratchpad]"
    if spec.tile.shared and spec.core:
        yield "tile.shared", "decoupled cores cannot share a tile FPU"


def install(engine: "Engine") -> None:
    spec, table = engine.spec, engine.spec.tile
    if "xtile" not in spec.extensions:
        return
    users = [hart for hart in engine.harts if "xtile" in engine.extensions_of(hart)]
    sharing = len(users) // len(engine.clusters) if table.shared else 1
    fpus = engine.arena.span(TileFpu, len(users) // (sharing or 1))
    port_cycles = -(-TILE_BYTES // table.port_bytes) if table.port_bytes else 0
    for number, fpu in enumerate(fpus):
        fpu.register_bytes = engine.arena.overlay(u8, fpu.registers, REGISTERS * TILE_BYTES)
        fpu.costs.simple, fpu.costs.access = table.cycles, max(table.cycles, port_cycles)
        fpu.costs.slow = table.slow_factor * table.cycles
        fpu.costs.product = table.product_factor * table.cycles
        for hart in users[number * sharing : (number + 1) * sharing]:
            hart.tile = fpu
