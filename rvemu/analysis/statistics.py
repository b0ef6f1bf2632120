"""Figures for each hart, from the engine's counters."""

from typing import Any, NamedTuple

from rvemu.engine.state import Hart
from rvemu.machines.build import Engine


class HartStatistics(NamedTuple):
    id: int
    role: str
    instructions: int
    flops: int | None  # these three are None unless the run was timed or counted
    bytes_loaded: int | None
    bytes_stored: int | None


def work_of(hart: Hart) -> tuple[int, int, int] | tuple[None, None, None]:
    """FLOPs, bytes loaded and bytes stored."""
    if not hart.counted:
        return None, None, None
    sections = hart.sections
    flops = loaded = stored = 0
    for section in list(sections.all[0 : sections.number + 1]):
        flops += section.flops
        loaded += section.bytes_loaded
        stored += section.bytes_stored
    return flops, loaded, stored


def hart_statistics(engine: Engine, hart: Hart) -> HartStatistics:
    work = work_of(hart)
    return HartStatistics(hart.id, engine.role_of(hart), hart.retired + hart.repeats, *work)


def as_json(value: Any) -> Any:
    value = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    return [as_json(item) for item in value] if isinstance(value, tuple) else value
