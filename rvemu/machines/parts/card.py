"""A Grayskull-style card: its cores' buffers, its NoC and DRAM, and their timing model."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from rvemu.engine.card.records import (
    CORE_SHIFT,
    CYCLE,
    DRAM_BASE,
    READS,
    WRITES,
    Card,
    CardCore,
    CardCosts,
    CardHart,
    DramBank,
    NocPath,
    NocRequest,
)
from rvemu.engine.state import Hart
from rvemu.engine.subset import u64
from rvemu.machines.spec import CardTiming, MachineSpec

if TYPE_CHECKING:
    from rvemu.machines.build import Engine

MOST_IN_FLIGHT = 8192  # of one hart, in one direction; a further request waits
_EXTENSIONS = ("xtilecb", "xtilenoc")


class CardStatistics(NamedTuple):
    """`Result.units["card"]`, over all the cards."""

    requests: int
    dram_bytes_read: int
    dram_bytes_written: int
    bytes_between_cores: int
    bytes_copied: int
    misaligned_requests: int

    @property
    def bytes_moved(self) -> int:
        return self.dram_bytes_read + self.dram_bytes_written + self.bytes_between_cores


def objections(spec: MachineSpec) -> Iterator[tuple[str, str]]:
    if spec.card and not spec.has_only_private_memory:
        yield "card", "a card's cores have private scratchpads, and no main memory"
    if spec.card and (spec.core or spec.clusters.barrier or "xbsp" in spec.extensions):
        yield "card", "a card goes with none of [core], a cluster barrier and xbsp"
    if not spec.card:
        for role, cores in spec.cores.items():
            for name in set(_EXTENSIONS) & set(cores.extensions):
                yield f"cores.{role}.extensions", f"{name} needs the table [card]"
        if spec.timing and spec.timing.model == "card":
            yield "timing.model", "the model card needs the table [card]"


def install(engine: "Engine") -> None:
    table, arena = engine.spec.card, engine.arena
    if not table:
        return
    size, dram_bytes = table.columns * table.rows, table.dram_banks * table.bank_bytes
    engine.map_region(engine.system.main, DRAM_BASE, table.count * dram_bytes)
    cards, cores = arena.span(Card, table.count), arena.span(CardCore, len(engine.clusters))
    for number, card in enumerate(cards):
        card.cores = engine.system.clusters[number * size : (number + 1) * size]
        card.columns, card.rows = table.columns, table.rows
        card.banks = arena.span(DramBank, table.dram_banks)
        card.bank_bytes, card.dram = table.bank_bytes, number * dram_bytes
        card.dram_alignment, card.core_alignment = table.dram_alignment, table.core_alignment
        card.hides_misalignment = table.misaligned == "silent"
        card.paths = arena.span(NocPath, 2 * table.columns)
        _set_costs(card.costs, table.timing)
    for number, core in enumerate(cores):
        core.card, core.column = cards[number // size], number % table.columns
    room = MOST_IN_FLIGHT
    requests = arena.span(NocRequest, 2 * room * len(engine.harts))
    for hart, own in zip(engine.harts, arena.span(CardHart, len(engine.harts)), strict=True):
        hart.on_card, own.core = own, cores[hart.id // len(engine.roles)]
        for number, flight in enumerate(own.in_flight, 2 * hart.id):
            flight.requests = requests[number * room : (number + 1) * room]
    engine.unit_statistics["card"] = partial(_statistics, engine.harts)


def far_places(spec: MachineSpec) -> list[tuple[int, int, str]]:
    """The start, stop and name of each memory that only the NoC reaches, as events give them."""
    if not spec.card or not spec.scratchpad:
        return []
    card, places = spec.card, []
    for number in range(card.count * card.dram_banks):
        start, (which, bank) = DRAM_BASE + number * card.bank_bytes, divmod(number, card.dram_banks)
        places.append(
            (start, start + card.bank_bytes, f"card{which}." * (which > 0) + f"bank{bank}")
        )
    for core in range(spec.clusters.count):
        start = core + 1 << CORE_SHIFT
        places.append((start, start + (1 << 32), f"core{core}"))
    return places


def _set_costs(costs: CardCosts, table: CardTiming) -> None:
    costs.buffer, costs.page = round(table.buffer * CYCLE), round(table.page * CYCLE)
    costs.issue[READS] = round(table.read_issue * CYCLE)
    costs.issue[WRITES] = round(table.write_issue * CYCLE)
    costs.aligned_copy = round(table.aligned_copy_per_byte * CYCLE)
    costs.unaligned_copy = round(table.unaligned_copy_per_byte * CYCLE)
    costs.latency[READS], costs.latency[WRITES] = table.read_latency, table.write_latency
    costs.short_read, costs.short_read_bytes = table.short_read_latency, table.short_read_bytes
    costs.bank_byte, costs.bank_seek = 1 / table.bank_bytes_per_cycle, table.bank_seek
    costs.path_byte, costs.handover = 1 / table.path_bytes_per_cycle, table.handover


def _statistics(harts: list[Hart]) -> CardStatistics:
    traffic = [hart.on_card.traffic for hart in harts]
    return CardStatistics(
        sum(each.requests for each in traffic),
        sum(each.dram_bytes[READS] for each in traffic),
        sum(each.dram_bytes[WRITES] for each in traffic),
        sum(each.core_bytes for each in traffic),
        sum(each.copied_bytes for each in traffic),
        sum(each.misaligned for each in traffic),
    )


def timed_loop(engine: "Engine") -> Callable[[int], None]:
    from rvemu.engine.card.timed import Agenda, run_card_ahead, run_card_cycles

    agenda = engine.arena.new(Agenda)
    leaves = 1 << (len(engine.harts) - 1).bit_length()
    agenda.system, agenda.keys = engine.system, engine.arena.span(u64, 2 * leaves)
    keys = engine.arena.view(agenda.keys)
    keys[:] = b"\xff" * len(keys)  # no event
    for hart in engine.harts:
        hart.slot_cycles = 1
    engine.run_ahead = partial(run_card_ahead, agenda)
    return partial(run_card_cycles, agenda)
