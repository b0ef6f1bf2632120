"""The STREAM triad, McCalpin's measure of memory bandwidth."""

from typing import Any

import numpy as np

from rvemu.stencils.arguments import Arguments
from rvemu.stencils.workload import Array, Inputs, Shape, Work, Workload, limits, shape_text


class Triad(Workload):
    """Each step works out the same `a` again."""

    name = "triad"
    summary = "STREAM: b + q*c"
    default_shape = (4096,)
    grid = "b"

    def inputs(self, shape: Shape | None, dtype: np.dtype[Any], given: Inputs) -> dict[str, Array]:
        arguments = Arguments(self.name, ("b", "c", "q"), given)
        shape = arguments.shape(shape, self.default_shape, "b", "c")
        if len(shape) != 1:
            arguments.refuse(f"the arrays have one dimension, not {shape_text(shape)}")
        arrays = {name: arguments.array(name, shape, dtype) for name in "bc"}
        return arrays | {"q": arguments.scalar("q", 0.4, dtype)}

    def reference(self, inputs: Inputs, steps: int) -> Array:
        with np.errstate(all="ignore"):
            return inputs["b"] + inputs["q"] * inputs["c"] if steps else np.zeros_like(inputs["b"])

    def tolerance(self, inputs: Inputs, steps: int) -> Array:
        """A fused multiply-add does not round the product."""
        number = limits(inputs["b"].dtype)
        b, c, q = (np.abs(inputs[name].astype(np.float64)) for name in "bcq")
        with np.errstate(all="ignore"):
            terms = np.nan_to_num(b + q * c, nan=0.0, posinf=0.0)
        error = 2 * float(number.eps) * terms + float(number.smallest_normal)
        return np.where(terms > float(number.max), np.inf, error)

    def work(self, inputs: Inputs, steps: int) -> Work:
        points = steps * len(inputs["b"])
        return Work(points, 2 * points, points)


triad = Triad()
