"""Lowers the compiled subset of Python (docs/subset.md) to C."""

from lowering.program import lower
from lowering.types import Refusal

__all__ = ["Refusal", "lower"]
