"""`--load` and `--dump`: a file, and a symbol or a place in a card's DRAM such as `bank3+0x100`."""

import argparse
import math
import re
from typing import Any, NamedTuple

from rvemu.api import files
from rvemu.api.machine import Machine
from rvemu.api.values import number_type
from rvemu.cli import options
from rvemu_asm.errors import InputError

# A symbol cannot have a plus in its name.
_IN_DRAM = re.compile(r"(?:card(\d{1,9})\.)?(bank|pages)(\d{1,9})\+(0x[0-9a-fA-F]{1,16}|\d{1,18})")
_LONGEST_FILE = 1 << 33


class SymbolTransfer(NamedTuple):
    symbol: str
    dtype: str | None
    shape: tuple[int, ...] | None
    file: str

    def _size(self, machine: Machine) -> int:
        item = number_type(self.dtype).itemsize if self.dtype else 1
        if self.shape:
            return int(math.prod(self.shape) * item)
        return int(machine.size_of(self.symbol) // item * item)

    def _declare(self, machine: Machine) -> None:
        if self.dtype and self.shape and all(self.shape):
            machine.declare(self.symbol, self.dtype, self.shape)

    def load(self, machine: Machine) -> None:
        if files.is_npy(self.file):
            array = files.read_array_as(self.file, self.dtype, self.shape)
            try:
                machine.write(self.symbol, array)
            except (InputError, ValueError, TypeError) as error:
                raise InputError(getattr(error, "message", str(error)), self.file) from None
            return
        room = self._size(machine)
        data = files.read_bytes(self.file, room)
        if len(data) > room:
            raise InputError(f"it is longer than the {room} bytes of {self.symbol}", self.file)
        machine.write(self.symbol, data)
        self._declare(machine)

    def rehearse_dump(self, machine: Machine) -> None:
        machine.read_bytes(self.symbol, self._size(machine))
        self._declare(machine)

    def dump(self, machine: Machine) -> None:
        if files.is_npy(self.file):
            array = machine.read(self.symbol, self.dtype or "uint8", self.shape)
            files.write_array(self.file, array)
        else:
            data = machine.read_bytes(self.symbol, self._size(machine))
            files.write_whole(self.file, bytes(data))


class DramTransfer(NamedTuple):
    base: int
    keywords: dict[str, Any]  # of `Dram.read` and `Dram.write`
    dtype: str | None
    shape: tuple[int, ...] | None
    file: str

    def _read(self, machine: Machine) -> Any:
        if not self.shape:
            raise InputError("a place in DRAM has no size of its own; give :DTYPE:SHAPE")
        return machine.dram.read(self.base, self.dtype or "uint8", self.shape, **self.keywords)

    def load(self, machine: Machine) -> None:
        data = (
            files.read_array_as(self.file, self.dtype, self.shape)
            if files.is_npy(self.file)
            else files.read_bytes(self.file, _LONGEST_FILE)
        )
        machine.dram.write(self.base, data, **self.keywords)

    def rehearse_dump(self, machine: Machine) -> None:
        self._read(machine)

    def dump(self, machine: Machine) -> None:
        if files.is_npy(self.file):
            files.write_array(self.file, self._read(machine))
        else:
            files.write_whole(self.file, self._read(machine).tobytes())


def transfer(text: str) -> SymbolTransfer | DramTransfer:
    """As an argument's type."""
    place, _, file = text.partition("=")
    symbol, dtype, shape, *extra = (*place.split(":"), "", "")
    if not symbol or not file or any(extra):
        raise argparse.ArgumentTypeError(f"{text!r} is not SYMBOL[:DTYPE[:SHAPE]]=FILE")
    rest = dtype or None, options.shape(shape) if shape else None, file
    if not (found := _IN_DRAM.fullmatch(symbol)):
        return SymbolTransfer(symbol, *rest)
    card, kind, number, base = found.groups()
    keywords = {"card": int(card or 0), "bank" if kind == "bank" else "page_bytes": int(number)}
    return DramTransfer(int(base, 16 if "x" in base else 10), keywords, *rest)
