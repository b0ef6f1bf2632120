"""A machine that users load, run and look into."""

import math
import numbers
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from rvemu.analysis.places import ArrayShape, Places
from rvemu.analysis.problems import describe_problem
from rvemu.analysis.statistics import every_harts_statistics
from rvemu.api.errors import CheckFailed, Deadlock, GuestFault, LimitReached, RunError
from rvemu.api.files import number_type
from rvemu.api.harts import Hart
from rvemu.api.host import Host
from rvemu.api.memory import GuestMemory, fitted_to
from rvemu.api.observers import Observers
from rvemu.api.result import Result
from rvemu.api.semihosting import Semihosting
from rvemu.api.server import Server
from rvemu.engine.functional import instructions_executed
from rvemu.engine.state import Hart as HartState
from rvemu.engine.state import Request, Stop
from rvemu.machines import DEFAULT_MACHINE, ExtensionsLike, MachineLike, Settings, load_machine
from rvemu.machines.build import Engine
from rvemu.machines.parts.card import far_places
from rvemu_asm.errors import InputError
from rvemu_asm.image import Image

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

    from rvemu.api.callouts import CallOuts
    from rvemu.api.checking import Checks
    from rvemu.api.dram import Dram
    from rvemu.api.program import Program

# How long the engine runs before Python can see a Ctrl-C: instructions, or cycles of all harts.
_UNTIMED_SLICE = 1 << 22
_TIMED_SLICE = 1 << 20
_FIRST_LOOK = 1 << 25  # instructions, after which a loop may be one that counts while it polls
_MOST_ERRORS = 20
_NO_PROGRAM = Image("no program", 0, (), {}, lambda address: None)


