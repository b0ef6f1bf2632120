import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rvemu.cli import main

ROOT = Path(__file__).parents[2]
EXIT = "li a7, 93; ecall"
GRID = f"{EXIT}; .data; grid: .zero 48; after: .word 0"
CHATTER = "1: li a0, 1; la a1, 1b; li a2, 4; li a7, 64; ecall; j 1b"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_source(source, *options):
        Path("k.s").write_text(source + "\n")
        return main(["run", "k.s", "--machine", "rv32", *options])

    return run_source


@pytest.mark.parametrize(
    ("source", "options", "status", "message"),
    [
        (f"li a0, 7; {EXIT}", [], 7, ""),
        ("addi a0, a0", [], 2, "k.s:1:"),
        (EXIT, ["--load", "nothing=k.s"], 2, "no symbol 'nothing'"),
        (GRID, ["--load", "grid=absent.npy"], 2, "absent.npy: error: cannot read it"),
        (GRID, ["--dump", "grid=absent/out.npy"], 2, "its folder does not exist"),
        (GRID, ["--dump", "grid=/dev/full"], 2, "No space left"),
        ("1: addi a0, a0, 1; j 1b", ["--max-instructions", "99"], 124, "limit of 99"),
        ("nop\nsw a0, 0(zero)", [], 125, "k.s:2:"),
        ("nop\n1: j 1b", [], 125, "k.s:2"),
    ],
)
def test_the_status_says_what_happened(source, options, status, message, run, capsys):
    assert run(source, *options) == status
    assert message in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["<f8", ">f8", "<f4", ">f2", "<i8"])
@pytest.mark.parametrize("order", "CF")
def test_arrays_of_any_order_and_type_are_converted(kind, order, run):
    values = np.arange(6).reshape(2, 3)
    np.save("in.npy", np.array(values, kind, order=order))
    assert run(GRID, "--load", "grid:float64=in.npy", "--dump", "grid:float64:2x3=out.npy") == 0
    assert np.array_equal(np.load("out.npy"), values)


def test_a_pickle_is_refused(run, capsys):
    np.save("in.npy", np.array([{}], object))
    assert run(GRID, "--load", "grid=in.npy") == 2
    assert "pickled" in capsys.readouterr().err


def test_other_files_are_raw_bytes(run):
    Path("in.bin").write_bytes(b"abc")
    assert run(GRID, "--load", "grid=in.bin", "--dump", "grid=out.bin") == 0
    assert Path("out.bin").read_bytes() == b"abc".ljust(48, b"\0")


def test_a_failed_run_keeps_the_old_dump_and_still_gives_statistics(run):
    Path("out.bin").write_bytes(b"old")
    assert run(f"nop; ebreak; {GRID}", "--dump", "grid=out.bin", "--stats", "s.json") == 125
    assert Path("out.bin").read_bytes() == b"old"
    statistics = json.loads(Path("s.json").read_text())
    wanted = {"version": 1, "machine": "rv32", "exit_code": None, "instructions": 1, "cycles": None}
    assert statistics.items() >= wanted.items()
    assert sorted(os.listdir()) == ["k.s", "out.bin", "s.json"]


def chattering(tmp_path):
    (tmp_path / "k.s").write_text(CHATTER + "\n")
    command = [sys.executable, "-m", "rvemu", "run", tmp_path / "k.s", "--machine", "rv32"]
    process = subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    assert process.stdout.read(4)
    return process


def test_ctrl_c_gets_a_plain_message(tmp_path):
    process = chattering(tmp_path)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1] == b"rvemu: interrupted\n"
    assert process.returncode == 130


def test_so_does_a_closed_pipe(tmp_path):
    with chattering(tmp_path) as process:
        process.stdout.close()
        assert process.stderr.read() == b"rvemu: the output was closed before the end\n"
    assert process.returncode == 141
