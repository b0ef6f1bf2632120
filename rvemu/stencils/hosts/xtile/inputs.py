"""The inputs of workloads that are no stencil."""

import math
import zlib
from collections.abc import Collection
from typing import Any

import numpy as np

from rvemu.stencils.description import MAX_CELLS
from rvemu.stencils.kernel import Job
from rvemu.stencils.workload import Array, Inputs, Shape, Workload, shape_text
from rvemu_asm.errors import InputError


def require_known(workload: Workload, given: Inputs, names: Collection[str]) -> None:
    for name in given:
        if name not in names:
            raise InputError(
                f"{workload.name}: no input is called '{name}'; it has {', '.join(names)}"
            )


def require_one_step(workload: Workload, job: Job) -> None:
    if job.steps != 1:
        raise InputError(f"{workload.name} has no time steps; leave --steps out")


def grid_shape(workload: Workload, shape: Shape | None, given: Inputs) -> Shape:
    if shape is None:
        return np.shape(given[workload.grid]) if workload.grid in given else workload.default_shape
    return shape


def require_size(workload: Workload, what: str, shape: Shape) -> None:
    if not shape or not 0 < math.prod(shape) <= MAX_CELLS:
        raise InputError(
            f"{workload.name}: {what} has from 1 to {MAX_CELLS:,} cells, not {shape_text(shape)}"
        )


def array(
    workload: Workload, name: str, shape: Shape, dtype: np.dtype[Any], given: Inputs
) -> Array:
    """The given array, checked and converted, or else a seeded one."""
    require_size(workload, f"'{name}'", shape)
    if name not in given:
        random = np.random.default_rng(zlib.crc32(name.encode()))
        if dtype.kind in "iu":
            return random.integers(0, np.iinfo(dtype).max, shape, dtype)
        return random.uniform(-1, 1, shape).astype(dtype)
    value = np.asarray(given[name])
    if not np.can_cast(value.dtype, np.float64, "same_kind"):
        raise InputError(f"{workload.name}: '{name}' must hold real numbers, not {value.dtype}")
    if value.shape != shape:
        raise InputError(
            f"{workload.name}: '{name}' must be {shape_text(shape)}, not {shape_text(value.shape)}"
        )
    with np.errstate(over="ignore", invalid="ignore"):
        return value.astype(dtype, order="C")
