"""How near the predictions come, and what may lie behind the rows that nothing explains."""

from collections.abc import Callable, Sequence
from statistics import median
from typing import Any, NamedTuple

from rvemu.studies.report import Cell, Row, Table

CALIBRATION_TARGET = 0.05
MOST_GAIN_FROM_4_TO_8_CORES = 0.25


class Target(NamedTuple):
    name: str
    table: str
    median: float | None
    worst: float
    covers: Callable[[dict[str, Any]], bool] = lambda row: True


def _speed(row: dict[str, Any]) -> bool:
    return bool(row["quantity"] == "performance")


TARGETS = (
    Target("I", "I", None, 0.15),
    Target("II", "II", None, 0.20),
    Target("III", "III", 0.08, 0.40),
    Target("IV", "IV", 0.08, 0.40),
    Target("V", "V", None, 0.30),
    Target("VI", "VI", 0.12, 0.20),
    Target("VII", "VII", 0.20, 0.45),
    Target("VIII, one core", "VIII", None, 0.10, lambda r: _speed(r) and r["total_cores"] == 1),
    Target("VIII, one card", "VIII", 0.15, 0.35, lambda r: _speed(r) and r["cards"] == 1),
    Target("VIII, 2 and 4 cards", "VIII", None, 0.15, lambda r: _speed(r) and r["cards"] > 1),
    Target("VIII, energy", "VIII", 0.15, 0.40, lambda r: not _speed(r)),
)


class Verdict(NamedTuple):
    name: str
    rows: int
    median: float
    worst: float
    median_target: float | None
    worst_target: float

    @property
    def met(self) -> bool:
        return self.worst <= self.worst_target and self.median <= (self.median_target or self.worst)


def _verdict(name: str, errors: Sequence[float], typical: float | None, worst: float) -> Verdict:
    return Verdict(name, len(errors), median(errors), max(errors), typical, worst)


def _errors(rows: Sequence[Row]) -> list[float]:
    return [abs(row.error) for row in rows if row.error is not None]


def verdicts(rows: Sequence[Row]) -> list[Verdict]:
    calibrated = _errors([row for row in rows if row.role == "calibrate"])
    found = [_verdict("calibration rows", calibrated, None, CALIBRATION_TARGET)]
    judged = [r for r in rows if r.role == "predict" and r.details.get("flag") != "unexplained"]
    for target in TARGETS:
        own = [row for row in judged if row.details["table"] == target.table]
        errors = _errors([row for row in own if target.covers(dict(row.details))])
        found.append(_verdict(target.name, errors, target.median, target.worst))
    times = {
        (row.details["page_bytes"], row.details["cores"]): row.measured
        for row in rows
        if row.details["table"] == "VII" and row.measured
    }
    gains = [times[page, 4] / time - 1 for (page, cores), time in times.items() if cores == 8]
    return [
        *found,
        _verdict("VII, gain from 4 to 8 cores", gains, None, MOST_GAIN_FROM_4_TO_8_CORES),
    ]


def table(found: Sequence[Verdict]) -> Table:
    def percent(fraction: float | None, digits: int = 0) -> Cell:
        return None if fraction is None else f"{fraction:.{digits}%}"

    cells = [
        (
            verdict.name,
            verdict.rows,
            percent(verdict.median, 1),
            percent(verdict.median_target),
            percent(verdict.worst, 1),
            percent(verdict.worst_target),
            "yes" if verdict.met else "NO",
        )
        for verdict in found
    ]
    notes = [
        "Rows marked as unexplained are left out. The model's form was chosen with all the tables "
        "in view, so a predicted row is one that was not fitted; it is no blind test."
    ]
    columns = ("", "rows", "median error", "target", "worst", "target", "met")
    return Table("Accuracy", columns, cells, notes)


class WhatIf(NamedTuple):
    """Another reading of a row. It is run for comparison, and changes no figure above."""

    row: dict[str, Any]  # picks the published row
    reading: str
    changes: dict[str, Any] = {}  # noqa: RUF012
    bytewise_copies: bool = False


WHAT_IFS = (
    WhatIf({"version": "initial"}, "every copy goes byte by byte", bytewise_copies=True),
    WhatIf({"version": "write_optimised"}, "every copy goes byte by byte", bytewise_copies=True),
    WhatIf({"table": "II", "write": True}, "a barrier after each write", {"version": "initial"}),
    WhatIf({"total_cores": 8, "quantity": "performance"}, "8 cores, as 2 x 4", {"cores_y": 2}),
)

EXPLANATIONS = (
    "Table I. The reader's copies take nearly all of a batch, so neither the writer's barriers "
    "nor double buffering can change much. The two slow rows come near if all four copies went "
    "byte by byte in those versions, and two went by words in the last. Nothing published says so, "
    "and it leaves the 11% between the two unexplained.",
    "Table II. The published write-only row lies between a barrier for each batch and one for each "
    "write. With everything on (Table I), the card is faster than with reads and copies alone.",
    "Tables III and IV. A read with its own barrier costs about 900 cycles at 64 bytes and about "
    "520 at 1024. `short_read_latency` describes that step, and does not explain it.",
    "Table IV. Each halving of a scattered write doubles the time, down to 8 bytes; 4 bytes would "
    "take 1.1 s by that rule, and 0.715 s is published.",
    "Table VIII. Two cores are published as 2.34 times one, but nine strips allow them 1.8.",
)
