"""Addresses in a user's terms: symbols and source lines."""

from itertools import zip_longest

from rvemu_asm.errors import InputError
from rvemu_asm.image import Image, Symbol


class Places:
    def __init__(self, image: Image) -> None:
        self.image = image

    def symbol(self, name: str) -> Symbol:
        symbols = self.image.symbols
        if name not in symbols:
            import difflib

            close = difflib.get_close_matches(name, symbols, 1)
            hint = f" (did you mean {close[0]!r}?)" if close else ""
            raise InputError(f"there is no symbol {name!r}{hint}", self.image.name)
        return symbols[name]

    def extent(self, name: str) -> int:
        """A symbol's size, or else the distance to the next symbol or to its segment's end."""
        symbol = self.symbol(name)
        if symbol.size:
            return symbol.size
        start = symbol.address
        ends = [s.address + s.size for s in self.image.segments if 0 <= start - s.address <= s.size]
        if not ends:
            raise InputError(
                f"{name} has no size; give it a .size, or give a shape", self.image.name
            )
        later = [other.address for other in self._labels().values() if other.address > start]
        return min([max(ends), *later]) - start

    def _labels(self) -> dict[str, Symbol]:
        symbols = self.image.symbols.items()
        return {
            n: s for n, s in symbols if not s.absolute and not n.startswith(("$", ".L", "__global"))
        }

    def extents(self) -> list[tuple[int, int, str]]:
        """Each label's start, stop and name, in order. None overlaps the next."""
        # Of several labels at one address, the one with the greatest size stands for it.
        ranked = sorted((s.address, s.size, name) for name, s in self._labels().items())
        labels = list({address: (address, size, name) for address, size, name in ranked}.values())
        found = []
        for (start, size, name), after in zip_longest(labels, labels[1:]):
            ends = [s.address + s.size for s in self.image.segments if s.address <= start]
            stop = min(max(ends, default=0), start + size if size else 1 << 64)
            if (stop := min(stop, after[0]) if after else stop) > start:
                found.append((start, stop, name))
        return found

    def address(self, address: int) -> str:
        """`0x80001008 (grid+8)`"""
        if any(0 <= address - s.address < s.size for s in self.image.segments):
            before = [
                (s.address, s.size, n) for n, s in self._labels().items() if s.address <= address
            ]
            if before:
                start, _, name = max(before)
                return f"{address:#x} ({name}{f'+{address - start}' if address > start else ''})"
        return f"{address:#x}"

    def line(self, pc: int) -> str:
        """`kernel.s:12`, or the address if it has no line."""
        line = self.image.line_at(pc)
        return str(line) if line else self.address(pc)

    def message(self, pc: int, severity: str, text: str) -> str:
        """A diagnostic at an instruction. Lines of `text` after the first become hints."""
        first, *hints = text.splitlines()
        line = self.image.line_at(pc)
        if not line:
            lines = [f"{self.image.name}: {severity}: at {self.address(pc)}: {first}"]
        else:
            lines = [f"{line}:{line.column}: {severity}: {first}"]
            lines += [f"    {line.text.strip()}"] if line.text else []
            while line := line.caller:
                lines.append(f"  called from {line}" + (f": {line.text.strip()}" * bool(line.text)))
        return "\n".join([*lines, *(f"  hint: {hint}" for hint in hints)])
