"""Waits that any machine may have: barriers, syncs, and harts that have stopped."""

from rvemu.analysis.hangs.scene import Blame, Explainer, Scene, Standing
from rvemu.analysis.hangs.snitch import stuck_fpu
from rvemu.analysis.reports import Note, counted
from rvemu.engine.csr import ENABLED
from rvemu.engine.state import Hart
from rvemu.engine.waits import Wait

_MOST_SITES = 2


def _barrier(scene: Scene, hart: Hart) -> Standing:
    harts = hart.cluster.harts
    absent = [other.id for other in harts if other.sleep != Wait.BARRIER]
    hint = (
        f"the barrier opens when all {counted(len(harts), 'hart')} of the cluster have arrived, "
        "so each must pass it equally often"
    )
    if hart.cluster.has_dma and hart.cluster.dma.hart.id in absent:
        hint += "; that goes for the DMA core too"
    awaited = f"{scene.name(absent)} to reach the barrier"
    return Standing(hart.wait_pc, awaited, suppliers=absent, hints=[hint])


def _sync(scene: Scene, hart: Hart) -> Standing:
    def standing() -> Standing:
        absent = [h.id for h in scene.engine.harts if h.sleep not in (Wait.SYNC, Wait.FINISHED)]
        hint = "a sync ends when every worker of every tile has reached it or has halted"
        return Standing(0, f"{scene.name(absent)} to reach the sync", "", absent, hints=[hint])

    return scene.once(Wait.SYNC, standing)._replace(pc=hart.wait_pc)


def _interrupt(scene: Scene, hart: Hart) -> Standing:
    if stuck := stuck_fpu(scene, hart):
        return stuck
    cause = ""
    if hart.csrs.mip and not hart.csrs.mip & hart.csrs.mie:
        bit = hart.csrs.mip.bit_length() - 1
        return Standing(
            hart.wait_pc,
            "an interrupt",
            f"interrupt {bit} is pending, but mie does not enable it",
            notes=_enabling(scene, hart),
            hints=[f"set bit {bit} of mie before the wfi"],
            blame=Blame.OWN_FAULT,
        )
    if hart.csrs.mie:
        cause = "no hart raises an interrupt to end it"
    return Standing(hart.wait_pc, "asleep in the wfi", cause, blame=Blame.IDLE)


def _enabling(scene: Scene, hart: Hart) -> list[Note]:
    code = scene.code(hart)
    writes = [i.pc for i in code.everything() if i.fields.get("csr") == ENABLED][:_MOST_SITES]
    return [note for pc in writes for note in code.notes_on(pc, "a write to mie")]


def _finished(scene: Scene, hart: Hart) -> Standing:
    return Standing(hart.wait_pc, "halted", blame=Blame.IDLE)


EXPLAINERS: dict[Wait, Explainer] = {
    Wait.BARRIER: _barrier,
    Wait.SYNC: _sync,
    Wait.INTERRUPT: _interrupt,
    Wait.FINISHED: _finished,
}
