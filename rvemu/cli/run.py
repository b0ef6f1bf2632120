"""rvemu run"""

import argparse
import json
import math
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

from rvemu.api import files
from rvemu.api.errors import CheckFailed, RunError
from rvemu.api.machine import Machine
from rvemu.api.program import load
from rvemu.api.result import Result
from rvemu.api.values import number_type
from rvemu.cli import GUEST_FAILED, debugging, dram, options, tracing
from rvemu_asm.errors import InputError


class Transfer(NamedTuple):
    """A `--load` or a `--dump`."""

    symbol: str
    dtype: str | None
    shape: tuple[int, ...] | None
    file: str


def _transfer(text: str) -> Transfer:
    place, _, file = text.partition("=")
    symbol, dtype, shape, *extra = (*place.split(":"), "", "")
    if not symbol or not file or any(extra):
        raise argparse.ArgumentTypeError(f"{text!r} is not SYMBOL[:DTYPE[:SHAPE]]=FILE")
    return Transfer(symbol, dtype or None, options.shape(shape) if shape else None, file)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("program", nargs="+", type=Path, help="an ELF file, or source files")
    options.add_machine_options(parser)
    options.add_source_options(parser)
    parser.add_argument("--timed", action="store_true", help="count cycles")
    parser.add_argument("--count", action="store_true", help="count FLOPs and bytes, if untimed")
    for name, summary in (
        ("--load", "fill a symbol from a file before the run"),
        ("--dump", "save a symbol to a file after the run"),
    ):
        parser.add_argument(
            name,
            action="append",
            default=[],
            type=_transfer,
            metavar="SYMBOL[:DTYPE:SHAPE]=FILE",
            help=f"{summary}; .npy is NumPy's format, and anything else raw bytes",
        )
    parser.add_argument("--stats", metavar="FILE.json", help="write statistics")
    parser.add_argument(
        "--max-instructions", type=options.count, metavar="N", help="stop here, with status 124"
    )
    options.add_check_options(parser)
    debugging.add_arguments(parser)
    tracing.add_arguments(parser)


def run(
    args: argparse.Namespace,
    watch: Callable[[Machine], AbstractContextManager[object]] = nullcontext,
) -> int:
    spec = options.machine_of(args)
    program = load(args.program, spec, **options.source_options(args))
    for warning in program.warnings:
        print(warning, file=sys.stderr)
    timed = args.timed or tracing.needs_cycles(args)
    checks = options.check_options(args)
    machine = Machine(spec, timed=timed, counted=args.count, stdout=_write_output, **checks)
    machine.load(program)
    for transfer in args.load:
        _load(machine, transfer)
    for transfer in args.dump:  # find a mistake now, and not after a long run
        if place := dram.place(transfer.symbol):
            place.read(machine, transfer.dtype, transfer.shape)
            continue
        machine.read_bytes(transfer.symbol, _size(machine, transfer))
        if transfer.dtype and transfer.shape and all(transfer.shape):
            machine.declare(transfer.symbol, transfer.dtype, transfer.shape)
    for file in (*(transfer.file for transfer in args.dump), args.stats):
        if file:
            files.require_writable(file)
    failed = False
    try:
        with tracing.tracing(args, machine), watch(machine):
            result = debugging.run(args, machine, program)
    except CheckFailed as failure:  # the program has ended all the same, and has its results
        print(failure, file=sys.stderr)
        result, failed = failure.result, True
    except RunError as error:
        _report(args, error.result)
        raise
    _report(args, result)
    for transfer in args.dump:
        _dump(machine, transfer)
    status = GUEST_FAILED if failed else result.exit_code or 0
    return status & 0xFF or int(status != 0)  # a failure must not wrap round to success


def _write_output(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def _report(args: argparse.Namespace, result: Result) -> None:
    for warning in result.warnings:
        print(warning, file=sys.stderr)
    if args.stats:
        files.write_whole(args.stats, json.dumps(result.statistics(), indent=1).encode() + b"\n")
    elif result.cycles is not None and result.exit_code is not None:
        print(f"rvemu: {result.cycles} cycles, {result.instructions} instructions", file=sys.stderr)


def _size(machine: Machine, transfer: Transfer) -> int:
    item = number_type(transfer.dtype).itemsize if transfer.dtype else 1
    if transfer.shape:
        return int(math.prod(transfer.shape) * item)
    return int(machine.size_of(transfer.symbol) // item * item)


def _load(machine: Machine, transfer: Transfer) -> None:
    if place := dram.place(transfer.symbol):
        place.load(machine, transfer.file, transfer.dtype, transfer.shape)
        return
    if not files.is_npy(transfer.file):
        room = _size(machine, transfer)
        data = files.read_bytes(transfer.file, room)
        if len(data) > room:
            raise InputError(
                f"it is longer than the {room} bytes of {transfer.symbol}", transfer.file
            )
        machine.write(transfer.symbol, data)
        if transfer.dtype and transfer.shape and all(transfer.shape):
            machine.declare(transfer.symbol, transfer.dtype, transfer.shape)
        return
    array = files.read_array_as(transfer.file, transfer.dtype, transfer.shape)
    try:
        machine.write(transfer.symbol, array)
    except (InputError, ValueError, TypeError) as error:
        raise InputError(getattr(error, "message", str(error)), transfer.file) from None


def _dump(machine: Machine, transfer: Transfer) -> None:
    if place := dram.place(transfer.symbol):
        array = place.read(machine, transfer.dtype, transfer.shape)
        if files.is_npy(transfer.file):
            files.write_array(transfer.file, array)
        else:
            files.write_whole(transfer.file, array.tobytes())
    elif files.is_npy(transfer.file):
        array = machine.read(transfer.symbol, transfer.dtype or "uint8", transfer.shape)
        files.write_array(transfer.file, array)
    else:
        data = machine.read_bytes(transfer.symbol, _size(machine, transfer))
        files.write_whole(transfer.file, bytes(data))
