"""A listing: each statement beside its address and bytes, then the symbols."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence

from rvemu_asm.diagnostics import Origin, printable
from rvemu_asm.line_table import statement_rows
from rvemu_asm.objects import ALLOC, EXECUTE, Chunk, Section, Unit

_BYTES_SHOWN = 8
_BLANK = " " * 30


def listing(
    units: Sequence[Unit], places: Mapping[Section, tuple[int, int, Sequence[Chunk]]]
) -> str:
    """`places` gives each section's address, and its offset in the chunks that hold its bytes."""
    labels: dict[Section, list[tuple[int, str]]] = {}
    for unit in units:
        for name, symbol in unit.symbols.items():
            if symbol.fragment and not name[0].isdigit():
                offset = symbol.fragment.start + symbol.offset
                labels.setdefault(symbol.fragment.section, []).append((offset, name))
    lines, symbols = [], []
    for section, (address, start, chunks) in sorted(places.items(), key=lambda item: item[1][0]):
        if section.size and section.flags & ALLOC:
            found = sorted(labels.get(section, ()), key=lambda label: label[0])
            lines.append(f"Section {section.name} at {address:#010x}, {section.size} bytes")
            lines += [*_section(section, address, _Reader(chunks, start), found), ""]
            symbols += [f"{address + at:08x}  {name}" for at, name in found if name[:2] != ".L"]
    return "".join(printable(line).rstrip() + "\n" for line in (*lines, "Symbols", *symbols))


class _Reader:
    def __init__(self, chunks: Sequence[Chunk], start: int) -> None:
        self.chunks, self.start = chunks, start
        self.offsets = [offset for offset, _ in chunks]

    def read(self, offset: int, size: int) -> bytes:
        index = bisect_right(self.offsets, self.start + offset) - 1
        first, data = self.chunks[index] if index >= 0 else (0, bytearray())
        at = self.start + offset - first
        return bytes(data[at : at + size]).ljust(size, b"\0")


def _section(
    section: Section, address: int, reader: _Reader, labels: list[tuple[int, str]]
) -> Iterator[str]:
    rows = statement_rows(section)
    rows = [row for n, row in enumerate(rows) if not n or row[1] is not rows[n - 1][1]]
    waiting, file = labels[::-1], ""
    shown: list[Origin] = []
    for (offset, origin), end in zip(
        rows, [*(at for at, _ in rows[1:]), section.size], strict=False
    ):
        chain = [origin]
        while caller := chain[0][1]:
            chain.insert(0, caller)
        if (outermost := chain[0][0][1][0]) != file:
            yield f"{_BLANK}      # {(file := outermost)}"
        while waiting and waiting[-1][0] <= offset:
            yield f"{_BLANK}      {waiting.pop()[1]}:"
        for depth, call in enumerate(chain[:-1]):
            if depth >= len(shown) or shown[depth] is not call:
                yield _BLANK + _statement(call, depth)
        shown = chain
        data = reader.read(offset, min(end - offset, _BYTES_SHOWN))
        if section.flags & EXECUTE and len(data) in (2, 4, 8):
            digits = " ".join(data[at : at + 4][::-1].hex() for at in range(0, len(data), 4))
        else:
            digits = data.hex()
        digits += "+" * (end - offset > _BYTES_SHOWN)
        yield f"{address + offset:08x}  {digits}".ljust(len(_BLANK)) + _statement(
            origin, len(chain) - 1
        )


def _statement(origin: Origin, depth: int) -> str:
    """Lines of a macro have their arguments put in, and a > for each call that they are inside."""
    text, (_, line, column, written) = origin[0]
    if written.startswith(text, column) and written[column + len(text) :].lstrip()[:1] == "#":
        text = written[column:]
    return f"{line:5}     {'> ' * depth}{text.expandtabs()}"
