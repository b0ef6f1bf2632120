"""Folds a grid of one or three dimensions into the two that the tile FPU's runtimes work on."""

import dataclasses
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rvemu.stencils.description import MAX_CELLS, Stencil
from rvemu.stencils.expression import Expression, Load, as_expression
from rvemu.stencils.kernel import Job
from rvemu.stencils.workload import Array, shape_text
from rvemu_asm.errors import InputError

# Further arrays, with names that no user's can have.
BOUNDARY = "<boundary>"  # the fixed cells' values, and NaN at the computed ones
LOST = "<lost>"  # NaN at the fixed cells that are NaN themselves, and -0 elsewhere


class _Outline(Stencil):
    """Tells a runtime which cells are read. Its offsets may be longer than a user's."""

    def __post_init__(self) -> None:
        pass


class Folded(NamedTuple):
    stencil: Stencil
    job: Job
    offset: Callable[[Load], tuple[int, ...]]  # rows and columns
    unfold: Callable[[Array], Array]
    notes: tuple[str, ...] = ()


def fold(stencil: Stencil, job: Job, row_for: Callable[[int, int], int]) -> Folded:
    """`row_for` gives a good width for so many cells in one dimension, with so much overlap."""
    shape = job.inputs[stencil.grid].shape
    if stencil.dimensions == 2:
        return Folded(stencil, job, lambda load: load.offset, lambda grid: grid)
    if not all(stencil.interior_shape(shape)):
        job = dataclasses.replace(job, steps=0)
    # Each step spoils a rim as wide as the reach, so a periodic grid starts with one for each.
    rounds = job.steps * (stencil.boundary == "periodic")
    rims = [(rounds * below, rounds * above) for below, above in stencil.reach()]
    wrapped = tuple(size + sum(rim) for size, rim in zip(shape, rims, strict=True))
    if math.prod(wrapped) > MAX_CELLS:
        raise InputError(f"{job.steps:,} periodic steps would need a grid of {shape_text(wrapped)}")
    arrays = {name: np.pad(job.inputs[name], rims, "wrap") for name in stencil.arrays}
    if stencil.dimensions == 1:
        folded = _into_rows(stencil, job, arrays, row_for)
    else:
        folded = _planes_as_rows(stencil, job, arrays)
    own = tuple(slice(rim[0], rim[0] + size) for size, rim in zip(shape, rims, strict=True))
    return folded._replace(unfold=lambda grid: np.array(folded.unfold(grid)[own]))


def _outline(
    stencil: Stencil, job: Job, arrays: dict[str, Array], offset: Callable[[Load], tuple[int, ...]]
) -> tuple[Stencil, Job]:
    loads: list[Expression] = [Load(load.array, offset(load)) for load in stencil.loads]
    loads += (Load(name, (0, 0)) for name in arrays)
    formula = as_expression(sum(loads))
    outline = _Outline(stencil.name, "", formula, tuple(arrays), {}, "fixed", stencil.previous)
    return outline, dataclasses.replace(job, inputs=arrays)


def _into_rows(
    stencil: Stencil, job: Job, arrays: dict[str, Array], row_for: Callable[[int, int], int]
) -> Folded:
    """The rows overlap by as much as all the steps spoil at their ends."""
    ((below, above),), size = stencil.reach(), len(arrays[stencil.grid])
    overlap = job.steps * (below + above)
    width = min(row_for(size, overlap) + below + above, size)
    starts = np.array([*range(0, size - width, max(width - overlap, 1)), size - width])
    cells = starts[:, None] + np.arange(width)

    def offset(load: Load) -> tuple[int, ...]:
        return (0, *load.offset)

    def unfold(rows: Array) -> Array:
        line = np.empty(size, rows.dtype)
        for start, row in zip(starts, rows, strict=True):
            spoilt = job.steps * below if start else 0
            line[start + spoilt : start + width] = row[spoilt:]
        return line

    rows = {name: values[cells] for name, values in arrays.items()}
    notes = (f"cut into {len(starts):,} overlapping rows of {width:,}",) * (len(starts) > 1)
    return Folded(*_outline(stencil, job, rows, offset), offset, unfold, notes)


def _planes_as_rows(stencil: Stencil, job: Job, arrays: dict[str, Array]) -> Folded:
    """The fixed cells inside such a row are computed with the rest, and then put back."""
    grid, reach = arrays[stencil.grid], stencil.reach()

    def halo(axes: tuple[int, int, int]) -> int:
        return int(sum(reach[axes[1]]) * grid.shape[axes[2]])

    axes = min(((0, 1, 2), (0, 2, 1), (1, 0, 2), (1, 2, 0), (2, 0, 1), (2, 1, 0)), key=halo)
    turned = tuple(grid.shape[axis] for axis in axes)

    def offset(load: Load) -> tuple[int, ...]:
        z, y, x = (load.offset[axis] for axis in axes)
        return z, y * turned[2] + x

    if stencil.boundary == "fixed":
        fixed = np.ones(grid.shape, bool)
        fixed[stencil.interior(grid.shape)] = False
        nan, zero = np.array(np.nan, grid.dtype), np.array(-0.0, grid.dtype)
        arrays[BOUNDARY] = np.where(fixed, grid, nan)
        if (lost := fixed & np.isnan(grid)).any():
            arrays[LOST] = np.where(lost, nan, zero)
    rows = {
        name: np.ascontiguousarray(values.transpose(axes)).reshape(turned[0], -1)
        for name, values in arrays.items()
    }

    def unfold(rows: Array) -> Array:
        return rows.reshape(turned).transpose(np.argsort(axes))

    note = f"each plane of {shape_text(turned[1:])} is taken as one row"
    return Folded(*_outline(stencil, job, rows, offset), offset, unfold, (note,))
