"""Lattice Boltzmann: the authors' check values, the balance of the load, and a flow to look at."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rvemu.machines import MachineSpec, load_machine
from rvemu.machines.bandwidth import gigahertz
from rvemu.stencils.lbm import lbm, velocity, walls
from rvemu.stencils.workload import Array, Inputs, Shape
from rvemu.studies import plots
from rvemu.studies.ipu.measure import Cost, Experiments, timed_run
from rvemu.studies.report import Report, Row, Table, comparison, published

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STEPS = 100
SHAPES = ((1024, 1024), (256, 256), (256, 128), (128, 128))  # as rows and columns
PICTURE = "lbm, the picture"
_PICTURE_SHAPE, _PICTURE_STEPS, _PICTURE_TILES = (48, 80), 3000, 12

Results = Mapping[str, Any]


class Outcome(NamedTuple):
    cost: Cost
    cells: int  # over all steps
    mean_speeds: list[float]
    load_balance: float
    mass_drift: float


class Flow(NamedTuple):
    velocity: Array
    obstacles: Array


def problem(shape: Shape) -> Inputs:
    """One of the authors' four."""
    obstacles = walls(shape)
    if shape == (256, 128):
        obstacles[[0, -1], 1:-1] = False
        obstacles[127] = True
    if shape == (1024, 1024):
        obstacles[:, 341] = True
    return {"obstacles": obstacles, "accel": np.array(0.01 if shape == (1024, 1024) else 0.005)}


def _name(shape: Shape) -> str:
    return f"lbm, {shape[1]}x{shape[0]}"


def experiments(machine: MachineSpec) -> Experiments:
    checks: Experiments = {_name(shape): partial(measure, machine, shape) for shape in SHAPES}
    return checks | {PICTURE: partial(flow, machine)}


def measure(machine: MachineSpec, shape: Shape, steps: int = STEPS) -> Outcome:
    done = timed_run(machine, lbm, "fused", "float32", shape, steps, problem(shape))
    before, after = (cells.sum(dtype=np.float64) for cells in (done.job.inputs["f"], done.output))
    speeds, balance = map(done.figures.get, ("mean_speed", "load_balance"))
    assert speeds and balance
    return Outcome(Cost.of(done), done.work.points, speeds, balance, float(after / before - 1))


def flow(machine: MachineSpec, steps: int = _PICTURE_STEPS) -> Flow:
    """A cavity with a disc in it. A few tiles do, and have less to exchange."""
    obstacles = walls(_PICTURE_SHAPE)
    y, x = np.indices(_PICTURE_SHAPE)
    obstacles |= np.hypot(y - 31, x - 34) < 6
    few = load_machine(machine, {"clusters.count": _PICTURE_TILES})
    given = {"obstacles": obstacles, "accel": np.array(0.01)}
    done = timed_run(few, lbm, "fused", "float32", _PICTURE_SHAPE, steps, given)
    done.require(done.compare())
    return Flow(velocity(done.output), obstacles)


def point(machine: MachineSpec, results: Results) -> plots.Point:
    cost: Cost = results[_name(SHAPES[0])].cost
    rate = cost.flops / cost.compute * gigahertz(machine)
    return plots.Point("lattice Boltzmann", cost.intensity, rate, "32-bit")


def report(machine: MachineSpec, results: Results, bandwidth: float) -> Report:
    speeds, cells = [], []
    for entry in published("ipu", table="lbm_check"):
        name, step = _name((entry["ny"], entry["nx"])), entry["step"]
        ours = results[name].mean_speeds[step - 1]
        row = Row.beside(entry, f"{name}: mean speed in step {step}", ours)
        speeds.append(row)
        cells.append((name, step, f"{row.published:.6e}", f"{ours:.6e}", f"{row.error:+.1e}"))
    columns = ("", "step", "published", "measured", "difference")
    runs = {_name(shape): results[_name(shape)] for shape in reversed(SHAPES)}
    loads = [
        (name, f"{run.load_balance:.1%}", run.cost.cycles // STEPS, f"{run.mass_drift:+.1e}")
        for name, run in runs.items()
    ]
    timing = _timing(machine, results, bandwidth)
    tables = [
        Table("Lattice Boltzmann: the mean speed of the fluid", columns, cells),
        Table(
            f"Lattice Boltzmann: {STEPS} steps",
            ("", "load balance", "cycles a step", "change of mass"),
            loads,
            ["Load balance is the mean of the workers' cells over the most that one has."],
        ),
        comparison(
            "Lattice Boltzmann: speed",
            timing,
            [
                "The published kernel spills registers, so it moves nine times our bytes. Ours "
                "loads single words, and is bound by its arithmetic. The two cannot agree."
            ],
        ),
    ]
    extra = {"load_balance": {name: run.load_balance for name, run in runs.items()}}
    return Report("", [*speeds, *timing], tables, {"flow": _draw(results[PICTURE])}, (), extra)


def _timing(machine: MachineSpec, results: Results, bandwidth: float) -> list[Row]:
    def share_of_ceiling(run: Outcome) -> float:
        return 100 * run.cost.bytes / run.cost.compute * gigahertz(machine) / bandwidth

    def row(quantity: str, name: str, ours: float, **matching: Any) -> Row:
        (entry,) = published("ipu", quantity=f"lbm_{quantity}", **matching)
        return Row.beside(entry, f"lbm: {name}", ours)

    largest, smaller = (results[_name(shape)] for shape in SHAPES[:2])
    cost = largest.cost
    return [
        row("flop_per_cell", "work per cell", cost.flops / largest.cells),
        row("bytes_per_cell", "traffic per cell", cost.bytes / largest.cells),
        row("intensity", "intensity", cost.intensity),
        row(
            "share_of_ceiling",
            "share of ceiling, largest",
            share_of_ceiling(largest),
            size="largest",
        ),
        row(
            "share_of_ceiling",
            "share of ceiling, smaller",
            share_of_ceiling(smaller),
            size="smaller",
        ),
        row(
            "noncompute_share",
            "time outside compute",
            100 - 100 * cost.compute / cost.cycles,
            ipus=1,
        ),
    ]


def _draw(flow: Flow) -> plots.Chart:
    def draw(figure: "Figure") -> None:
        from matplotlib import colormaps
        from matplotlib.colors import PowerNorm

        u, v = (np.ma.array(flow.velocity[..., axis], mask=flow.obstacles) for axis in (0, 1))
        axes = figure.subplots()
        colours = colormaps["viridis"].with_extremes(bad="0.6")
        image = axes.imshow(np.ma.hypot(u, v), colours, PowerNorm(0.5), origin="lower")
        rows, columns = map(np.arange, flow.obstacles.shape)
        axes.streamplot(columns, rows, u, v, 1.6, linewidth=0.6, color="white", arrowsize=0.7)
        title = f"Lattice Boltzmann after {_PICTURE_STEPS:,} steps, driven along the top"
        axes.set(title=title, xlabel="x", ylabel="y")
        figure.colorbar(image, label="speed (cells a step)", shrink=0.85)

    return draw
