"""An estimate of energy from event counts, fitted to the paper's two power figures.

Two figures can fix two costs: that of an FPU operation, with the traffic that feeds it, and that
of any other instruction. Clock and leakage are spread over both. It is no model of the silicon.
"""

from typing import NamedTuple

import numpy as np

from rvemu.studies.saris.figures import VARIANTS, figure

PAPER_CORES = 8
PAPER_GHZ = 1.0


class Events(NamedTuple):
    """Counts over a whole cluster."""

    fpu_operations: float
    other_instructions: float


class Costs(NamedTuple):
    """Picojoules for each of `Events`."""

    fpu_operation: float
    other_instruction: float

    def picojoules(self, events: Events) -> float:
        return float(np.dot(self, events))

    def milliwatts(self, events: Events, cycles: float = 1) -> float:
        return self.picojoules(events) / cycles * PAPER_GHZ


def paper_rates(variant: str) -> Events:
    """Events in a cycle of the authors' code, by their published utilisation and IPC."""
    fpu, issues = figure("fpu_utilisation", variant), figure("ipc", variant)
    return Events(PAPER_CORES * fpu, PAPER_CORES * (issues - fpu))


def fit() -> Costs:
    rates = [paper_rates(variant) for variant in VARIANTS]
    energies = [figure("power", variant) / PAPER_GHZ for variant in VARIANTS]
    return Costs(*map(float, np.linalg.solve(np.array(rates), np.array(energies))))
