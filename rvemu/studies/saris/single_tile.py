"""The first part of the paper: one step over one tile, on one cluster."""

from collections.abc import Mapping
from statistics import geometric_mean
from typing import Any

from rvemu.machines import MachineSpec
from rvemu.stencils.hosts.snitch.measure import TileFigures
from rvemu.studies import plots
from rvemu.studies.report import Cell, Report, Row, Table, comparison
from rvemu.studies.saris import energy
from rvemu.studies.saris.figures import NAMES, VARIANTS, Case, entry, figure, row

Tiles = Mapping[Case, TileFigures]

_METHOD = (
    "Cycles are the slowest core's in the second call on a 64x64 or 16x16x16 tile, with the DMA "
    'running. "Theirs" is the authors\' code, built by stock clang and measured by us on the RTL; '
    "the paper gives no figures per kernel."
)
_DIFFERENCES = (
    "Our set-up differs from the authors' in our favour: the index lists are assembled in advance "
    "and cover a row of blocks, where theirs are built in the timed call and cover one block; each "
    "core takes an equal stretch of blocks; and rows or planes are padded by two cells against "
    "bank conflicts. Against us, our utilisation counts useful work alone, over the slowest core."
)
_BASELINE = (
    "Our base is assembly that loads each cell once for a 2x2 block and keeps four sums in flight; "
    "theirs is compiler output. A better baseline leaves the streams less to gain, so the speed-up "
    "over ours is lower than the published one, and that over theirs higher."
)
_ENERGY = (
    "Energy is an estimate and no more: {0.fpu_operation:.1f} pJ per FPU operation and "
    "{0.other_instruction:.1f} pJ per other instruction, fitted to the two published power figures."
)


def _events(tile: TileFigures) -> energy.Events:
    return energy.Events(tile.fpu_operations, tile.instructions - tile.fpu_operations)


def _kernels(tiles: Tiles, costs: energy.Costs) -> list[dict[str, Any]]:
    def described(name: str, variant: str) -> dict[str, Any]:
        tile, theirs = tiles[name, variant], entry("cycles", variant, name)
        return {
            "kernel": name,
            "variant": variant,
            **tile._asdict(),
            "speedup": tiles[name, "base"].cycles / tile.cycles,
            "speedup_over_authors_base": figure("cycles", "base", name) / tile.cycles,
            "estimated_nanojoules": costs.picojoules(_events(tile)) / 1000,
            "estimated_milliwatts": costs.milliwatts(_events(tile), tile.cycles),
            "authors_cycles": theirs["value"],
            "authors_speedup": figure("cycles", "base", name) / theirs["value"],
            "authors_fpu_utilisation": theirs["fpu_utilisation"],
            "authors_ipc": theirs["ipc"],
        }

    return [described(name, variant) for name in NAMES for variant in VARIANTS]


class _Columns:
    """One figure for each of the ten kernels."""

    def __init__(self, kernels: list[dict[str, Any]]) -> None:
        self._kernels = kernels

    def __call__(self, key: str, variant: str = "saris") -> list[float]:
        return [kernel[key] for kernel in self._kernels if kernel["variant"] == variant]

    def mean(self, key: str, variant: str = "saris") -> float:
        return geometric_mean(self(key, variant))


def _table(column: _Columns, variant: str, machine: MachineSpec) -> Table:
    formats = {
        ("cycles", "cycles"): ",.0f",
        ("theirs", "authors_cycles"): ",.0f",
        ("FPU", "fpu_utilisation"): ".1%",
        ("theirs", "authors_fpu_utilisation"): ".1%",
        ("IPC", "ipc"): ".2f",
        ("theirs", "authors_ipc"): ".2f",
        ("nJ", "estimated_nanojoules"): ",.0f",
    }
    if variant == "saris":
        formats["speed-up", "speedup"] = ".2f"
        formats["theirs", "authors_speedup"] = ".2f"
        formats["over their base", "speedup_over_authors_base"] = ".2f"
    columns: list[list[Cell]] = [[*NAMES, "geom. mean"]]
    for (_, key), style in formats.items():
        values = [*column(key, variant), column.mean(key, variant)]
        columns.append([format(value, style) for value in values])
    headings = ["kernel", *(heading for heading, _ in formats)]
    title = f"One tile on {machine.name}: {variant}"
    notes = [_METHOD] if variant == VARIANTS[-1] else []
    return Table(title, headings, list(zip(*columns, strict=True)), notes)


def _rows(column: _Columns, costs: energy.Costs) -> list[Row]:
    speedups = column("speedup")
    energies = (column("estimated_nanojoules", variant) for variant in VARIANTS)
    gains = [base / saris for base, saris in zip(*energies, strict=True)]
    rows = [
        row("speed-up", geometric_mean(speedups), "speedup"),
        row("speed-up, least", min(speedups), "speedup_min"),
        row("speed-up, most", max(speedups), "speedup_max"),
        row("speed-up over the authors' base", column.mean("speedup_over_authors_base"), "speedup"),
    ]
    for name, key in (("FPU utilisation", "fpu_utilisation"), ("IPC", "ipc")):
        rows += [row(name, column.mean(key, variant), key, variant) for variant in VARIANTS]
    for variant in VARIANTS:
        fitted = costs.milliwatts(energy.paper_rates(variant))
        rows.append(row("power at the published rates", fitted, "power", variant))
    for variant in VARIANTS:
        ours, theirs = column.mean("estimated_milliwatts", variant), figure("power", variant)
        rows.append(Row(f"estimated power of our code, {variant}", theirs, ours, "context", "mW"))
    return [
        *rows,
        row("estimated energy gain", geometric_mean(gains), "energy_gain"),
        row("estimated energy gain, least", min(gains), "energy_gain_min"),
        row("estimated energy gain, most", max(gains), "energy_gain_max"),
    ]


def _charts(column: _Columns) -> dict[str, plots.Chart]:
    def beside_theirs(title: str, key: str, scale: float = 1) -> plots.Chart:
        series = {
            f"{variant}, {whose}": [scale * value for value in column(prefix + key, variant)]
            for variant in VARIANTS
            for whose, prefix in (("authors'", "authors_"), ("ours", ""))
        }
        levels = {f"published mean, {v}": scale * figure(key, v) for v in VARIANTS[::-1]}
        return plots.bars(f"{title} on one tile", title, NAMES, series, levels)

    speedups = {
        "authors' saris over their base": column("authors_speedup"),
        "ours over our base": column("speedup"),
        "ours over their base": column("speedup_over_authors_base"),
    }
    mean = {"published mean": figure("speedup")}
    energies = {variant: column("estimated_nanojoules", variant) for variant in VARIANTS}
    return {
        "speedup": plots.bars("Speed-up on one tile", "speed-up", NAMES, speedups, mean),
        "utilisation": beside_theirs("FPU utilisation (%)", "fpu_utilisation", 100),
        "ipc": beside_theirs("Instructions per cycle", "ipc"),
        "energy": plots.bars("Energy for one tile (an estimate)", "nJ", NAMES, energies),
    }


def report(tiles: Tiles, machine: MachineSpec) -> Report:
    costs = energy.fit()
    kernels = _kernels(tiles, costs)
    column = _Columns(kernels)
    rows = _rows(column, costs)
    notes = [_BASELINE, _DIFFERENCES, _ENERGY.format(costs)]
    tables = [_table(column, variant, machine) for variant in VARIANTS]
    tables.append(comparison("One tile: geometric means and ranges", rows, notes))
    return Report("", rows, tables, _charts(column), extra={"kernels": kernels})
