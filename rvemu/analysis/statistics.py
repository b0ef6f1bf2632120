"""Figures for each hart, from the engine's counters."""

from typing import Any, NamedTuple

from rvemu.engine.state import Hart
from rvemu.machines.build import Engine


class HartStatistics(NamedTuple):
    id: int
    role: str
    instructions: int


def hart_statistics(engine: Engine, hart: Hart) -> HartStatistics:
    return HartStatistics(hart.id, engine.role_of(hart), hart.retired + hart.repeats)


def as_json(value: Any) -> Any:
    value = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    return [as_json(item) for item in value] if isinstance(value, tuple) else value
