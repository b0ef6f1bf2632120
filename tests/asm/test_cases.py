"""The sample programs: GNU's bytes for the good ones, the right line for the faulty ones."""

import json
import re
from pathlib import Path

import pytest

import rvemu

DATA = Path(__file__).parents[1] / "data"
PROBES = DATA / "probes"


def cases(folder):
    found = sorted((DATA / "cases" / folder).glob("*.s"))
    return pytest.mark.parametrize("path", found, ids=lambda path: path.stem)


@cases("asm")
def test_executable_and_object_give_the_bytes_of_gnu(bench, path):
    expected = bench.sections(bench.gnu(path))
    assert bench.sections(bench.ours(path)) == expected
    assert bench.sections(bench.gnu_link(bench.our_object(path))) == expected


@cases("asm")
def test_good_source_has_no_warning(path):
    assert rvemu.assemble(path, "rv32").warnings == ()


@cases("asm-errors")
def test_bad_source_is_refused_at_its_line(path):
    line = int(re.match(r"# line (\d+)", path.read_text())[1])
    with pytest.raises(rvemu.AssemblyError) as caught:
        rvemu.assemble(path, "rv32")
    assert [found.source.line for found in caught.value.diagnostics] == [line]
    assert re.match(rf"{re.escape(str(path))}:{line}:\d+: error: ", str(caught.value))


@cases("run")
def test_our_executable_passes_under_qemu(bench, path):
    bench.rvemu("asm", path, "-o", bench.folder / "program", "--machine", "rv32")
    bench.tool("qemu", bench.folder / "program")


@pytest.mark.parametrize("path", sorted(PROBES.glob("*.S")), ids=lambda path: path.stem)
def test_a_probe_has_the_bytes_of_gnu_by_macro_and_by_our_own_instructions(bench, path):
    script = PROBES / "link.ld"
    expected = bench.sections(bench.gnu(path, script=script))
    for defines in ({}, {"SNITCH_NATIVE": 1}):
        ours = bench.ours(path, script=script, machine="snitch", defines=defines)
        assert bench.sections(ours) == expected


@pytest.mark.parametrize(("profile", "machine"), [("saris", "snitch"), ("main", "snitch-main")])
def test_snitch_encodings(profile, machine):
    vectors = json.loads((DATA / "snitch-encodings.json").read_text())
    vectors = [vector for vector in vectors if vector["profile"] in (profile, "both")]
    code = rvemu.assemble("\n".join(v["asm"] for v in vectors), machine).to_bytes("bin")
    words = [int.from_bytes(code[at : at + 4], "little") for at in range(0, len(code), 4)]
    assert [(v["asm"], f"{word:#010x}") for v, word in zip(vectors, words, strict=True)] == [
        (v["asm"], v["word"]) for v in vectors
    ]
