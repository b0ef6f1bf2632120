"""Checking and converting the inputs of a workload that is no traced formula."""

import math
import zlib
from collections.abc import Collection
from typing import Any, NoReturn

import numpy as np

from rvemu.stencils.description import MAX_CELLS
from rvemu.stencils.workload import Array, Inputs, Shape, shape_text
from rvemu_asm.errors import InputError


class Arguments:
    """What a user gave to one workload."""

    def __init__(self, workload: str, names: Collection[str], given: Inputs) -> None:
        self._workload = workload
        self.given = {name: np.asarray(value) for name, value in given.items()}
        for name, value in self.given.items():
            if name not in names:
                self.refuse(f"no input is called '{name}'; it has {', '.join(names)}")
            if not np.can_cast(value.dtype, np.float64, "same_kind"):
                self.refuse(f"'{name}' must hold real numbers, not {value.dtype}")

    def refuse(self, reason: str) -> NoReturn:
        raise InputError(f"{self._workload}: {reason}")

    def first_shape(self, *names: str) -> Shape | None:
        return next((self.given[name].shape for name in names if name in self.given), None)

    def require_size(self, shape: Shape) -> None:
        if not 0 < math.prod(shape) <= MAX_CELLS:
            self.refuse(f"an array has from 1 to {MAX_CELLS:,} numbers, not {shape_text(shape)}")

    def array(self, name: str, shape: Shape, dtype: np.dtype[Any]) -> Array:
        """The given one, or else seeded values from 0 to 1."""
        self.require_size(shape)
        value = self.given.get(name)
        if value is None:
            value = np.random.default_rng(zlib.crc32(name.encode())).random(shape, np.float32)
        if value.shape != shape:
            self.refuse(f"'{name}' must be {shape_text(shape)}, not {shape_text(value.shape)}")
        with np.errstate(over="ignore"):
            return value.astype(dtype, order="C")

    def scalar(self, name: str, default: float, dtype: np.dtype[Any]) -> Array:
        value = self.given.get(name, np.array(default))
        if value.size != 1:
            self.refuse(f"'{name}' must be a scalar, not {shape_text(value.shape)}")
        with np.errstate(over="ignore"):
            return value.reshape(()).astype(dtype)
