"""Array descriptors."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rvemu.engine.stx.arrays import Arrays
from rvemu.machines.spec import MachineSpec

if TYPE_CHECKING:
    from rvemu.machines.build import Engine


def objections(spec: MachineSpec) -> Iterator[tuple[str, str]]:
    for role, cores in spec.cores.items():
        if "xstx" in cores.extensions and (spec.core or not spec.scratchpad):
            yield f"cores.{role}.extensions", "xstx needs a [scratchpad], and no table [core]"


def install(engine: "Engine") -> None:
    if "xstx" not in engine.spec.extensions:
        return
    for hart in engine.harts:
        hart.arrays = engine.arena.new(Arrays)
        hart.x[10] = hart.id  # as the Snitch cluster's boot ROM leaves it
