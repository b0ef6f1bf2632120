"""Runs the probes: small programs whose cycles and outputs were measured on Snitch's RTL."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import rvemu

FOLDER = Path(__file__).parents[1] / "tests" / "data" / "probes"
MEASURED: dict[str, dict[str, Any]] = json.loads((FOLDER / "expected.json").read_text())


class Outcome(NamedTuple):
    """Its fields are named as in `MEASURED`."""

    results: list[int]
    total_cycles: int | None
    output_sha256: str


@cache
def program(name: str) -> rvemu.Program:
    return rvemu.assemble(
        FOLDER / f"{name}.S", defines={"SNITCH_NATIVE": 1}, script=FOLDER / "link.ld"
    )


def run(name: str, timed: bool = True) -> Outcome:
    machine = rvemu.Machine("snitch", timed=timed)
    machine.load(program(name))
    result = machine.run()
    if result.exit_code != 0:
        raise RuntimeError(f"a hart of {name} trapped")
    output = machine.read_bytes("output", MEASURED[name]["output_bytes"])
    results = machine.read("results", "uint32", len(MEASURED[name]["results"]))
    return Outcome(results.tolist(), result.cycles, hashlib.sha256(output).hexdigest())
