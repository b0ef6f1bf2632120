"""`rvemu run --load` and `--dump` in a card's DRAM."""

import ml_dtypes
import numpy as np
import pytest

from rvemu.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "halt.s").write_text("wfi\n")
    np.save("a.npy", np.arange(256.0))
    small = ["--set", "card.rows=1", "--set", "card.count=2"]
    return lambda *options: main(["run", "halt.s", "-m", "grayskull", *small, *options])


def test_pages_lie_in_the_banks_of_one_card(run, tmp_path):
    status = run(
        *("--load", "card1.pages32+0x40:bfloat16=a.npy"),
        *("--dump", "card1.bank1+64:bfloat16:2x16=b.npy"),
        *("--dump", "bank1+64:uint8:64=other.bin"),
    )
    assert status == 0
    second_bank = np.load("b.npy").view(ml_dtypes.bfloat16)
    assert (second_bank == np.arange(256).reshape(16, 16)[1::8]).all()
    assert (tmp_path / "other.bin").read_bytes() == bytes(64)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--dump=bank0+0=b.npy", "give :DTYPE:SHAPE"),
        ("--load=bank8+0=a.npy", "there is no bank 8"),
        ("--load=pages100+0=a.npy", "a page is a multiple of 32"),
        ("--dump=bank0+0x3fffffff:int16:1=b.npy", "do not fit a DRAM bank"),
    ],
)
def test_bad_places_are_refused(run, capsys, option, message):
    assert run(option) == 2
    assert message in capsys.readouterr().err
