"""Machines as data, and the building of an engine from them."""

from rvemu.machines.extensions import ExtensionsLike
from rvemu.machines.files import (
    DEFAULT_MACHINE,
    MachineLike,
    Settings,
    built_in_machines,
    load_machine,
)
from rvemu.machines.spec import MachineSpec

__all__ = [
    "DEFAULT_MACHINE",
    "ExtensionsLike",
    "MachineLike",
    "MachineSpec",
    "Settings",
    "built_in_machines",
    "load_machine",
]
