import tomllib

import pytest

from rvemu import InputError
from rvemu.cli import main
from rvemu.machines import built_in_machines, load_machine


@pytest.mark.parametrize("name", built_in_machines())
def test_a_machine_as_shown_is_a_file_for_the_same_machine(name, tmp_path, capsys):
    assert main(["machines", name]) == 0
    (tmp_path / "shown.toml").write_text(text := capsys.readouterr().out)
    assert tomllib.loads(text)["version"] == 1
    assert load_machine(tmp_path / "shown.toml") == load_machine(name)


def test_a_file_extends_another_and_settings_come_last(tmp_path):
    (tmp_path / "base.toml").write_text('extends = "snitch"\n[fpu]\nfma = 5\nconvert = 6')
    (tmp_path / "mine.toml").write_text('extends = "base.toml"\nfpu.fma = 7\nfpu.dot = 9')
    spec = load_machine(tmp_path / "mine.toml", ["fpu.dot=2"])
    assert (spec.name, spec.fpu.fma, spec.fpu.convert, spec.fpu.dot) == ("mine", 7, 6, 2)
    assert spec.scratchpad == load_machine("snitch").scratchpad


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[fpu]\nfmaa = 3", r"mine.toml:3:1: error: fpu.fmaa: .*did you mean 'fma'"),
        ("[fpu]\nfma = 0", r"mine.toml:3:1: error: fpu.fma: expected `int` >= 1"),
        ("[scratchpad]\nbanks = 24", r"mine.toml:2:1: error: .*power of two, not 24"),
        ('[cores.dma]\nextensions = ["i", "xdmaa"]', r"mine.toml:3:1: error: .*xdmaa"),
        ("[clusters]\ncount = 16000", r"mine.toml:\d+:1: error: .*harts"),
        ("version = 2", r"mine.toml:2:1: error: this rvemu reads version 1, not 2"),
        ("[fpu\n", r"mine.toml:2:\d+: error: this is not TOML"),
    ],
)
def test_a_mistake_is_named_at_its_line(text, message, tmp_path):
    (tmp_path / "mine.toml").write_text(f'extends = "snitch"\n{text}')
    with pytest.raises(InputError, match=message):
        load_machine(tmp_path / "mine.toml")


def test_a_file_cannot_extend_itself(tmp_path):
    (tmp_path / "a.toml").write_text('extends = "b.toml"')
    (tmp_path / "b.toml").write_text('extends = "a.toml"')
    with pytest.raises(InputError, match="extending itself"):
        load_machine(tmp_path / "a.toml")