class Machine:
    """One machine, untimed or timed.

    `machine` is a name or a machine file, `settings` change its keys, and `extensions` add
    instructions. If `stdout` is given, it gets the guest's output as that is written, and the
    result keeps none. A run that is timed or `counted` also gives the FLOPs done and the bytes
    loaded and stored. `check` looks for races and other mistakes, and `seed` shuffles the turns
    that the harts of an untimed run take; see docs/checking.md.
    """

    def __init__(
        self,
        machine: MachineLike = DEFAULT_MACHINE,
        *,
        timed: bool = False,
        counted: bool = False,
        check: bool = False,
        seed: int | None = None,
        settings: Settings | None = None,
        extensions: ExtensionsLike = (),
        stdout: Callable[[bytes], object] | None = None,
    ) -> None:
        self.spec, self.timed = load_machine(machine, settings, extensions), timed
        if seed is not None and not isinstance(seed, numbers.Integral):
            raise InputError(f"a seed is a whole number, not {seed!r}")
        self._stdout, self._image = stdout, _NO_PROGRAM
        self._observers = Observers()
        self._places, self._checks = Places(_NO_PROGRAM), _new_checks() if check else None
        if self._checks:
            self._observers.add(self._checks)
        self.counted, self.seed = counted or timed, None if timed else seed
        self._start(Engine(self.spec, timed, counted))

    def _start(self, engine: Engine) -> None:
        self._engine, self._memory = engine, GuestMemory(engine)
        self._host = Host(engine, self._memory, self._stdout)
        self._services: dict[int, Callable[[HartState], None]] = {
            Request.ECALL: self._host.ecall,
            Request.TOHOST: self._host.tohost,
            Request.DEBUG_PRINT: self._host.debug_print,
            Request.EVENTS: self._observers.drain,
            Request.SEMIHOSTING: Semihosting(self._host, self._memory).call,
        }
        self._call_outs: CallOuts | None = None
        if engine.spec.extension_files:
            from rvemu.api import callouts

            self._call_outs = callouts.CallOuts(engine)
            self._services[Request.CALL_OUT] = self._call_outs.serve
        self._server = Server(engine, self._services)
        engine.system.host = engine.arena.host_function(self._server.serve)
        if self.seed is not None:
            engine.system.shuffle = 2 * int(self.seed) + 1
        self._seconds = 0.0
        vars(self).pop("harts", None)

    @cached_property
    def harts(self) -> Sequence[Hart]:
        engine = self._engine
        return tuple(Hart(state, engine.role_of(state), engine.arena) for state in engine.harts)

    def load(self, program: "Program") -> None:
        """Put a program in memory, with every hart at its entry. A second resets the machine."""
        image = program.image
        spec = fitted_to(self.spec, image)
        if spec is not self._engine.spec or self._image is not _NO_PROGRAM:
            self._start(Engine(spec, self.timed, self.counted))
        self._image, self._places = image, Places(image, far_places(spec))
        if self._checks:
            self._checks.code = program._code()
        self._memory.load(image)
        if fromhost := image.symbols.get("fromhost"):
            self._host.fromhost = fromhost.address
        self._observers.start(self._engine, image)

    def extension_state(self, extension: str, hart: int = 0) -> Any:
        """What a user's extension keeps for `harts[hart]`. Loading a program starts it afresh."""
        if not self._call_outs or extension not in self._call_outs.states:
            raise InputError(f"this machine was given no extension called {extension!r}")
        return self._call_outs.states[extension][self._engine.harts[hart].id]

    # Memory

    @property
    def dram(self) -> "Dram":
        """The DRAM banks of a card."""
        from rvemu.api.dram import Dram

        return Dram(self)

    def write(self, where: str | int, data: "ArrayLike | bytes", *, cluster: int = 0) -> None:
        """Copy an array, in C order, or bytes to a symbol or an address."""
        if isinstance(data, bytes | bytearray):
            raw = memoryview(data)
        else:
            import numpy as np

            array = np.asarray(data)
            array = np.ascontiguousarray(array, number_type(array.dtype).newbyteorder("<"))
            raw = array.reshape(-1).view(np.uint8).data
            if isinstance(where, str) and array.size > 1:
                self.declare(where, array.dtype, array.shape)
        self._memory.write(self._address(where, len(raw)), raw, cluster)

    def declare(self, where: str | int, dtype: "DTypeLike", shape: int | Sequence[int]) -> None:
        """Have messages call an array's cells `name[row, column]`. Writing one to a symbol does."""
        extents = tuple(map(int, shape)) if isinstance(shape, Sequence) else (int(shape),)
        if min(extents, default=0) < 1:
            raise InputError(f"{extents} is not a shape")
        item_size = number_type(dtype).itemsize
        address = self._address(where, math.prod(extents) * item_size, False)
        self._places.shapes[address] = ArrayShape(extents, item_size)

    def read(
        self,
        where: str | int,
        dtype: "DTypeLike" = "uint8",
        shape: int | Sequence[int] | None = None,
        *,
        cluster: int = 0,
    ) -> "NDArray[Any]":
        """A copy of memory. With no shape, all of the symbol: its `.size`, or up to the next."""
        import numpy as np

        kind = number_type(dtype)
        if shape is None:
            shape = self.size_of(where) // kind.itemsize
        extents = tuple(map(int, np.atleast_1d(shape)))
        if min(extents, default=0) < 0:
            raise InputError(f"{extents} is not a shape")
        data = self.read_bytes(where, math.prod(extents) * kind.itemsize, cluster=cluster)
        return np.frombuffer(data, kind).reshape(extents)

    def read_bytes(
        self, where: str | int, size: int | None = None, *, cluster: int = 0
    ) -> bytearray:
        size = self.size_of(where) if size is None else size
        return bytearray(self._memory.view(self._address(where, size, False), size, cluster))

    def size_of(self, symbol: str | int) -> int:
        """A symbol's `.size` or, if it has none, the distance to the next symbol."""
        if not isinstance(symbol, str):
            raise InputError("an address has no size of its own; give a shape")
        return Places(self._image).extent(symbol)

    def _address(self, where: str | int, size: int, writing: bool = True) -> int:
        if not isinstance(where, str):
            return int(where)
        places = Places(self._image)
        symbol = places.symbol(where)
        room = symbol.size or (places.extent(where) if writing and not symbol.absolute else size)
        if size > room:
            raise InputError(f"{size} bytes do not fit {where}, which has {room}", self._image.name)
        return symbol.address

    # Running

    def run(
        self,
        max_instructions: int | None = None,
        *,
        progress: Callable[[int], object] | None = None,
    ) -> Result:
        """Run to the end. `progress` is told now and then how many instructions have run.

        Raises GuestFault, Deadlock, CheckFailed or, after `max_instructions` more, LimitReached.
        """
        try:
            self._run(max_instructions, progress)
        finally:
            self._observers.pause()
        return self._ending()

    def _run(self, max_instructions: int | None, progress: Callable[[int], object] | None) -> None:
        engine, system = self._engine, self._engine.system
        done = instructions_executed(system)
        last = math.inf if max_instructions is None else done + max_instructions
        # A hart runs at most two instructions in a cycle: the core's and the FPU's.
        by_cycles = self.timed and not engine.run_ahead
        per_unit = 2 * len(engine.harts) if by_cycles else 1
        longest = max(_TIMED_SLICE // len(engine.harts), 1024) if by_cycles else _UNTIMED_SLICE
        next_look = done + _FIRST_LOOK // (16 if self.timed else 1)
        while system.stop == Stop.NONE:
            if done >= next_look:
                from rvemu.analysis.hangs.counters import mark_counters

                mark_counters(engine, self._image)
                next_look = 4 * done
            if done >= last:
                from rvemu.analysis.hangs import describe_whereabouts

                message = f"stopped at the limit of {max_instructions} instructions"
                text = describe_whereabouts(engine, self._places, message)
                raise self._failure(LimitReached, self._result(), text)
            self._advance(int(min(longest, max((last - done) / per_unit, 1))), engine.run_ahead)
            done = instructions_executed(system)
            if progress:
                progress(done)

    def step(self, count: int = 1) -> Result | None:
        """Run `count` instructions or, if timed, cycles. Give the result once the program ends."""
        system = self._engine.system
        try:
            for _ in range(count):
                if system.stop == Stop.NONE:
                    self._advance(1)
        finally:
            self._observers.pause()
        return None if system.stop == Stop.NONE else self._ending()

    def _advance(self, amount: int, loop: Callable[[int], None] | None = None) -> None:
        if self._image is _NO_PROGRAM:
            raise InputError("load a program before running the machine")
        started = time.perf_counter()
        with self._server.serving():
            (loop or self._engine.advance)(amount)
            self._observers.drain()
            self._seconds += time.perf_counter() - started

    def _ending(self) -> Result:
        engine, result = self._engine, self._result()
        if engine.system.stop == Stop.FAULT:
            message = describe_problem(engine, self._places, engine.system.fault)
            cause = self._call_outs.error if self._call_outs else None
            raise self._failure(GuestFault, result, message) from cause
        if engine.system.stop == Stop.HANG:
            from rvemu.analysis.hangs import describe_hang

            raise self._failure(Deadlock, result, describe_hang(engine, self._places))
        if any(finding.severity == "error" for finding in result.findings):
            raise self._failure(CheckFailed, result)
        return result

    def _failure(self, kind: type[RunError], result: Result, *ending: str) -> RunError:
        """What a check found comes first, since it may be the cause."""
        errors = [finding.message for finding in result.findings if finding.severity == "error"]
        lines = [*errors[:_MOST_ERRORS], *ending]
        if errors[_MOST_ERRORS:]:
            lines.append(f"rvemu: the check found {len(errors) - _MOST_ERRORS} more errors")
        if self.seed is not None:
            lines.append(f"rvemu: the schedule was that of seed {self.seed}")
        return kind("\n".join(lines), result)

    def _result(self) -> Result:
        engine, system = self._engine, self._engine.system
        findings = self._checks.findings(self._places) if self._checks else ()
        fatal = self._checks.fatal_warnings if self._checks else ()
        warnings = [
            describe_problem(engine, self._places, warning, "warning")
            for warning in system.warnings[0 : system.warning_count]
            if warning.code not in fatal
        ]
        warnings += [finding.message for finding in findings if finding.severity == "warning"]
        return Result(
            machine=self.spec.name,
            exit_code=(self._host.exit_code or 0) if system.stop == Stop.EXIT else None,
            instructions=instructions_executed(system),
            cycles=max(cluster.now for cluster in engine.clusters) if self.timed else None,
            host_seconds=self._seconds,
            stdout=self._host.output.decode(errors="replace"),
            warnings=tuple(warnings),
            findings=findings,
            harts=every_harts_statistics(engine),
            units={name: figures() for name, figures in engine.unit_statistics.items()},
        )


def _new_checks() -> "Checks":
    from rvemu.api.checking import Checks

    return Checks()
