"""The built-in stencils, each stated once.

A kernel in assembly receives its stencil's `uniforms` as coefficients, in order of first use here.
"""

from itertools import product
from typing import Any

from rvemu.stencils.description import stencil

_STAR_2D = ("ym", "xm", "xp", "yp")
_STAR_3D = (*_STAR_2D, "zm", "zp")
_ARMS = ((0, -1, 0), (0, 0, -1), (0, 0, 1), (0, 1, 0), (-1, 0, 0), (1, 0, 0))  # in that order


def _star(a: Any, radius: int, centre: Any, *arms: Any) -> Any:
    dimensions = len(arms) // 2
    total = centre * a[(0,) * dimensions]
    for distance in range(1, radius + 1):
        for weights, direction in zip(arms, _ARMS, strict=False):
            offset = tuple(distance * step for step in direction[-dimensions:])
            total += weights[distance - 1] * a[offset]
    return total


def _box(a: Any, c: Any, dimensions: int) -> Any:
    entries = product(range(3), repeat=dimensions)
    return sum(c[entry] * a[tuple(at - 1 for at in entry)] for entry in entries)


@stencil
def jacobi(a: Any) -> Any:
    """2D mean of 4 neighbours"""
    return (a[0, -1] + a[0, 1] + a[-1, 0] + a[1, 0]) * 0.25


@stencil
def jacobi_2d(a: Any) -> Any:
    """2D mean of a cell and 4 neighbours"""
    return 0.2 * (((a[-1, 0] + a[0, 1]) + (a[0, -1] + a[1, 0])) + a[0, 0])


@stencil(standard_indexing=_STAR_2D)
def j2d5pt(a: Any, cc: Any, ym: Any, xm: Any, xp: Any, yp: Any, c0: Any = 1.25) -> Any:
    """2D star, radius 1, scaled"""
    return _star(a, 1, cc, ym, xm, xp, yp) * (1 / c0)


@stencil(standard_indexing="c")
def box2d1r(a: Any, c: Any) -> Any:
    """3x3 box"""
    return _box(a, c, 2)


@stencil(standard_indexing=_STAR_2D)
def j2d9pt(a: Any, cc: Any, ym: Any, xm: Any, xp: Any, yp: Any, c0: Any = 1.25) -> Any:
    """2D star, radius 2, scaled"""
    return _star(a, 2, cc, ym, xm, xp, yp) * (1 / c0)


@stencil(standard_indexing="c")
def j2d9pt_gol(a: Any, c: Any, c0: Any = 1.25) -> Any:
    """3x3 box, scaled"""
    return _box(a, c, 2) * (1 / c0)


@stencil(standard_indexing=_STAR_2D)
def star2d3r(a: Any, cc: Any, ym: Any, xm: Any, xp: Any, yp: Any) -> Any:
    """2D star, radius 3"""
    return _star(a, 3, cc, ym, xm, xp, yp)


@stencil
def star3d1r(a: Any, c0: Any, cx: Any, cy: Any, cz: Any) -> Any:
    """3D star, radius 1, symmetric"""
    return (
        c0 * a[0, 0, 0]
        + cx * (a[0, 0, -1] + a[0, 0, 1])
        + cy * (a[0, -1, 0] + a[0, 1, 0])
        + cz * (a[-1, 0, 0] + a[1, 0, 0])
    )


@stencil(standard_indexing=_STAR_3D)
def star3d2r(a: Any, cc: Any, ym: Any, xm: Any, xp: Any, yp: Any, zm: Any, zp: Any) -> Any:
    """3D star, radius 2"""
    return _star(a, 2, cc, ym, xm, xp, yp, zm, zp)


@stencil(standard_indexing=("xp", "yp", "zp"), previous="b")
def ac_iso_cd(a: Any, b: Any, f: Any, uffac: Any, xp: Any, yp: Any, zp: Any) -> Any:
    """3D acoustic wave, radius 4

    `f` is a source, and `b` the grid of the step before.
    """
    total = uffac * f[0, 0, 0] + 2 * (xp[0] + yp[0] + zp[0]) * a[0, 0, 0]
    for d in range(1, 5):
        total += xp[d] * (a[0, 0, -d] + a[0, 0, d])
        total += yp[d] * (a[0, -d, 0] + a[0, d, 0])
        total += zp[d] * (a[-d, 0, 0] + a[d, 0, 0])
    return total - b[0, 0, 0]


@stencil(standard_indexing="c3")
def box3d1r(a: Any, c3: Any) -> Any:
    """3x3x3 box"""
    return _box(a, c3, 3)


@stencil(standard_indexing="c3")
def j3d27pt(a: Any, c3: Any, c0: Any = 1.25) -> Any:
    """3x3x3 box, scaled"""
    return _box(a, c3, 3) * (1 / c0)


# The ten of Scheffler, Colagrande and Benini, "SARIS" (DAC 2024), in their order.
SARIS = (
    jacobi_2d,
    j2d5pt,
    box2d1r,
    j2d9pt,
    j2d9pt_gol,
    star2d3r,
    star3d2r,
    ac_iso_cd,
    box3d1r,
    j3d27pt,
)
