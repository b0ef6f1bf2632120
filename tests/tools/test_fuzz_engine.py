import os

import pytest

import fuzz_engine

PLANT = """
import ctypes, sys
from rvemu import cli

def main(arguments):
    return {} if "snitch" in arguments else 0

cli.main = main
"""


def test_a_few_cases_on_every_machine(tmp_path, capsys):
    assert fuzz_engine.supervise(range(2000, 2016), dict(os.environ), tmp_path) == 0
    summary = capsys.readouterr().out
    assert "exit" in summary and "fault or hang" in summary


@pytest.mark.parametrize("fault", ["1 // 0", "ctypes.string_at(0)"])
def test_a_failure_is_kept_and_the_rest_go_on(fault, tmp_path, capsys):
    (tmp_path / "sitecustomize.py").write_text(PLANT.format(fault))
    path = os.pathsep.join([str(tmp_path), *os.environ.get("PYTHONPATH", "").split(os.pathsep)])
    assert fuzz_engine.supervise(range(4), os.environ | {"PYTHONPATH": path}, tmp_path) == 1
    assert "3 exit, 1 FAILED" in capsys.readouterr().out
    assert " -m snitch " in (tmp_path / "1.s").read_text().partition("\n")[0]
