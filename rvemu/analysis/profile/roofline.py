"""The limits that a machine's description sets, and how near a run came to them."""

from collections.abc import Sequence

from rvemu.analysis.profile.model import Ceiling, Roofline
from rvemu.analysis.statistics import hart_statistics
from rvemu.engine.observers.bank_profile import WORD_BYTES
from rvemu.engine.timed.banks import BANKS_PER_BEAT
from rvemu.machines.build import Engine


def find_roofline(
    engine: Engine, harts: Sequence[int], widest: int, peak: float | None
) -> Roofline:
    """Unless `peak` is given, each hart that did FLOPs can do `widest` of them in each slot."""
    spec, slot = engine.spec, engine.harts[0].slot_cycles or 1
    figures = [hart_statistics(engine, engine.harts[number]) for number in harts]
    roles = {hart.role for hart in figures if hart.flops}
    workers = sum(hart.role in roles for hart in figures)
    clusters = len({number // len(engine.roles) for number in harts})
    accessed = sum((hart.bytes_loaded or 0) + (hart.bytes_stored or 0) for hart in figures)
    banks = spec.scratchpad.banks if spec.scratchpad else 1
    ports = banks * clusters if banks > 1 else len(harts) / slot
    ceilings = [Ceiling("loads, stores and streams", ports * WORD_BYTES, accessed)]
    if main := spec.main_memory:
        width = float(clusters * BANKS_PER_BEAT * WORD_BYTES)
        if main.bytes_per_cycle:
            width = min(width, -(-clusters // spec.clusters.per_memory_port) * main.bytes_per_cycle)
        ceilings.append(Ceiling("DMA", width, sum(hart.dma_bytes or 0 for hart in figures)))
    flops = sum(hart.flops or 0 for hart in figures)
    return Roofline(flops, peak or workers * widest / slot, [c for c in ceilings if c.bytes])
