import json
import re
from collections import Counter
from pathlib import Path

import pytest

import rvemu
from rvemu.cli import main

DOT = Path(__file__).parents[1] / "data" / "dot.s"

ONE_HART = """csrr a0, mhartid
bnez a0, park
li t0, 300
{}
li t0, 1
sw t0, tohost, t1
park: wfi
j park
.data
tohost: .dword 0
"""

# Harts 0-3 load from `left`, harts 4-7 from `right`, all in one bank. The last has one to itself.
COLLIDING = """csrr a0, mhartid
la a1, left
li t0, 4
bltu a0, t0, 1f
la a1, right
li t0, 8
bltu a0, t0, 1f
la a1, apart
1: li t0, 100
2: fld fa0, 0(a1)
fld fa1, 0(a1)
addi t0, t0, -1
bnez t0, 2b
feq.d t1, fa0, fa1
mv t1, t1
csrr zero, 0x7c2
li t0, 1
sw t0, tohost, t1
3: j 3b
.data
tohost: .dword 0
.section .tcdm, "aw"
left: .zero 256
right: .zero 8
apart: .zero 8
"""


def profiled(machine, **options):
    with rvemu.profile(machine, **options) as profile:
        result = machine.run()
    return profile, result


def summed(dictionaries):
    return sum(map(Counter, dictionaries), Counter())


def margin(text):
    """The first column's figures, and the total under them."""
    *cells, total = [int(n) for n in re.findall(r"(?m)^ *(\d+) +\d+\.\d [ \d]*\|", text)]
    return cells, total


def test_every_cycle_is_at_one_line_and_the_run_is_unchanged(kernel_machine):
    profile, result = profiled(kernel_machine())
    plain = kernel_machine().run()
    assert (result.cycles, result.harts) == (plain.cycles, plain.harts)
    figures, total = profile.statistics(), result.cycles * len(result.harts)
    lines = figures["lines"]
    assert all(line["file"] for line in lines)
    assert summed(line["core_cycles"] for line in lines) == summed(
        h.core_cycles for h in plain.harts
    )
    causes = summed(line["cycles"] for line in lines)
    assert causes.total() == figures["total"] == total
    assert causes["fp_issue"] == sum(hart.fpu_cycles.get("issued", 0) for hart in plain.harts)
    cells, printed = margin(profile.text())
    assert sum(cells) == printed == total
    assert "<svg" in profile.html()


def test_the_fast_loop_is_profiled_as_single_steps_are(kernel_machine, tmp_path):
    machine = kernel_machine()
    with rvemu.trace(machine, tmp_path / "trace"):
        stepped, _ = profiled(machine)
    assert profiled(kernel_machine())[0].statistics() == stepped.statistics()


@pytest.mark.parametrize(
    ("body", "cause", "line"),
    [
        ("fadd.d fa0, fa0, fa0\nfadd.d fa1, fa0, fa0\nfadd.d fa0, fa1, fa1", "fp_result", "[456]"),
        ("lw t1, tohost\nadd t1, t1, t1", "load_result", 5),
        ("div t1, t0, t0\nadd t1, t1, t1", "offload_result", 5),
        ("fadd.d fa0, fa1, fa1\n.rept 4; addi t2, t2, 1; .endr", "core_issue", 5),
    ],
)
def test_the_bottleneck_is_the_planted_one(loaded, body, cause, line):
    source = ONE_HART.format(f"1: {body}\naddi t0, t0, -1\nbnez t0, 1b")
    profile, _ = profiled(loaded(source, timed=True))
    assert profile.statistics()["bottleneck"]["cause"] == cause
    assert re.fullmatch(rf"[\d.]+% of .* most of all at \S+:{line}\.", profile.bottleneck)


def test_a_program_that_loses_little_is_told_so(loaded):
    source = ONE_HART.format("li t0, 20000\n1: addi t0, t0, -1\nbnez t0, 1b")
    assert profiled(loaded(source, timed=True), harts=[0])[0].bottleneck.startswith(
        "Little is lost"
    )


