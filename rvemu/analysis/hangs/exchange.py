"""Why a word that a tile polls is not changed by the other tiles."""

from rvemu.analysis.hangs.scene import Scene
from rvemu.analysis.reports import Note
from rvemu.engine.bsp.exchange import Put
from rvemu.engine.state import Hart

_MOST_PUTS = 1 << 16  # that are looked through


def explain_polled_word(scene: Scene, hart: Hart, address: int) -> tuple[list[Note], list[str]]:
    """Notes and hints."""
    if not hart.system.has_exchange:
        return [], []
    offset = address - hart.cluster.scratchpad.base
    for put in scene.once(Put, lambda: _by_tile(scene)).get(hart.cluster.index, ()):
        if _covers(put, offset):
            hint = "a put lands at the next sync, and that waits for this worker too"
            return [Note(put.pc, "a put to it, still queued")], [hint]
    if scene.engine.clusters[1:]:
        return [], ["a store reaches only its own tile; another gets it by a put, and a sync"]
    return [], []


def _by_tile(scene: Scene) -> dict[int, list[Put]]:
    exchange, found = scene.engine.system.exchange, dict[int, list[Put]]()
    for put in exchange.puts[0 : min(exchange.count, _MOST_PUTS)]:
        found.setdefault(put.tile, []).append(put)
    return found


def _covers(put: Put, offset: int) -> bool:
    spacing = abs(put.destination_stride) if put.runs > 1 else put.size
    lowest = put.destination + min((put.runs - 1) * put.destination_stride, 0)
    run, within = divmod(offset - lowest, spacing)
    return 0 <= run < put.runs and within < put.size
