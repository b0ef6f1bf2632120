"""What the hosts of all machines with a tile FPU share. It offers no kernels of its own."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rvemu.api.files import firmware_folder
from rvemu.api.program import Program, assemble
from rvemu.engine.tile.fpu import CELLS
from rvemu.machines import MachineSpec

DTYPES = ("bfloat16", "float16")  # in the order of tile.cfg's bit
CELL_BYTES = 2
_INCLUDE = re.compile(r'^ *\.include "(.*)"\n', re.MULTILINE)


class Built(NamedTuple):
    program: Program
    source: str  # one file that assembles to the same program with no options


def build(
    source: Path | str, machine: MachineSpec, folders: Sequence[str], sizes: Mapping[str, int]
) -> Built:
    """Assemble a file or text, which may include from the firmware's `folders`."""
    include = [firmware_folder() / name for name in (*folders, "xtile")]

    def expanded(text: str) -> str:
        def contents(line: re.Match[str]) -> str:
            file = next(path for folder in include if (path := folder / line[1]).exists())
            return expanded(file.read_text())

        return _INCLUDE.sub(contents, text)

    program = assemble(source, machine, include=include, defines=sizes)
    header = "".join(f".equ {name}, {value}\n" for name, value in sizes.items())
    text = expanded(source.read_text() if isinstance(source, Path) else source)
    return Built(program, f"# Sizes from the host, for --machine {machine.name}.\n{header}\n{text}")


def format_bit(dtype: np.dtype[Any]) -> int:
    return DTYPES.index(dtype.name)


def elementwise_peak(machine: MachineSpec) -> float:
    """The operations that all the tile FPUs can do in a cycle, element by element."""
    users = sum("xtile" in machine.cores[role].extensions for role in machine.roles)
    fpus = machine.clusters.count * (min(users, 1) if machine.tile.shared else users)
    return fpus * CELLS / machine.tile.cycles


def round_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit
