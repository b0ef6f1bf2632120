"""Users' own instructions, on every kind of loop."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import rvemu
from rvemu import Extension, Field, Kind, Unit, i32
from rvemu.cli import main
from rvemu.machines import built_in_machines, load_machine

# An opcode that is reserved for long instructions, and so is free on every machine
FREE = "1101011"
START = "csrr t0, mhartid; beqz t0, 1f; 2: wfi; j 2b; 1:\n"
END = "\nli t0, 1; sw t0, tohost, t1; 3: j 3b\n.data; .balign 8; tohost: .dword 0\n"
WAYS = [("rv32", False), ("snitch", False), ("snitch", True)]
on_each_loop = pytest.mark.parametrize(("machine", "timed"), WAYS)


def r_type(funct3):
    return f"0000000 ..... ..... {funct3:03b} ..... {FREE}"


def run(source, extension, machine="snitch", timed=False, data="", **arrays):
    emulator = rvemu.Machine(machine, timed=timed, extensions=extension)
    emulator.load(rvemu.assemble(START + source + END + data, machine, extensions=extension))
    for name, array in arrays.items():
        emulator.write(name, array)
    return emulator, emulator.run(100_000)


def sampler(latency=0):
    own = Extension("xown", fields=[Field("by", "31:25", signed=True)])

    @own.instruction("mac rd, rs1, rs2, by", f"....... ..... ..... 000 ..... {FREE}")
    def mac(rd, rs1: i32, rs2: i32, by):
        return rd + rs1 * rs2 // by

    @own.instruction("count rd, rs1, rs2", r_type(1), latency=latency)
    def count(state, rs1):
        state["sum"] = state.get("sum", 0) + rs1
        return state["sum"]

    @own.instruction("fhypot.d fd, fs1, fs2", r_type(2), latency=latency, flops=4)
    def fhypot(fs1: float, fs2: float):
        return np.hypot(fs1, fs2)

    @own.instruction("fmix.s fd, fs1, rs2", r_type(3))
    def fmix(fs1: np.float32, rs2: i32) -> np.float32:
        return float(fs1) / rs2

    @own.instruction(
        "lnext rd, imm(rs1)",
        f"............ ..... 100 ..... {FREE}",
        kind=Kind.LOAD,
        width=4,
        new_base=lambda rs1, imm: rs1 + imm,
    )
    def lnext(value):
        return ~value

    @own.instruction(
        "fsneg fs2, offset(rs1)", f"....... ..... ..... 101 ..... {FREE}", kind=Kind.STORE, width=8
    )
    def fsneg(fs2: float) -> float:
        return -fs2

    @own.instruction("bodd rs1, near", f"....... 00000 ..... 110 ..... {FREE}", kind=Kind.BRANCH)
    def bodd(rs1):
        return rs1 % 2

    @own.instruction("facc.d fd, fs1, fs2", r_type(7), unit=Unit.FP_FMA)
    def facc(fd: float, fs1: float, fs2: float):
        return fd + abs(fs1 - fs2)

    return own


@on_each_loop
def test_every_kind_of_operand_and_result(machine, timed):
    source = """
        li a0, 100; li a1, -6; li a2, 7; mac a0, a1, a2, -2
        la s0, words + 4; lnext a3, -4(s0); lnext a4, 0(s0)
        la s1, doubles; fld fa0, 0(s1); fld fa1, 8(s1); fhypot.d fa2, fa0, fa1; fsneg fa2, 16(s1)
        fcvt.s.d fa3, fa2; li a5, -3; fmix.s fa3, fa3, a5; fmv.x.w a5, fa3
        fmix.s fa4, fa0, a2; fmv.x.w a6, fa4
        li s2, 0; bodd a2, 4f; addi s2, s2, 1; 4: bodd a1, 5f; addi s2, s2, 2; 5:
        lw t0, 16(s1); add t0, t0, a6"""
    data = "words: .word 1, 2\ndoubles: .double 3, 4, 0"
    emulator, _ = run(source, sampler(), machine, timed, data)
    x = emulator.harts[0].x
    assert (x["a0"], x["a3"], x["a4"], x["s2"]) == (121, 0xFFFFFFFD, 0xFFFFFFFE, 2)
    assert x["a5"] == np.float32(5 / -3).view(np.uint32)
    assert x["a6"] == 0x7FC00000  # a double is no boxed single
    assert emulator.read("doubles", np.float64, 3)[2] == -5


@pytest.mark.parametrize("timed", [False, True])
def test_streams_frep_and_stagger(timed):
    source = """
        li t0, 39; scfgwi t0, 2 << 5 | 31; li t1, 8; scfgwi t1, 6 << 5 | 31
        la t1, a; scfgwi t1, 24 << 5; la t1, b; scfgwi t1, 24 << 5 | 1
        csrsi ssr, 1
        frep.o t0, 1, 1, 0b0001
        facc.d fa0, ft0, ft1
        csrci ssr, 1
        fsd fa0, sums, t0; fsd fa1, sums + 8, t0; lw t0, sums + 8; mv t0, t0"""
    a, b = np.random.default_rng(0).integers(-99, 99, (2, 40)).astype(float)
    data = ".section .tcdm; a: .zero 320; b: .zero 320; sums: .zero 16"
    emulator, _ = run(source, sampler(), "snitch", timed, data, a=a, b=b)
    assert list(emulator.read("sums", np.float64)) == list(abs(a - b).reshape(-1, 2).sum(0))


@pytest.mark.parametrize("timed", [False, True])
def test_each_hart_has_its_own_state_until_the_next_load(timed):
    own = sampler(latency=3)
    source = "csrr a0, mhartid; .rept 3; count a1, a0, x0; .endr; csrr x0, 0x7c2" + END
    emulator = rvemu.Machine(timed=timed, extensions=[own])
    for _ in range(2):
        emulator.load(rvemu.assemble(source, extensions=[own]))
        emulator.run()
        assert [hart.x["a1"] for hart in emulator.harts] == list(range(0, 27, 3))
    assert emulator.extension_state("xown", 4) == {"sum": 12}


def cycles_of(line, latency, machine):
    """For each further instruction, in a loop that the caches hold."""

    def total(rounds):
        loop = f"li s0, {rounds}; 4: .rept 10; {line}; .endr; addi s0, s0, -1; bnez s0, 4b"
        return run(loop + "; fmv.x.w t0, fa0; mv t0, t0", sampler(latency), machine, True)[1].cycles

    return (total(30) - total(10)) / 200


@pytest.mark.parametrize("latency", [1, 5, 20])
def test_latency_on_the_cluster(latency):
    assert cycles_of("count a0, a0, a0", latency, "snitch") == latency + 0.2
    # The same as a built-in one: fadd.d has three stages, and a chain of them takes four cycles.
    assert cycles_of("fhypot.d fa0, fa0, fa1", latency, "snitch") == latency + 1
    assert cycles_of("facc.d fa0, fa1, fa1", latency, "snitch") == 4


def test_latency_where_harts_keep_their_own_time():
    fast, slow = (cycles_of("count a0, a0, a0", latency, "ipu") for latency in (1, 4))
    assert slow / fast == pytest.approx(4.2 / 1.2)


@pytest.mark.parametrize("machine", built_in_machines())
def test_every_machine_can_have_one(machine):
    spec = load_machine(machine, {"clusters.count": 1})
    assert run("li a1, 6; mac a2, a1, a1, 1", sampler(), spec)[0].harts[0].x["a2"] == 36


@on_each_loop
@pytest.mark.parametrize(
    ("meaning", "words"),
    [
        (lambda fs1: {}[f"{{{fs1}}}"], "KeyError: '{0}'"),
        (lambda fs1: sys.exit(3), "SystemExit"),
        (lambda fs1: None, "it returned None"),
    ],
)
def test_an_exception_has_the_guests_line(machine, timed, meaning, words):
    own = Extension("xown")
    own.instruction("bad fd, fs1, fs2", r_type(0))(meaning)
    with pytest.raises(rvemu.GuestFault, match="<source>:3:1: error: ") as caught:
        run("nop\nbad fa0, fa1, fa2\nfmv.x.w t0, fa0; mv t0, t0", own, machine, timed)
    assert words in str(caught.value) and f"{__file__}:" in str(caught.value)
    assert caught.value.__cause__ is not None


@pytest.mark.parametrize(
    ("syntax", "pattern", "options", "words"),
    [
        ("x rd, rs1, rs2", "0000011 ..... ..... 000 ..... 0101011", {}, "with dmcpy of xdma"),
        ("x rd, rs1, rs2", "------- ..... ..... 000 ..... 0110011", {}, "with add of i"),
        ("x rd, rs1, rs2", r_type(1), {}, "with first of xown"),
        ("add rd, rs1, rs2", r_type(0), {}, "taken by add of i"),
        ("mv rd, rs1, rs2", r_type(0), {}, "taken by a pseudo"),
        ("x rd, rs1, rs2", r_type(0)[:-1] + "0", {}, "end in 11"),
        ("x rd, fs1, rs2", r_type(0), {}, "takes rs1, which is none of rd, fs1"),
        ("x rd, rs1, rs2", r_type(0), {"latency": 65}, "1 to 64"),
        ("x rd, rs1, rs2", r_type(0), {"unit": Unit.DMA}, "not Unit.DMA"),
        ("x rd, rs1, rs2", r_type(0), {"kind": Kind.STORE, "width": 4}, "takes offset"),
    ],
)
def test_refusals(syntax, pattern, options, words):
    own = Extension("xown")
    own.instruction("first rd, rs1, rs2", r_type(1))(lambda: 0)
    own.instruction(syntax, pattern, **options)(lambda rs1: 0)
    with pytest.raises(rvemu.InputError, match=words) as caught:
        rvemu.Machine(extensions=own)
    assert caught.value.where.startswith(f"{__file__}:")


FILE = f"""import rvemu
X = rvemu.Extension("xtwice")
@X.instruction("twice rd, rs1", "0000000 00000 ..... 000 ..... {FREE}")
def twice(rs1):
    return 2 * rs1
