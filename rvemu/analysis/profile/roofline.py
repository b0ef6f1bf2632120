"""The limits that a machine's description sets, and how near a run came to them."""

from collections.abc import Iterator, Sequence
from typing import Any

from rvemu.analysis.profile.model import Ceiling, Roofline
from rvemu.analysis.statistics import hart_statistics
from rvemu.engine.observers.bank_profile import WORD_BYTES
from rvemu.engine.tile.fpu import CELLS, TILE_BYTES
from rvemu.engine.timed.banks import BANKS_PER_BEAT
from rvemu.machines.build import Engine

_TILE_OPERANDS = 2  # that one instruction reads from memory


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
    tile_cycles = sum((hart.core_cycles or {}).get("tile_fpu", 0) for hart in figures)
    tile_fpus = (clusters if spec.tile.shared else workers) if tile_cycles else 0
    tile_rate = tile_fpus / spec.tile.cycles
    local = ports * WORD_BYTES + tile_rate * TILE_BYTES * _TILE_OPERANDS
    ceilings = [Ceiling("the harts' own accesses", local, accessed), *_remote(engine, clusters)]
    if main := spec.main_memory:
        width = float(clusters * BANKS_PER_BEAT * WORD_BYTES)
        if main.bytes_per_cycle:
            width = min(width, -(-clusters // spec.clusters.per_memory_port) * main.bytes_per_cycle)
        ceilings.append(Ceiling("DMA", width, sum(hart.dma_bytes or 0 for hart in figures)))
    flops = sum(hart.flops or 0 for hart in figures)
    if tile_cycles:  # a product does more in a cycle than any element-wise instruction
        peak = max(tile_rate * CELLS, tile_fpus * flops / tile_cycles)
    peak = peak or workers * widest / slot
    return Roofline(flops, peak, [ceiling for ceiling in ceilings if ceiling.bytes])


def _remote(engine: Engine, clusters: int) -> Iterator[Ceiling]:
    """These bytes are known only for the whole machine."""
    spec = engine.spec
    if clusters < len(engine.clusters):
        return
    units: dict[str, Any] = {name: count() for name, count in engine.unit_statistics.items()}
    if spec.card:
        width = spec.card.count * spec.card.dram_banks * spec.card.timing.bank_bytes_per_cycle
        yield Ceiling(
            "DRAM", width, units["card"].dram_bytes_read + units["card"].dram_bytes_written
        )
    if "bsp" in units:
        width = clusters * spec.bsp.exchange_bytes_per_cycle
        yield Ceiling("the exchange", width, units["bsp"].bytes_exchanged)
