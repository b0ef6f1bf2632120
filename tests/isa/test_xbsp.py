"""Xbsp within one tile: accesses, repeat loops and copies."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rvemu

FRAME = """\
_start:
    csrr t0, mhartid
    bnez t0, done
    la s0, source
    la s1, target
{}
done:
    wfi
    .data
    .balign 8
source: .zero 2048
target: .zero 2048
"""
BODY_LINE = 6
SOURCE = np.random.default_rng(0).integers(0, 256, 2048, np.uint8)


def ran(body, timed=False):
    machine = rvemu.Machine("ipu", timed=timed, settings={"clusters.count": 1})
    machine.load(rvemu.assemble(FRAME.format(body), "ipu"))
    machine.write("source", SOURCE)
    return machine, machine.run()


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("bsp.ld.d f1, 8(a0!)", 0x808500FB),
        ("bsp.sync", 0x8000207B),
        ("bsp.ld.h f2, -2(a1!)", 0x3FE << 20 | 11 << 15 | 2 << 7 | 0x7B),
        ("bsp.st.w f3, 37(a0!)", 1 << 30 | 1 << 25 | 3 << 20 | 10 << 15 | 1 << 12 | 5 << 7 | 0x7B),
        ("bsp.put a0", 0x41 << 25 | 10 << 15 | 2 << 12 | 0x7B),
        ("bsp.copy a0, a1, a2", 0x42 << 25 | 11 << 20 | 10 << 15 | 2 << 12 | 12 << 7 | 0x7B),
        (
            "bsp.rpt a0, 1f; .zero 132; 1:",
            0x43 << 25 | 1 << 20 | 10 << 15 | 2 << 12 | 1 << 7 | 0x7B,
        ),
        ("bsp.vlane.s f1, f2, 1", 6 << 25 | 1 << 20 | 2 << 15 | 2 << 12 | 1 << 7 | 0x7B),
    ],
)
def test_encodings(text, word):
    assert rvemu.assemble(text, "ipu").to_bytes("bin")[:4] == word.to_bytes(4, "little")


@settings(max_examples=25)
@given(
    st.sampled_from([("h", 2), ("w", 4), ("d", 8)]),
    st.integers(-6, 6),
    st.integers(0, 20),
    st.booleans(),
)
def test_a_repeated_pair_of_accesses_gathers_by_its_stride(kind, stride, count, timed):
    suffix, size = kind
    body = f"""addi s0, s0, 1024; li t0, {count}; bsp.rpt t0, 1f
        bsp.ld.{suffix} f0, {stride * size}(s0!); bsp.st.{suffix} f0, {size}(s1!); 1:"""
    machine, _ = ran(body, timed)
    wanted = np.zeros(2048 // size, f"u{size}")
    wanted[:count] = SOURCE.view(f"u{size}")[1024 // size + stride * np.arange(count)]
    assert (machine.read("target", f"u{size}") == wanted).all()


def test_what_fills_the_rest_of_a_register():
    body = """fld f0, 0(s0); fld f1, 0(s0); bsp.vlane.s f2, f0, 1; bsp.vlane.s f3, f0, 0
        bsp.ld.h f0, 0(s0!); bsp.ld.w f1, 0(s0!)
        fsd f0, 0(s1); fsd f1, 8(s1); fsd f2, 16(s1); fsd f3, 24(s1)"""
    low, high = map(int, SOURCE.view("u4")[:2])
    box = 0xFFFFFFFF << 32
    found = ran(body)[0].read("target", "u8", 4).tolist()
    assert found == [low & 0xFFFF, box | low, box | high, box | low]


@settings(max_examples=15)
@given(st.integers(0, 500), st.integers(0, 500), st.integers(0, 500))
def test_a_copy_moves_just_its_bytes_and_costs_its_slots(start, to, size):
    body = f"addi a0, s1, {to}; addi a1, s0, {start}; li a2, {size}; "
    machine, result = ran(body + "bsp.copy a0, a1, a2", timed=True)
    wanted = np.zeros(2048, np.uint8)
    wanted[to : to + size] = SOURCE[start : start + size]
    assert (machine.read("target") == wanted).all()
    slots = 6 + -(-size // 8)
    assert result.cycles - ran(body, timed=True)[1].cycles == 6 * slots
    assert (result.units["bsp"].copy_cycles, result.units["bsp"].bytes_copied) == (6 * slots, size)


@pytest.mark.parametrize(
    ("body", "slots"),
    [
        ("nop", 1),
        ("fdiv.s f0, f1, f2", 1),
        ("bsp.st.w f0, 0(s1!)", 1),
        ("bsp.st.h f0, 0(s1!)", 3),
        ("li t0, 500; bsp.rpt t0, 1f; nop; bsp.st.h f0, 0(s1!); 1:", 2 + 500 * 4),
        ("bsp.rpt zero, 1f; nop; 1:", 1),
    ],
)
def test_a_slot_is_six_cycles_though_the_other_workers_are_idle(body, slots):
    assert ran(body, timed=True)[1].cycles - ran("", timed=True)[1].cycles == 6 * slots


@pytest.mark.parametrize("timed", [False, True])
@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("addi s0, s0, 4; bsp.ld.d f0, 8(s0!)", "misaligned load of 8 bytes"),
        ("li s0, 0x80000; bsp.st.w f0, 4(s0!)", "there is no memory"),
        ("bsp.ld.w f0, 4(zero!)", "zero|x0"),
        (".word 0xC08500FB", "illegal|not an instruction"),  # the width 3
        (".word 0x02000053", "illegal|fadd.d"),
        (".word 0x8605207B", "at least one instruction"),
        ("addi a0, s0, 8; li a1, 9; bsp.copy a0, s0, a1", "which overlap"),
        ("li a1, -1; bsp.copy s1, s0, a1", "not all within"),
        ("li a0, 0x7fffc; li a1, 8; bsp.copy a0, s0, a1", "not all within"),
        *(
            (f"li t0, 2; bsp.rpt t0, 1f; {misfit}; nop; 1:", "in the body of the bsp.rpt")
            for misfit in ("j 1f", "bnez t0, 1f", "bsp.sync", "bsp.rpt t0, 1f")
        ),
    ],
)
def test_faults_name_their_line(body, cause, timed):
    with pytest.raises(rvemu.GuestFault, match=f"(?s)^<source>:{BODY_LINE}:.*({cause})"):
        ran(body, timed)