"""


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (FILE.replace("00000 .....", "0000 ....."), "x.py:3: error: ValueError: twice: "),
        (FILE.replace("xtwice", "xssr"), "called 'xssr' already"),
        (FILE + "(", "x.py:6:1: error: "),
        ("", "defines no rvemu.Extension"),
        (None, "cannot read it"),
    ],
)
def test_a_faulty_file(tmp_path, capsys, text, words):
    if text is not None:
        (tmp_path / "x.py").write_text(text)
    assert main(["asm", "--gnu-macros", "--extension", str(tmp_path / "x.py")]) == 2
    assert words in capsys.readouterr().err


def test_a_machine_file_gives_it_to_one_role(tmp_path):
    (tmp_path / "x.py").write_text(FILE)
    (tmp_path / "base.toml").write_text('extends = "snitch"\nextension_files = ["x.py"]')
    (tmp_path / "below").mkdir()
    (mine := tmp_path / "below/mine.toml").write_text(
        'extends = "../base.toml"\n[cores.dma]\nextensions = ["i", "zicsr", "xtwice"]'
    )
    machine = rvemu.Machine(mine)
    machine.load(rvemu.assemble("twice a0, a0", mine))
    with pytest.raises(rvemu.GuestFault, match="only the dma cores have xtwice"):
        machine.run()


def test_ctrl_c_is_not_lost(tmp_path):
    """Most of the time goes in compiled code, so the signal arrives on the way into Python."""
    (tmp_path / "x.py").write_text(FILE.replace("return", "print(flush=True); return"))
    (tmp_path / "a.s").write_text("1: twice a0, a0; li a1, 1000000; 2: addi a1, a1, -1\n"
                                  "bnez a1, 2b; j 1b\n")  # fmt: skip
    command = [sys.executable, "-m", "rvemu", "run", "a.s", "-m", "rv32", "--extension", "x.py"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            time.sleep(0.05)
            child.send_signal(signal.SIGINT)
            assert child.wait(20) == 130
        finally:
            child.kill()
