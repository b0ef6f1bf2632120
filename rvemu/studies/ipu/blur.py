"""The Gaussian blur: its times, its phases, and its place under the roofline."""

from collections.abc import Mapping
from functools import partial
from statistics import median
from typing import Any, NamedTuple

from rvemu.machines import MachineSpec
from rvemu.machines.bandwidth import gigahertz
from rvemu.stencils.blur import blur
from rvemu.stencils.workload import Shape
from rvemu.studies import plots
from rvemu.studies.ipu.measure import Cost, Experiments, timed_run
from rvemu.studies.report import Report, Row, Table, comparison, joined, published

# By the authors' names: the end of our variant's name, and the bits of a number.
FORMATS = {"half4": ("", 16), "float2": ("", 32), "float": ("-scalar", 32)}
_BEST = {16: "half4", 32: "float2"}
_PHASES = ("compute", "rearrangement", "sync", "exchange")

Results = Mapping[str, Any]


class Steps(NamedTuple):
    """No step's time depends on the pixels, so two runs tell what any number of steps take."""

    first: Cost  # with the start and the end of the program
    further: Cost

    def cycles(self, steps: int) -> int:
        return self.first.cycles + (steps - 1) * self.further.cycles


def images() -> list[Shape]:
    """As rows and columns, the largest first."""
    shapes = {(entry["height"], entry["width"]) for entry in published("ipu", table="blur_times")}
    return sorted(shapes, key=lambda shape: -shape[0] * shape[1])


def _name(way: str, kind: str, shape: Shape) -> str:
    return f"blur, {shape[1]}x{shape[0]} {kind} {way}"


def experiments(machine: MachineSpec) -> Experiments:
    cases = [("direct", kind, images()[0]) for kind in FORMATS]
    cases += [("staged", kind, shape) for shape in images() for kind in FORMATS]
    return {_name(*case): partial(measure, machine, *case) for case in cases}


def measure(
    machine: MachineSpec, way: str, kind: str, shape: Shape, tile: Shape | None = None
) -> Steps:
    suffix, bits = FORMATS[kind]
    run = partial(timed_run, machine, blur, way + suffix, f"float{bits}", shape, tile=tile)
    first = Cost.of(run(1))
    done = run(2)
    done.require(done.compare())
    return Steps(first, Cost.of(done).beyond(first))


def _step(results: Results, way: str, kind: str) -> Cost:
    """One step on the largest image."""
    steps: Steps = results[_name(way, kind, images()[0])]
    return steps.further


def _phases(results: Results, kind: str) -> dict[str, int]:
    """Rearrangement is all that staging adds: the copies, and the loops around them."""
    staged, direct = _step(results, "staged", kind), _step(results, "direct", kind)
    cycles = direct.compute, staged.cycles - direct.cycles, staged.sync, staged.exchange
    return dict(zip(_PHASES, cycles, strict=True))


def points(machine: MachineSpec, results: Results) -> list[plots.Point]:
    costs = {kind: _step(results, "direct", kind) for kind in FORMATS}
    return [
        plots.Point(
            f"blur, {kind}",
            cost.intensity,
            cost.flops / cost.compute * gigahertz(machine),
            f"{FORMATS[kind][1]}-bit",
        )
        for kind, cost in costs.items()
    ]


def report(machine: MachineSpec, results: Results, bandwidths: Mapping[int, float]) -> Report:
    return joined(
        "", _times(machine, results), _breakdown(results), _headlines(machine, results, bandwidths)
    )


def _times(machine: MachineSpec, results: Results) -> Report:
    rows, cells = [], []
    entries = published("ipu", table="blur_times")
    for entry in sorted(entries, key=lambda entry: entry["height"] * entry["width"]):
        kind, shape = entry["variant"], (entry["height"], entry["width"])
        name = _name("staged", kind, shape)
        seconds = results[name].cycles(entry["steps"]) / gigahertz(machine) / 1e9
        row = Row.beside(entry, name, seconds)
        rows.append(row)
        times = (f"{1000 * time:.3f}" for time in (entry["value"], seconds))
        cells.append((f"{shape[1]}x{shape[0]}", kind, *times, f"{row.error:+.1%}", row.role))
    errors = [abs(row.error or 0) for row in rows]
    notes = [
        f"The median difference is {median(errors):.1%}, and the largest {max(errors):.1%}.",
        "Each is a first step and 199 times a second, both run on the whole chip.",
    ]
    columns = ("image", "vectors", "published", "measured", "difference", "role")
    table = Table("Gaussian blur, staged: milliseconds for 200 steps", columns, cells, notes)
    chart = plots.bars(
        "Gaussian blur, 200 steps",
        "ms",
        [f"{image} {kind}" for image, kind, *_ in cells],
        {
            "published": [1000 * (row.published or 0) for row in rows],
            "measured": [1000 * (row.measured or 0) for row in rows],
        },
    )
    return Report("", rows, [table], {"blur-times": chart})


def _breakdown(results: Results) -> Report:
    rows = []
    bars: dict[str, list[float | None]] = {phase: [] for phase in _PHASES}
    for kind in FORMATS:
        for phase, cycles in _phases(results, kind).items():
            (entry,) = published("ipu", table="blur_phases", variant=kind, phase=phase)
            rows.append(Row.beside(entry, f"blur, {kind}: {phase}", cycles))
            bars[phase] += [entry["value"], cycles]
    note = "Rearrangement is what a staged step takes beyond a direct one."
    table = comparison("The phases of one step on the largest image", rows, [note])
    groups = [f"{kind}, {whose}" for kind in FORMATS for whose in ("published", "measured")]
    chart = plots.bars("A blur step on the largest image", "cycles", groups, bars, stacked=True)
    return Report("", rows, [table], {"phases": chart})


def _headlines(machine: MachineSpec, results: Results, bandwidths: Mapping[int, float]) -> Report:
    def entry(quantity: str, **matching: Any) -> dict[str, Any]:
        (found,) = published("ipu", quantity=f"blur_{quantity}", **matching)
        return found

    def share(kind: str, phase: str) -> float:
        phases = _phases(results, kind)
        return 100 * phases[phase] / sum(phases.values())

    rows = []
    for bits in bandwidths:
        cost = _step(results, "direct", _BEST[bits])
        teraflops = cost.flops / cost.compute * gigahertz(machine) / 1000
        figures = {
            "intensity": cost.intensity,
            "ceiling": cost.intensity * bandwidths[bits] / 1000,
            "share_of_ceiling": 100 * teraflops / entry("ceiling", bits=bits)["value"],
        }
        rows += [
            Row.beside(entry(key, bits=bits), f"blur, {bits}-bit: {key.replace('_', ' ')}", value)
            for key, value in figures.items()
        ]
    rearranging = share("half4", "rearrangement")
    exchanging = max(share(kind, "exchange") for kind in FORMATS)
    rows += [
        Row.beside(entry("rearrangement_share"), "blur, half4: rearrangement share", rearranging),
        Row.beside(entry("exchange_share"), "blur: exchange share, at most", exchanging),
    ]
    return Report("", rows, [comparison("The blur under the roofline", rows)])
