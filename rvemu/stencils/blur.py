"""The 3x3 Gaussian blur of an image, outside which everything is 0."""

from typing import Any

import numpy as np

from rvemu.stencils.arguments import Arguments
from rvemu.stencils.description import stencil
from rvemu.stencils.workload import Array, Inputs, Shape, Work, Workload, shape_text

CHANNELS = 4  # at most


@stencil
def _channel(a: Any) -> Any:
    corners = a[-1, -1] + a[-1, 1] + a[1, -1] + a[1, 1]
    sides = a[0, 1] + a[0, -1] + a[1, 0] + a[-1, 0]
    return (corners * 0.0625 + a[0, 0] * 0.25) + sides * 0.125


class Blur(Workload):
    name = "blur"
    summary = "3x3 Gaussian blur of an image"
    default_shape = (302, 499)
    grid = "image"
    pictured = ""

    def inputs(self, shape: Shape | None, dtype: np.dtype[Any], given: Inputs) -> dict[str, Array]:
        """A shape of rows and columns has the given image's channels, or else four."""
        arguments = Arguments(self.name, (self.grid,), given)
        own = arguments.shape(None, (*self.default_shape, CHANNELS), self.grid)
        shape = shape or own
        if len(shape) == 2:
            shape += own[2:]
        if len(shape) not in (2, 3) or shape[2:] > (CHANNELS,):
            arguments.refuse(
                f"an image has rows, columns and up to {CHANNELS} channels, not {shape_text(shape)}"
            )
        return {self.grid: arguments.array(self.grid, shape, dtype)}

    def reference(self, inputs: Inputs, steps: int) -> Array:
        image = inputs[self.grid]
        planes = np.moveaxis(np.atleast_3d(image), 2, 0)
        blurred = [_channel.reference({"a": np.pad(plane, 1)}, steps) for plane in planes]
        return np.stack(blurred, axis=2)[1:-1, 1:-1].reshape(image.shape)

    def work(self, inputs: Inputs, steps: int) -> Work:
        points = steps * inputs[self.grid].size
        return Work(points, points * _channel.flops, points * _channel.fpu_instructions)

    def picture(self, result: Array) -> Array:
        """Grey, or colours without their transparency."""
        pixels = np.atleast_3d(result)
        if pixels.shape[2] < 3:
            return pixels[:, :, 0]
        colours = pixels[:, :, :3].astype(np.float32)
        return colours / 255 if colours.max() > 2 else colours


blur = Blur()