def test_bank_conflicts_are_traced_to_their_arrays(loaded):
    profile, result = profiled(loaded(COLLIDING, timed=True))
    collisions = profile.statistics()["collisions"]
    pairs = {(each["array"], each["winner_array"]) for each in collisions}
    assert pairs == {(a, b) for a in ("left", "right") for b in ("left", "right")}
    assert all(re.search(r":1[01]$", each["where"]) for each in collisions)
    # One bank serves 1600 loads, and at most the other seven harts wait meanwhile.
    assert 4 * 1600 < sum(each["cycles"] for each in collisions) <= 7 * 1600 < 7 * result.cycles
    assert re.search("bank conflicts.* (left|right)", profile.bottleneck)


def test_chosen_harts_make_up_the_whole(dot, loaded):
    def causes(harts):
        return profiled(loaded(dot, timed=True), harts=harts)[0].statistics()["causes"]

    assert summed([causes([0, 8]), causes(range(1, 8))]) == causes(None)


def test_a_macros_cycles_are_at_its_lines_and_within_its_calls(loaded):
    source = ONE_HART.format(".macro twice\nnop\nnop\n.endm\ntwice\ntwice")
    lines = {n["line"]: n for n in profiled(loaded(source, timed=True))[0].statistics()["lines"]}
    assert lines[5]["cycles"]["core_issue"] == 2 and lines[8]["cycles"] == {}
    inner = summed(lines[number]["cycles"] for number in (5, 6)).total()
    assert lines[8]["within"] + lines[9]["within"] == inner


def test_misuse_is_refused(dot, loaded):
    with pytest.raises(rvemu.InputError, match="must be timed"), rvemu.profile(loaded(dot)):
        pass
    machine = loaded(dot, timed=True)
    with pytest.raises(rvemu.InputError, match="only after"), rvemu.profile(machine) as profile:
        profile.text()
    assert "No cycle has passed" in profile.html() and "ran no instruction" in profile.text()
    machine.step()
    with pytest.raises(rvemu.InputError, match="whole run"), rvemu.profile(machine):
        pass


def test_the_command_profiles_up_to_a_limit_and_code_without_source(capsys, tmp_path):
    assert main(["profile", str(DOT), "--max-instructions", "100", "--json"]) == 124
    figures = json.loads(capsys.readouterr().out)
    assert figures["version"] == 1 and sum(figures["causes"].values()) == 9 * figures["cycles"] > 0
    elf = (
        rvemu.assemble(DOT).to_bytes().replace(b".debug_", b".hidden").replace(b".rvemu", b".other")
    )
    (tmp_path / "bare").write_bytes(elf)
    assert main(["profile", str(tmp_path / "bare")]) == 0
    out = capsys.readouterr().out
    cells, total = margin(out)
    assert sum(cells) == total and re.search(r"fmadd.d fa0, ft0, ft1, fa0 +# 0x\w+ \(body\)", out)


def test_a_stencils_kernel_is_profiled_the_same_way(capsys):
    command = ["stencil", "jacobi_2d", "--shape", "20x20", "--profile"]
    assert main([*command, "--json"]) == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["profile"]["total"] == 9 * figures["cycles"]
    assert any(each["array"].startswith("a in slot") for each in figures["profile"]["collisions"])
    assert main([*command, "--no-timed"]) == 2


def test_the_pictures_keep_their_counts_as_buckets_merge(loaded):
    profile, result = profiled(loaded(COLLIDING, timed=True))
    pictures = profile._pictures()
    assert pictures.bucket_cycles > 1
    assert list(map(sum, pictures.accesses)) == [1600, 200, *[0] * 30]
    waits = sum(each["cycles"] for each in profile.statistics()["collisions"])
    assert list(map(sum, pictures.lost)) == [waits, *[0] * 31]
    cores = [lane.buckets for lane in pictures.lanes if lane.is_hart]
    assert [summed(buckets) for buckets in cores] == [hart.core_cycles for hart in result.harts]
    assert {bucket.total() for bucket in cores[0][:-1]} == {pictures.bucket_cycles}
