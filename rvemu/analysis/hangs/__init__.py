"""Why a run cannot go on: each hart's wait is explained, and the waits are followed to the root."""

import importlib
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from rvemu.analysis.hangs.scene import Blame, Explainer, Scene, Standing
from rvemu.analysis.places import Places
from rvemu.analysis.reports import Note, Report
from rvemu.engine.state import Hart
from rvemu.engine.waits import Wait
from rvemu.machines.build import Engine

# Each has EXPLAINERS, a table from Wait to Explainer.
_MODULES = ("card", "cluster", "polling", "snitch")
_MOST_GROUPS = 12
_MOST_GROUPS_AT_A_LINE = 3


class _Group(NamedTuple):
    standing: Standing  # of its first hart
    harts: list[int]
    suppliers: set[int]
    is_mixed: bool = False  # its harts wait at one line, for different things


@cache
def _explainers() -> dict[Wait, Explainer]:
    modules = [importlib.import_module(f"{__name__}.{name}") for name in _MODULES]
    return {wait: explain for module in modules for wait, explain in module.EXPLAINERS.items()}


def standing_of(scene: Scene, hart: Hart) -> Standing:
    wait = Wait(hart.sleep or hart.wait)
    if explain := _explainers().get(wait):
        return explain(scene, hart)
    return Standing(hart.wait_pc, wait.name.lower().replace("_", " "))


def describe_hang(engine: Engine, places: Places) -> str:
    scene = Scene(engine, places)
    groups = _from_the_root(_fold([standing_of(scene, hart) for hart in engine.harts]))
    root, *others = groups
    standing, text = root.standing, _sentence(scene, root)
    notes, hints = list(standing.notes), list(standing.hints)
    waiters = [group for group in others if group.suppliers & set(root.harts)]
    if standing.blame is Blame.IDLE and waiters:
        first = waiters[0]
        text += f", while {_sentence(scene, first)}"
        notes, hints = [Note(first.standing.pc, "the wait"), *first.standing.notes], []
        hints += first.standing.hints
        others.remove(first)
    elif standing.blame is Blame.IDLE:
        text = f"no hart ends the program: {text}"
        hints = [_how_to_end(engine)]
    elif root.suppliers:
        text = f"deadlock: {text}"
        notes += [Note(g.standing.pc, f"the wait of {scene.name(g.harts)}") for g in waiters[:2]]
    details = [_sentence(scene, group) for group in others[:_MOST_GROUPS]]
    if rest := [hart for group in others[_MOST_GROUPS:] for hart in group.harts]:
        details.append(f"{scene.name(rest)} cannot go on either")
    return Report(standing.pc, text, notes, details, hints).render(places)


def describe_whereabouts(engine: Engine, places: Places, headline: str) -> str:
    """For a run that was stopped, and could have gone on."""
    scene, alike = Scene(engine, places), dict[tuple[bool, int], list[int]]()
    for hart in engine.harts:
        asleep = hart.sleep != Wait.NOTHING
        alike.setdefault((asleep, hart.wait_pc if asleep else hart.pc), []).append(hart.id)
    details = [
        f"{scene.name(harts)} {('wait' if harts[1:] else 'waits') if asleep else _is(harts)} "
        f"at {places.line(pc)}"
        for (asleep, pc), harts in sorted(alike.items())[:_MOST_GROUPS]
    ]
    return Report(min(alike)[1], headline, details=details).render(places)


def _is(harts: Sequence[int]) -> str:
    return "are" if harts[1:] else "is"


def _how_to_end(engine: Engine) -> str:
    if engine.spec.rules.ecall_to_host:
        return "a program ends by `ecall`, with 93 in a7 and its status in a0"
    return "a program ends when a hart stores 2 * status + 1 to the symbol `tohost`"


def _sentence(scene: Scene, group: _Group) -> str:
    standing, harts = group.standing, group.harts
    place = scene.places.line(standing.pc, in_full=True)
    if standing.blame is Blame.IDLE:
        text = f"{scene.name(harts)} {_is(harts)} {standing.awaited} at {place}"
    else:
        named = harts[:1] if group.is_mixed else harts
        text = f"{scene.name(named)} wait{'s' * (not named[1:])} at {place} for {standing.awaited}"
    text += f"; {standing.cause}" * bool(standing.cause)
    return text + f" (and so for {scene.name(harts[1:] or harts)})" * group.is_mixed


def _fold(standings: Sequence[Standing]) -> list[_Group]:
    alike: dict[int, dict[tuple[str, str], list[int]]] = {}
    for number, standing in enumerate(standings):
        alike.setdefault(standing.pc, {}).setdefault(standing[1:3], []).append(number)
    groups = []
    for variants in alike.values():
        lists, is_mixed = list(variants.values()), len(variants) > _MOST_GROUPS_AT_A_LINE
        for harts in [[hart for some in lists for hart in some]] if is_mixed else lists:
            supplies = {id(s): s for s in (standings[hart].suppliers for hart in harts)}.values()
            groups.append(_Group(standings[harts[0]], harts, set().union(*supplies), is_mixed))
    return groups


def _from_the_root(groups: list[_Group]) -> list[_Group]:
    """The root first, then those who wait for it, and so on outwards."""
    group_of = {hart: number for number, group in enumerate(groups) for hart in group.harts}
    needs = [{group_of[hart] for hart in group.suppliers} for group in groups]

    def reached(start: int) -> set[int]:
        found, fresh = set[int](), needs[start]
        while fresh:
            found |= fresh
            fresh = set[int]().union(*(needs[number] for number in fresh)) - found
        return found

    reach = [reached(number) for number in range(len(groups))]

    def rank(number: int) -> tuple[bool, bool, int, int]:
        blame, waiters = groups[number].standing.blame, sum(number in some for some in reach)
        is_an_end = all(number in reach[other] for other in reach[number])
        is_bystander = blame is Blame.IDLE and not waiters
        return is_bystander, not is_an_end, blame, -waiters

    left = sorted(range(len(groups)), key=rank)
    ordered: list[int] = []
    while left:
        chosen = next((number for number in left if needs[number] & set(ordered)), left[0])
        ordered.append(chosen)
        left.remove(chosen)
    return [groups[number] for number in ordered]
