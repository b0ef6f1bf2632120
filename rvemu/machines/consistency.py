"""The rules of a machine file that span several tables."""

from collections.abc import Iterator
from itertools import combinations

from rvemu.machines.extensions import known_extensions
from rvemu.machines.parts import PARTS, TIMING_MODELS
from rvemu.machines.spec import MOST_HARTS, MachineSpec


def objections(spec: MachineSpec) -> Iterator[tuple[str, str]]:
    """Each key that cannot stand, and why."""
    if not spec.name.isprintable():  # it goes into the comments of generated code
        yield "name", "a machine's name is one line of printable text"
    harts = len(spec.roles) * spec.clusters.count
    if not 1 <= harts <= MOST_HARTS:
        key = "clusters.count" if harts else "cores"
        yield key, f"a machine has 1 to {MOST_HARTS} harts, not {harts}"
    if not spec.main_memory and not spec.scratchpad:
        yield "main_memory", "a machine needs a main memory or a scratchpad"
    extensions = known_extensions(spec)
    for role, cores in spec.cores.items():
        for name in cores.extensions:
            if name not in extensions:
                known = ", ".join(extensions)
                yield (
                    f"cores.{role}.extensions",
                    f"there is no extension {name!r}; there are {known}",
                )
    if spec.timing and spec.timing.model not in TIMING_MODELS:
        yield "timing.model", f"the timing models are {', '.join(TIMING_MODELS)}"
    yield from _address_map(spec)
    for part in PARTS:
        yield from part.objections(spec)


def _address_map(spec: MachineSpec) -> Iterator[tuple[str, str]]:
    ranges: dict[str, tuple[int, int]] = {}
    clusters = spec.clusters
    if spec.main_memory:
        ranges["main_memory"] = spec.main_memory.base, spec.main_memory.size
    if spec.scratchpad:
        ranges["scratchpad"] = spec.scratchpad.base, spec.cluster_size * spec.reachable_clusters
        if clusters.alias:
            ranges["clusters.alias"] = clusters.alias, spec.cluster_size
        if sum(ranges["scratchpad"]) > 1 << 32:
            yield "scratchpad", "the clusters do not fit 32 bits of address"
    elif spec.peripherals or clusters.alias:
        yield "scratchpad", "peripherals and an alias need a scratchpad"
    for (a, (a_base, a_size)), (b, (b_base, b_size)) in combinations(ranges.items(), 2):
        if a_base < b_base + b_size and b_base < a_base + a_size:
            yield b, f"its addresses overlap those of {a}"
