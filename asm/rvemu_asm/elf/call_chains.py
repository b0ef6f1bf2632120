"""Our own section of an executable, which keeps the macro calls that DWARF lines cannot hold.

It is JSON. `sites` has four numbers for each place in the source: its index in `files`, its line,
its column, and the index of the site that called it, or -1. `rows` has two for each statement:
its address and its site, or -1 where code ends. Relative paths start from `folder`.
"""

import json
import os

from rvemu_asm import limits
from rvemu_asm.diagnostics import Origin
from rvemu_asm.line_table import Row

SECTION = ".rvemu.lines"
_VERSION = 1


def pack(rows: list[Row]) -> bytes:
    files: dict[str, int] = {}
    sites: list[int] = []
    callers: dict[int, int] = {}

    def add(origin: Origin) -> int:
        (_, (file, line, column, _)), caller = origin
        if caller and id(caller) not in callers:
            callers[id(caller)] = add(caller)
        sites.extend(
            (files.setdefault(file, len(files)), line, column, callers.get(id(caller), -1))
        )
        return len(sites) // 4 - 1

    numbers = [n for address, origin in rows for n in (address, add(origin) if origin else -1)]
    table = dict(version=_VERSION, folder=os.getcwd(), files=list(files), sites=sites, rows=numbers)
    return json.dumps(table, separators=(",", ":")).encode()


def unpack(data: bytes) -> list[Row]:
    """Raises some exception if the section is damaged or of another version."""
    table = json.loads(data)
    if table["version"] != _VERSION:
        raise ValueError("another version")
    files = [reachable(name, table["folder"]) for name in table["files"]]
    sites, rows = (list(map(int, table[key])) for key in ("sites", "rows"))
    origins: list[Origin] = []
    depths: list[int] = []
    for at in range(0, len(sites), 4):
        file, line, column, caller = sites[at : at + 4]
        depths.append(depths[caller] + 1 if caller >= 0 else 0)
        if depths[-1] > limits.NESTING:
            raise ValueError("too deep")
        site = (files[file], line, min(max(column, 0), 1 << 16), "")
        origins.append((("", site), origins[caller] if caller >= 0 else None))
    pairs = zip(rows[::2], rows[1::2], strict=True)
    return [(address, origins[site] if site >= 0 else None) for address, site in pairs]


def reachable(name: str, folder: str) -> str:
    """The path as it was given if that still leads to the file, or else from its old folder."""
    whole = os.path.normpath(os.path.join(folder, name))
    return whole if os.path.abspath(name) != whole and os.path.isfile(whole) else name
