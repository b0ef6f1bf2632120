"""Which output section each input section goes to."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase

from rvemu_asm.diagnostics import whole_file
from rvemu_asm.link.commands import DISCARD, Assignment, Command, Inputs, Output, Pattern, Script
from rvemu_asm.objects import ALLOC, EXECUTE, NOBITS, TLS, WRITE, Section

Members = dict[Inputs, list[Section]]
_CODE, _READ_ONLY, _THREAD_DATA, _DATA, _ZEROS, _NOT_LOADED = range(6)
_USUAL_NAMES = {
    ".text": _CODE,
    ".rodata": _READ_ONLY,
    ".tdata": _THREAD_DATA,
    ".data": _DATA,
    ".bss": _ZEROS,
}


def match_sections(script: Script, sections: list[Section]) -> tuple[list[Command], Members]:
    """The script's commands with outputs for the orphans added, and what each Inputs takes."""
    commands: list[Command] = []
    members: Members = {}
    left = dict.fromkeys(sections)
    for command in script.commands:
        if isinstance(command, Output):
            before = dict(left) if command.constraint else left
            taken = {item: _take(item, left) for item in command.items if isinstance(item, Inputs)}
            writable = any(s.flags & WRITE for found in taken.values() for s in found)
            if command.constraint and writable != (command.constraint == "ONLY_IF_RW"):
                left = before
                continue
            if command.name == DISCARD:
                continue
            members |= taken
            command = _copy(command)
        commands.append(command)
    orphans: dict[str, list[Section]] = {}
    for section in left:
        orphans.setdefault(".bss" if section.name == "COMMON" else section.name, []).append(section)
    outputs = {c.name: c for c in commands if isinstance(c, Output)}
    followers = _Followers(commands, members)
    for name, found in orphans.items():
        output = outputs.get(name) or followers.adopt(name, found[0])
        output.items.append(item := Inputs("*", []))
        members[item] = found
    return followers.merged(), members


def _copy(output: Output) -> Output:
    """A script may be used for several links, so orphans are added to a copy."""
    twin = Output(output.name, output.origin)
    vars(twin).update(vars(output), items=list(output.items))
    return twin


def _matches(name: str, wildcard: str) -> bool:
    stem = wildcard.removesuffix("*")
    if "*" in stem or "?" in stem or "[" in stem:
        return fnmatchcase(name, wildcard)
    return name == stem if stem == wildcard else name.startswith(stem)


def _file_matches(file: str, wildcards: Iterable[str]) -> bool:
    """A script names object files, so start.o stands for start.S too."""
    as_object = os.path.splitext(file)[0] + ".o"
    names = (file, as_object, os.path.basename(file), os.path.basename(as_object))
    return any(_matches(name, wildcard) for wildcard in wildcards for name in names)


def _take(inputs: Inputs, left: dict[Section, None]) -> list[Section]:
    found: list[tuple[Section, Pattern]] = []
    for section in left:
        for pattern in inputs.patterns:
            if (
                _matches(section.name, pattern.wildcard)
                and (inputs.file == "*" or _file_matches(section.file, [inputs.file]))
                and not (pattern.excluded and _file_matches(section.file, pattern.excluded))
            ):
                found.append((section, pattern))
                break
    for section, _ in found:
        del left[section]
    found.sort(key=lambda pair: _sort_key(*pair))
    return [section for section, _ in found]


def _sort_key(section: Section, pattern: Pattern) -> tuple[bool, list[tuple[int, str]]]:
    suffix = section.name.rpartition(".")[2]
    priority = int(suffix) if suffix.isdecimal() and len(suffix) < 9 else 1 << 16
    if section.name.startswith((".ctors.", ".dtors.")):  # these run backwards
        priority = 0xFFFF - priority
    keys = {
        "name": (0, section.name),
        "alignment": (-section.alignment, ""),
        "priority": (priority, section.name),
    }
    return not pattern.order, [keys[order] for order in pattern.order.split()]


def _nature(sections: list[Section]) -> int:
    flags = 0
    for section in sections:
        flags |= section.flags
    if not flags & ALLOC:
        return _NOT_LOADED
    if flags & TLS:
        return _THREAD_DATA
    if all(section.kind == NOBITS for section in sections):
        return _ZEROS
    return _CODE if flags & EXECUTE else _DATA if flags & WRITE else _READ_ONLY


class _Followers:
    """Where orphans go.

    As in GNU ld, each follows the output with the usual name for its nature; or else the last
    output of that nature, or of the nearest nature before it.
    """

    def __init__(self, commands: list[Command], members: Members) -> None:
        self.commands = commands
        self.last: dict[int, Output] = {}
        self.after: dict[Output | None, list[tuple[int, Output]]] = {}
        for output in commands:
            if isinstance(output, Output):
                inside = [s for i in output.items if isinstance(i, Inputs) for s in members[i]]
                if inside:
                    self.last[_nature(inside)] = output
        usual = {c.name: c for c in commands if isinstance(c, Output) and c.name in _USUAL_NAMES}
        self.last |= {_USUAL_NAMES[name]: output for name, output in usual.items()}

    def adopt(self, name: str, section: Section) -> Output:
        nature = _nature([section])
        output = Output(name, section.origin or whole_file(section.file))
        earlier = [n for n in self.last if n <= nature] if nature != _NOT_LOADED else []
        if nature == _THREAD_DATA and _THREAD_DATA not in self.last and _DATA in self.last:
            earlier = [_DATA]
        leader = self.last[max(earlier)] if earlier else None
        if leader:
            output.region, output.load_region = leader.region, leader.load_region
        self.after.setdefault(leader, []).append((nature, output))
        return output

    def merged(self) -> list[Command]:
        """Orphans wait for the symbols after their leader, but not for a move of the dot."""
        merged: list[Command] = []
        waiting: list[Command] = []
        outputs_left = sum(isinstance(command, Output) for command in self.commands)
        for command in self.commands:
            moves_dot = isinstance(command, Assignment) and command.name == "."
            if isinstance(command, Output) or (moves_dot and outputs_left):
                merged += waiting
                waiting = []
            merged.append(command)
            if isinstance(command, Output):
                outputs_left -= 1
                waiting = self._following(command)
        return merged + waiting + self._following(None)

    def _following(self, leader: Output | None) -> list[Command]:
        return [output for _, output in sorted(self.after.get(leader, []), key=lambda p: p[0])]
