"""Xstx, and the hardware loops and register pairs under it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rvemu

FRAME = """\
_start:
    csrr t0, mhartid
    bnez t0, park
    la s0, source
    la s1, target
{}
    la t0, tohost
    li t1, 1
    sw t1, 0(t0)
park:
    wfi
    j park
    .data
tohost: .word 0
    .section .tcdm
    .balign 8
source: .zero 16384
target: .zero 16384
"""
BODY_LINE = 6
MODES = ("fast", "stepped", "timed")


def started(body, mode="fast"):
    machine = rvemu.Machine("stx", timed=mode == "timed")
    machine.load(rvemu.assemble(FRAME.format(body), machine="stx"))
    return machine


def finished(machine, mode="fast"):
    while mode == "stepped" and machine.step(100) is None:
        pass
    return machine.run()


def word_of(text):
    machine = rvemu.Machine("stx")
    machine.load(rvemu.assemble(text, machine="stx"))
    return int(machine.read(0x8000_0000, "uint32", 1)[0])


def test_the_reference_encodings():
    assert word_of("stx.ld2 f2, 1, 4, 0, -1, 0") == 0x1C12517B
    assert word_of("stx.loop 2, t0, end\n.zero 102 * 4\nend:") == 0x1432B37B


@pytest.mark.parametrize(
    "text",
    [
        "stx.ld2 f3, 0, 0",
        "stx.st2 f2, 0, 31",
        "stx.ld f0, 8, 0",
        "stx.ld f0, 0, 0, 4",
        "stx.base.s 8, t0",
        "stx.stride 0, 3, t0",
        "stx.loop 0, t0, end\nend:",
        "stx.loop 0, t0, end\n.zero 4096\nend:",
    ],
)
def test_the_assembler_refuses_what_would_fault(text):
    with pytest.raises(rvemu.InputError):
        rvemu.assemble(text, machine="stx")


@given(
    counts=st.tuples(*[st.integers(0, 4)] * 3),
    offsets=st.tuples(*[st.integers(-4, 3)] * 3),
    signs=st.tuples(*[st.sampled_from([1, -1])] * 3),
    field=st.integers(0, 30),
    dtype=st.sampled_from(["float32", "float64"]),
    pair=st.booleans(),
    mode=st.sampled_from(MODES),
)
def test_loops_and_descriptors_gather_as_numpy_does(
    counts, offsets, signs, field, dtype, pair, mode
):
    size, letter, two = np.dtype(dtype).itemsize, "sd"[dtype == "float64"], "2" * pair
    strides = [sign * stride for sign, stride in zip(signs, (3, 17, 90), strict=True)]
    setup = "".join(
        f"li t0, {strides[k] * size}; stx.stride 5, {k}, t0\n"
        f"li t0, {2 * 4**k * size}; stx.stride 2, {k}, t0\n"
        f"li a{k}, {counts[k]}\n"
        for k in range(3)
    )
    machine = started(
        f"""{setup}
        li t0, {1000 * size}; add t0, t0, s0; stx.base.{letter} 5, t0
        stx.base.{letter} 2, s1
        stx.loop 2, a2, end
        stx.loop 1, a1, end
        stx.loop 0, a0, end
        stx.ld{two} f4, 5, {field}, {", ".join(map(str, offsets))}
        fneg.{letter} f4, f4
        stx.st{two} f4, 2, 0
        end:""",
        mode,
    )
    source = np.arange(1, 2049, dtype=dtype)
    machine.write("source", source)
    finished(machine, mode)
    expected = np.zeros((4, 4, 4, 2), dtype)
    for i2, i1, i0 in np.ndindex(counts[::-1]):
        at = 1000 + field + np.dot(np.add((i0, i1, i2), offsets), strides)
        expected[i2, i1, i0] = -source[at], source[at + 1] * pair
    assert (machine.read("target", dtype, expected.shape) == expected).all()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("outer", "inner"), [(3, 700), (5, 0), (1, 1)])
def test_loops_need_not_be_perfectly_nested_and_going_round_is_no_instruction(mode, outer, inner):
    def run(outer, inner):
        machine = started(
            f"""li t0, 1; fcvt.d.w f1, t0; li a0, {inner}; li a1, {outer}
            stx.loop 2, a1, end
            fadd.d f2, f2, f1
            stx.loop 0, a0, middle
            fadd.d f3, f3, f1
            middle: fadd.d f4, f4, f1
            end: fadd.d f5, f5, f1
            fsd f2, 0(s1); fsd f3, 8(s1); fsd f4, 16(s1); fsd f5, 24(s1)""",
            mode,
        )
        return finished(machine, mode).harts[0].instructions, machine.read("target", "float64", 4)

    instructions, sums = run(outer, inner)
    assert list(sums) == [outer, outer * inner, outer, 1]
    assert instructions - run(0, 0)[0] == outer * (3 + inner)


def test_a_body_that_ran_as_plain_code_still_repeats():
    machine = started(
        """li t0, 1; fcvt.d.w f1, t0; li a0, 500; li a1, 300
        j body
        again: stx.loop 0, a0, end
        body: fadd.d f2, f2, f1
        end: addi a1, a1, -1
        bgtz a1, body
        beqz a1, again
        fsd f2, 0(s1)"""
    )
    machine.run()
    assert machine.read("target", "float64", 1)[0] == 800


def test_a_long_loop_that_changes_nothing_is_no_hang():
    body = "li a0, 100000; stx.loop 1, a0, end; fmv.d f0, f0; end:"
    for mode in ("fast", "timed"):
        assert started(body, mode).run().exit_code == 0


def test_an_endless_loop_can_be_stopped():
    machine = started("li a0, -1; stx.loop 1, a0, end; stx.loop 0, a0, end; fmv.d f0, f0; end:")
    with pytest.raises(rvemu.LimitReached):
        machine.run(max_instructions=100_000)


@pytest.mark.parametrize("mode", ["fast", "timed"])
@pytest.mark.parametrize(
    ("setup", "culprit", "words"),
    [
        ("", "stx.ld f0, 3, 0", "has no base"),
        ("la t0, tohost; stx.base.s 0, t0", "stx.ld f0, 0, 0", "outside the scratchpad"),
        ("li t0, 0x1001fff8; stx.base.d 0, t0", "stx.st2 f0, 0, 0", "outside the scratchpad"),
        ("addi t0, s0, 4; stx.base.d 0, t0", "stx.st f0, 0, 0", "not a multiple"),
        ("stx.base.d 0, s0", ".word 0x51fb", "not at f3"),
        ("stx.base.d 0, s0", ".word 0xfd07b", "field 31"),
        ("", ".word 0x347b", "illegal instruction"),  # array 8
        ("", ".word 0x0e00307b", "illegal instruction"),  # stride 3
        ("", ".word 0x160030fb", "illegal instruction"),  # loop 3
        ("", ".word 0x1000307b", "at least one instruction"),
        ("stx.loop 1, s0, 1f", "stx.loop 1, s0, 1f; fmv.d f0, f0; 1:", "inside one of level 1"),
        ("stx.loop 1, s0, 1f", "stx.loop 0, s0, 2f; fmv.d f0, f0; 1: fmv.d f0, f0; 2:", "beyond"),
        *[
            ("stx.loop 0, s0, 1f; fmv.d f0, f0", f"{misfit}; 1:", "cannot be in the body")
            for misfit in ("nop", "j 1f", "fld f0, 0(s0)", "feq.d t0, f0, f0", "stx.base.s 0, s0")
        ],
    ],
)
def test_a_fault_names_its_line_and_cause(mode, setup, culprit, words):
    with pytest.raises(rvemu.GuestFault, match=rf":{BODY_LINE + 1}:.*{words}"):
        started(f"{setup}\n{culprit}", mode).run()


def test_a_body_is_checked_again_after_a_store_to_it():
    machine = started(
        """li a0, 2; la t1, body; li t2, 0x13
        again: stx.loop 0, a0, end
        body: fmv.d f0, f0
        end: sw t2, 0(t1)
        j again"""
    )
    with pytest.raises(rvemu.GuestFault, match="cannot be in the body"):
        machine.run()
