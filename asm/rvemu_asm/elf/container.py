"""What every ELF file that we write has: sections, symbols, and their tables of names."""

from collections.abc import Mapping, Sequence

from rvemu_asm import limits
from rvemu_asm.elf import records
from rvemu_asm.errors import InputError
from rvemu_asm.objects import LOCAL, NOBITS, Chunk, Unit
from rvemu_asm.relocations import leb128
from rvemu_asm.source import to_bytes

FLOAT_ABIS = {"ilp32": 0, "ilp32f": 2, "ilp32d": 4}
_HAS_COMPRESSED = 1


class Names:
    def __init__(self) -> None:
        self.data = bytearray(1)
        self._places = {"": 0}

    def place(self, name: str) -> int:
        if name not in self._places:
            self._places[name] = len(self.data)
            self.data += to_bytes(name) + b"\0"
        return self._places[name]


class Part:
    """A section of the file."""

    address = link = info = entry_size = 0
    offset: int | None = None

    def __init__(self, name: str, kind: int, flags: int = 0, alignment: int = 1) -> None:
        self.name, self.kind, self.flags, self.alignment = name, kind, flags, alignment
        self.chunks: Sequence[Chunk] = ()
        self.size = self.index = 0

    def holding(self, data: bytes | bytearray, entry_size: int = 0) -> "Part":
        self.chunks, self.size, self.entry_size = [(0, bytearray(data))], len(data), entry_size
        return self


class Container:
    def __init__(self, name: str, units: Sequence[Unit], abi: str) -> None:
        self.name = name
        self.flags = FLOAT_ABIS[abi] | _HAS_COMPRESSED * any(unit.compressed for unit in units)
        self.attributes = units[0].attributes
        self.parts = [Part("", 0, alignment=0)]
        self.segments: list[dict[str, int]] = []
        self.end = records.FileHeader.sizeof()  # of what has been given a place in the file
        self._symbol_names = Names()
        self._symbols: list[bytes] = []
        self._locals = 0
        self.add_symbol("", 0, 0, LOCAL, 0, records.UNDEFINED)

    def add(self, part: Part) -> Part:
        part.index = len(self.parts)
        if part.index >= records.FIRST_RESERVED:
            raise InputError(
                f"an ELF file has at most {records.FIRST_RESERVED} sections", self.name
            )
        self.parts.append(part)
        return part

    def add_symbol(
        self,
        name: str,
        value: int,
        size: int,
        binding: int,
        kind: int,
        section: int,
        other: int = 0,
    ) -> int:
        """Local symbols must come first. Gives the symbol's index."""
        entry = dict(value=value & 0xFFFFFFFF, size=size & 0xFFFFFFFF, section=section, other=other)
        entry.update(name_at=self._symbol_names.place(name), info=binding << 4 | kind)
        self._symbols.append(records.SymbolEntry.build(entry))
        self._locals += binding == LOCAL
        return len(self._symbols) - 1

    def finish(self, kind: int, entry: int = 0) -> bytes:
        if self.attributes:
            self.add(
                Part(".riscv.attributes", records.ATTRIBUTES).holding(_attributes(self.attributes))
            )
        symbols = self.add(Part(".symtab", records.SYMBOL_TABLE, alignment=4))
        symbols.holding(b"".join(self._symbols), records.SymbolEntry.sizeof())
        strings = self.add(Part(".strtab", records.STRING_TABLE).holding(self._symbol_names.data))
        symbols.link, symbols.info = strings.index, self._locals
        names, names_part = Names(), self.add(Part(".shstrtab", records.STRING_TABLE))
        for part in self.parts:
            names.place(part.name)
            if part.kind in (records.RELOCATIONS, records.SECTION_GROUP):
                part.link = symbols.index
        names_part.holding(names.data)
        for part in self.parts[1:]:
            if part.offset is None:
                part.offset = self.end + -self.end % min(part.alignment, 16)
                self.end = part.offset + (part.size if part.kind != NOBITS else 0)
        self.end += -self.end % 4
        check_size(self.end, self.name)
        file = bytearray(self.end)
        for part in self.parts:
            start = part.offset or 0
            for offset, data in part.chunks:
                file[start + offset : start + offset + len(data)] = data
            header = {field: getattr(part, field) for field in _HEADER_FIELDS}
            header.update(
                name_at=names.place(part.name), offset=start, size=min(part.size, 0xFFFFFFFF)
            )
            file += records.SectionHeader.build(header)
        head = self._header(kind, entry) + b"".join(map(records.SegmentHeader.build, self.segments))
        file[: len(head)] = head
        return bytes(file)

    def _header(self, kind: int, entry: int) -> bytes:
        size = records.FileHeader.sizeof()
        return records.FileHeader.build(
            dict(
                identity=records.IDENTITY,
                kind=kind,
                machine=records.RISCV,
                version=1,
                entry=entry,
                segments_at=size if self.segments else 0,
                sections_at=self.end,
                flags=self.flags,
                header_size=size,
                segment_header_size=records.SegmentHeader.sizeof() if self.segments else 0,
                segment_count=len(self.segments),
                section_header_size=records.SectionHeader.sizeof(),
                section_count=len(self.parts),
                names_section=len(self.parts) - 1,
            )
        )


_HEADER_FIELDS = ("kind", "flags", "address", "link", "info", "alignment", "entry_size")


def check_size(size: int, name: str) -> None:
    if size > limits.OUTPUT_BYTES:
        raise InputError(
            f"the file would have {size >> 20} MiB, over the limit of {limits.OUTPUT_BYTES >> 20}; "
            "large arrays of zeros take no room in .bss",
            name,
        )


def _attributes(attributes: Mapping[int, int | str]) -> bytes:
    def counted(before: bytes, after: bytes) -> bytes:
        return before + (len(before) + 4 + len(after)).to_bytes(4, "little") + after

    body = b"".join(
        leb128(tag) + (leb128(value) if isinstance(value, int) else to_bytes(value) + b"\0")
        for tag, value in sorted(attributes.items())
        if value
    )
    return b"A" + counted(b"", b"riscv\0" + counted(b"\1", body))
