"""Writing a linked program as an ELF executable."""

from rvemu_asm.elf import call_chains, records
from rvemu_asm.elf.container import Container, Part
from rvemu_asm.link.linker import Linker
from rvemu_asm.link.placement import Placed
from rvemu_asm.objects import ALLOC, EXECUTE, NOBITS, PROGBITS, THREAD_LOCAL, TLS, WRITE

_PAGE = 0x1000


def write_executable(linker: Linker, name: str, abi: str) -> bytes:
    file = Container(name, linker.units, abi)
    parts: dict[Placed, Part] = {}
    for placed in linker.outputs:
        part = parts[placed] = file.add(
            Part(placed.name, placed.kind, placed.flags, placed.alignment)
        )
        part.address, part.chunks, part.size = placed.address, placed.chunks, placed.size
        if placed.address % placed.alignment:
            part.alignment = placed.address & -placed.address
    groups = _segments([placed for placed in linker.outputs if placed.occupies_memory])
    template = [placed for placed in linker.outputs if placed.flags & TLS and placed.flags & ALLOC]
    file.end += (len(groups) + bool(template)) * records.SegmentHeader.sizeof()
    for group in groups:
        start = file.end + (group[0].address - file.end) % _PAGE
        segment = _header(records.LOAD, group, start, _PAGE)
        for placed in group:
            parts[placed].offset = start + min(
                placed.address - group[0].address, segment["file_size"]
            )
        file.segments.append(segment)
        file.end = start + segment["file_size"]
    if template:
        start, alignment = parts[template[0]].offset or 0, max(p.alignment for p in template)
        file.segments.append(_header(records.THREAD_TEMPLATE, template, start, alignment))
    _add_symbols(file, linker, parts)
    file.add(Part(call_chains.SECTION, PROGBITS).holding(call_chains.pack(linker.line_rows())))
    return file.finish(records.EXECUTABLE, linker.entry)


def _segments(loaded: list[Placed]) -> list[list[Placed]]:
    """Sections on one page share a segment, since a loader maps each page once."""
    groups: list[list[Placed]] = []
    for placed in sorted(loaded, key=lambda placed: placed.address):
        last = groups[-1][-1] if groups else None
        if (
            last
            and (last.address + last.size - 1) // _PAGE == placed.address // _PAGE
            and last.load_address - last.address == placed.load_address - placed.address
            and (placed.kind == NOBITS or _zeros_at_end(groups[-1]) <= _PAGE)
        ):
            groups[-1].append(placed)
        else:
            groups.append([placed])
    return groups


def _zeros_at_end(group: list[Placed]) -> int:
    return group[-1].address + group[-1].size - _stored_end(group)


def _stored_end(group: list[Placed]) -> int:
    ends = (placed.address + placed.size for placed in reversed(group) if placed.kind != NOBITS)
    return next(ends, group[0].address)


def _header(kind: int, group: list[Placed], offset: int, alignment: int) -> dict[str, int]:
    first, last = group[0], max(group, key=lambda placed: placed.address)
    flags = records.MAY_READ
    flags |= records.MAY_WRITE * any(placed.flags & WRITE for placed in group)
    flags |= records.MAY_EXECUTE * any(placed.flags & EXECUTE for placed in group)
    return dict(
        kind=kind,
        offset=offset,
        address=first.address,
        load_address=first.load_address,
        file_size=max(_stored_end(group) - first.address, 0),
        memory_size=min(last.address + last.size - first.address, 0xFFFFFFFF),
        flags=flags,
        alignment=alignment,
    )


def _add_symbols(file: Container, linker: Linker, parts: dict[Placed, Part]) -> None:
    holders = {section: placed for placed in linker.outputs for section in placed.inputs}
    by_name = {placed.name: placed for placed in linker.outputs}
    for symbol, value in linker.symbols():
        kind, index = symbol.kind, records.ABSOLUTE
        section = linker.home(symbol)
        if section or symbol.name in linker.placement.homes:
            home = holders.get(section) if section else linker.placement.homes[symbol.name]
            # An address in a section that came out empty is still not a constant.
            home = by_name.get(home.name if home else "") or next(iter(parts), None)
            index = parts[home].index if home else index
        if section and section.flags & TLS:
            kind, value = THREAD_LOCAL, value - linker.thread_base
        size = linker.size(symbol)
        file.add_symbol(symbol.name, value, size, symbol.binding, kind, index, symbol.visibility)
