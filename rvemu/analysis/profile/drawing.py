"""Pieces of SVG. Every text goes through `escaped`."""

import base64
import html
import struct
import zlib
from collections.abc import Iterable, Sequence

from rvemu_asm.diagnostics import printable

Colour = tuple[int, int, int]

BLUES = ((222, 235, 247), (107, 174, 214), (8, 48, 107))
REDS = ((254, 230, 206), (253, 141, 60), (127, 39, 4))
_NOTHING = (246, 247, 249)


def escaped(text: str) -> str:
    return html.escape(printable(text.expandtabs()))


def svg(width: float, height: float, name: str, parts: Iterable[str]) -> str:
    return (
        f'<svg viewBox="0 0 {width:g} {height:g}" width="{width:g}" role="img"'
        f' aria-label="{escaped(name)}">{"".join(parts)}</svg>'
    )


def label(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escaped(text)}</text>'


def rule(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<path class="rule" d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}"/>'


def points(pairs: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in pairs)


def _shade(scale: Sequence[Colour], share: float) -> bytes:
    step = min(int(place := share * (len(scale) - 1)), len(scale) - 2)
    pairs = zip(scale[step], scale[step + 1], strict=True)
    return bytes(round(low + (high - low) * (place - step)) for low, high in pairs)


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def raster(
    rows: Sequence[Sequence[float]],
    most: float,
    scale: Sequence[Colour],
    box: tuple[float, float, float, float],
) -> str:
    """A pixel for each count, as an embedded PNG. A negative count leaves its pixel white."""
    shades = b"".join(_shade(scale, level / 253) for level in range(254))
    pixels = b"".join(
        bytes([0, *(2 + int(253 * n / most) if n > 0 else int(n == 0) for n in row)])
        for row in rows
    )
    png = b"\x89PNG\r\n\x1a\n" + b"".join(
        _chunk(kind, data)
        for kind, data in (
            (b"IHDR", struct.pack(">IIBBBBB", len(rows[0]), len(rows), 8, 3, 0, 0, 0)),
            (b"PLTE", b"\xff\xff\xff" + bytes(_NOTHING) + shades),
            (b"IDAT", zlib.compress(pixels)),
            (b"IEND", b""),
        )
    )
    (x, y, width, height), encoded = box, base64.b64encode(png).decode()
    return (
        f'<image x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}"'
        f' preserveAspectRatio="none" href="data:image/png;base64,{encoded}"/>'
    )
