"""The units that a machine may have. A new unit is a module here and a row below."""

import importlib
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Protocol

from rvemu.machines.parts import bsp, card, snitch, stx, tile
from rvemu.machines.spec import MachineSpec

if TYPE_CHECKING:
    from rvemu.machines.build import Engine

Loop = Callable[[int], None]
"""Runs a machine for about so many instructions or, if it is timed, cycles."""


class Part(Protocol):
    def objections(self, spec: MachineSpec) -> Iterable[tuple[str, str]]:
        """Each key of the file that this part cannot work with, and why."""

    def install(self, engine: "Engine") -> None:
        """Add its state, if the machine has it."""


PARTS: tuple[Part, ...] = (snitch, stx, bsp, tile, card)


def _start_loop_in(module: str) -> Callable[["Engine"], Loop]:
    """An untimed run need not import a timing model."""
    return lambda engine: importlib.import_module(f"{__name__}.{module}").start_loop(engine)


# By `timing.model`: each adds the model's state and gives its loop.
TIMING_MODELS: dict[str, Callable[["Engine"], Loop]] = {
    "bsp": bsp.timed_loop,
    "card": card.timed_loop,
    "cluster": _start_loop_in("timed_cluster"),
    "single_issue": stx.timed_loop,
}
