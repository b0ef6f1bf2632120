"""What a run gives back."""

from typing import Any, NamedTuple

from rvemu.analysis.statistics import HartStatistics, as_json

STATISTICS_VERSION = 1


class Result(NamedTuple):
    machine: str
    exit_code: int | None  # None if the program has not ended
    instructions: int  # on all harts, every repetition of a hardware loop included
    cycles: int | None  # None if untimed
    host_seconds: float
    stdout: str
    warnings: tuple[str, ...]
    harts: tuple[HartStatistics, ...]

    def statistics(self) -> dict[str, Any]:
        """What `rvemu run --stats` writes."""
        fields = {name: value for name, value in self._asdict().items() if name != "stdout"}
        return {"version": STATISTICS_VERSION, **as_json(fields)}

    def __repr__(self) -> str:
        return (
            f"Result(exit_code={self.exit_code}, instructions={self.instructions}, "
            f"cycles={self.cycles})"
        )
