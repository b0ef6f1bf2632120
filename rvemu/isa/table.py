"""Every built-in instruction. An extension is found by being defined in this folder."""

import importlib
import os

from rvemu.isa.callout import CALL_OUT
from rvemu.isa.define import Extension, Op


def _discover() -> dict[str, Extension]:
    files = sorted(os.listdir(os.path.dirname(__file__)))
    names = [file[:-3] for file in files if file.endswith(".py") and not file.startswith("_")]
    modules = [importlib.import_module(f"rvemu.isa.{name}") for name in names]
    values = [value for module in modules for value in vars(module).values()]
    return {value.name: value for value in values if isinstance(value, Extension)}


EXTENSIONS = _discover()
_OWN = (
    op
    for extension in EXTENSIONS.values()
    for op in (*extension.ops, *extension.special_cases)
    if op.extension == extension.name  # the rest are borrowed
)
OPS: tuple[Op, ...] = (*_OWN, CALL_OUT)
