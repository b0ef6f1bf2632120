"""Checking and converting a workload's inputs, and seeding those that are not given."""

import math
import zlib
from collections.abc import Callable, Collection
from typing import Any, NoReturn

import numpy as np

from rvemu.api.values import as_array
from rvemu.stencils.workload import Array, Inputs, Shape, shape_text
from rvemu_asm.errors import InputError

MAX_CELLS = 1 << 27

Draw = Callable[[np.random.Generator, Shape, np.dtype[Any]], Array]


def fractions(random: np.random.Generator, shape: Shape, dtype: np.dtype[Any]) -> Array:
    return random.random(shape, np.float32)


def centred(random: np.random.Generator, shape: Shape, dtype: np.dtype[Any]) -> Array:
    """From -1 to 1, or any of an integer type's values from 0 up."""
    if dtype.kind in "iu":
        return random.integers(0, np.iinfo(dtype).max, shape, dtype)
    return random.uniform(-1, 1, shape)


class Arguments:
    """What a user gave to one workload."""

    def __init__(self, workload: str, names: Collection[str], given: Inputs) -> None:
        self._workload = workload
        self.given = {name: as_array(value) for name, value in given.items()}
        for name, value in self.given.items():
            if name not in names:
                self.refuse(f"no input is called '{name}'; it has {', '.join(names)}")
            if not np.can_cast(value.dtype, np.float64, "same_kind"):
                self.refuse(f"'{name}' must hold real numbers, not {value.dtype}")

    def refuse(self, reason: str) -> NoReturn:
        raise InputError(f"{self._workload}: {reason}")

    def shape(self, asked: Shape | None, default: Shape, *names: str) -> Shape:
        """The one asked for, or else that of the first of `names` that is given."""
        shapes = (self.given[name].shape for name in names if name in self.given)
        return asked or next(shapes, default)

    def require_size(self, shape: Shape, what: str = "an array") -> None:
        if not shape or not 0 < math.prod(shape) <= MAX_CELLS:
            self.refuse(f"{what} has from 1 to {MAX_CELLS:,} cells, not {shape_text(shape)}")

    def array(self, name: str, shape: Shape, dtype: np.dtype[Any], draw: Draw = fractions) -> Array:
        """The given one, or else one drawn with its name as the seed. A scalar has the shape ()."""
        if shape:
            self.require_size(shape, f"'{name}'")
        if (value := self.given.get(name)) is None:
            random = np.random.default_rng(zlib.crc32(name.encode()))
            return np.asarray(draw(random, shape, dtype)).astype(dtype, copy=False)
        if not shape and value.size == 1:
            value = value.reshape(())
        if value.shape != shape:
            self.refuse(f"'{name}' must be {shape_text(shape)}, not {shape_text(value.shape)}")
        with np.errstate(over="ignore", invalid="ignore"):
            return value.astype(dtype, order="C")

    def scalar(self, name: str, default: float, dtype: np.dtype[Any]) -> Array:
        return self.array(name, (), dtype, lambda *_: np.array(default))
