"""`--load` and `--dump` for a card's DRAM, which has no symbols: `bank3+0x100`, `pages2048+0`."""

import re
from typing import TYPE_CHECKING, Any, NamedTuple

from rvemu.api import files
from rvemu.api.machine import Machine
from rvemu_asm.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import NDArray

_PLACE = re.compile(r"(?:card(\d{1,9})\.)?(bank|pages)(\d{1,9})\+(0x[0-9a-fA-F]{1,16}|\d{1,18})")
_LONGEST_FILE = 1 << 33


class Place(NamedTuple):
    base: int
    keywords: dict[str, Any]  # of `Dram.read` and `Dram.write`

    def load(
        self, machine: Machine, file: str, dtype: str | None, shape: tuple[int, ...] | None
    ) -> None:
        if not files.is_npy(file):
            machine.dram.write(self.base, files.read_bytes(file, _LONGEST_FILE), **self.keywords)
            return
        array = files.read_array_as(file, dtype, shape)
        machine.dram.write(self.base, array, **self.keywords)

    def read(
        self, machine: Machine, dtype: str | None, shape: tuple[int, ...] | None
    ) -> "NDArray[Any]":
        if not shape:
            raise InputError("a place in DRAM has no size of its own; give :DTYPE:SHAPE")
        return machine.dram.read(self.base, dtype or "uint8", shape, **self.keywords)


def place(text: str) -> Place | None:
    """None for a symbol, which cannot have a plus in its name."""
    if not (found := _PLACE.fullmatch(text)):
        return None
    card, kind, number, base = found.groups()
    keywords = {"card": int(card or 0), "bank" if kind == "bank" else "page_bytes": int(number)}
    return Place(int(base, 16 if "x" in base else 10), keywords)
