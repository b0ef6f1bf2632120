"""What all commands owe a user whose disk is full, whose names are odd, or who presses Ctrl-C."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from rvemu.cli import main

ROOT = Path(__file__).parents[2]
STENCIL = "stencil jacobi_2d --shape 32x32 --variant saris"
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
ENVIRONMENT["PYTHONPATH"] = f"{ROOT}{os.pathsep}{ROOT / 'asm'}"

needs_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "tests" / "data" / "dot.s", "dot.s")


def spawn(line, **options):
    command = [sys.executable, "-m", "rvemu", *line.split()]
    done = subprocess.run(command, env=ENVIRONMENT, **{"stderr": subprocess.PIPE} | options)
    return done.returncode, done.stderr and done.stderr.decode()


@pytest.mark.parametrize("line", [STENCIL, "--version", "--help"])
def test_a_closed_pipe(line):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        assert spawn(line, stdout=pipe) == (141, "rvemu: the output was closed before the end\n")


def test_no_standard_output_at_all():
    ending = spawn("machines", preexec_fn=lambda: os.close(1))
    assert ending == (2, "rvemu: error: standard output is closed\n")


@needs_full_device
def test_a_full_disk_under_the_standard_streams():
    with open("/dev/full", "wb") as full:
        assert spawn("machines", stdout=full) == (2, "rvemu: error: No space left on device\n")
        assert spawn("run absent.s", stderr=full) == (2, None)


@pytest.mark.parametrize(
    "line",
    [
        "asm dot.s -o old",
        "asm dot.s -o new --listing old",
        "run dot.s --stats old",
        "run dot.s --trace old",
        "run dot.s --trace old --trace-format perfetto",
        "profile dot.s --html old",
        f"{STENCIL} --output old",
        f"{STENCIL} --emit old",
    ],
)
def test_a_write_that_fails_midway_leaves_the_old_file(line, capsys):
    Path("old").write_text("precious")
    assert main(["run", "dot.s"]) == 0  # the engine must not be built under the limit
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200, limits[1]))
    try:
        status = main(line.split())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 2
    assert capsys.readouterr().err.endswith("old: error: cannot write it: File too large\n")
    assert (sorted(os.listdir()), Path("old").read_text()) == (["dot.s", "old"], "precious")


@pytest.mark.parametrize("stem", ["caf\udce9", '<b>"$x^{$ ; `id`\n.error'], ids=["bytes", "marks"])
def test_a_files_name_is_only_a_name(stem, capsys):
    pytest.importorskip("matplotlib")
    Path(f"{stem}.toml").write_text('version = 1\nextends = "snitch"\n')
    Path(f"{stem}.py").write_text("import rvemu\n@rvemu.stencil\ndef f(a): return 2 * a[0, 1]\n")
    machine = ["--machine", f"{stem}.toml"]
    outputs = ["--emit", "f.s", "--plot", "f.png", "--json"]
    assert main(["stencil", f"{stem}.py", *machine, "--shape", "16x16", *outputs]) == 0
    assert json.loads(capsys.readouterr().out)["machine"].startswith(stem[:3])
    assert main(["asm", "f.s", *machine, "-o", "f.elf"]) == 0
    assert main(["asm", "--gnu-macros", *machine, "-o", "macros.s"]) == 0


@pytest.mark.parametrize("dtype", [">f8", ">f4", "<f2", ">i2", "u1", np.longdouble])
@pytest.mark.parametrize("order", "CF")
def test_any_real_npy_file_is_converted(dtype, order):
    grid = np.arange(35).reshape(5, 7)
    np.save("in.npy", grid.astype(dtype, order=order))
    assert main(["stencil", "--expr", "2*a[0,0]", "--input", "in.npy", "--output", "out.npy"]) == 0
    assert np.array_equal(np.load("out.npy"), 2.0 * grid)


def test_a_pickled_npy_file_is_refused(capsys):
    np.save("in.npy", np.full((4, 4), None), allow_pickle=True)
    assert main(["stencil", "jacobi_2d", "--input", "in.npy"]) == 2
    assert "pickled" in capsys.readouterr().err


def test_a_grid_beyond_the_machines_memory_is_refused_before_it_is_made(capsys):
    assert main(["stencil", "jacobi", "--machine", "ipu", "--shape", "11000x11000"]) == 2
    assert "need 968,000,000 bytes, and all the memory of ipu is" in capsys.readouterr().err


DEAF = """
import hashlib, sys
from rvemu import cli
from rvemu.api.files import writing_whole

def long_call(arguments):
    with writing_whole("out"):
        print("ready", flush=True)
        hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)  # like numpy, it looks for no signal

cli._dispatch = long_call
sys.exit(cli.main())
"""


def test_ctrl_c_ends_a_call_that_python_cannot_interrupt():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", DEAF], env=ENVIRONMENT, **pipes) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.3)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=20)[1] == b"rvemu: interrupted\n"
        finally:
            process.kill()
    assert (process.returncode, os.listdir()) == (130, ["dot.s"])
