"""The paper's kernels and figures, by name."""

from typing import Any

from rvemu.stencils.library import SARIS
from rvemu.studies.report import Row, published

NAMES = tuple(stencil.name for stencil in SARIS)
VARIANTS = ("base", "saris")
Case = tuple[str, str]  # a kernel and a variant


def entry(quantity: str, variant: str | None = None, kernel: str | None = None) -> dict[str, Any]:
    (found,) = published("saris", quantity=quantity, variant=variant, kernel=kernel)
    return found


def figure(quantity: str, variant: str | None = None, kernel: str | None = None) -> float:
    return float(entry(quantity, variant, kernel)["value"])


def row(name: str, measured: float, quantity: str, variant: str | None = None) -> Row:
    return Row.beside(entry(quantity, variant), f"{name}, {variant}" if variant else name, measured)
