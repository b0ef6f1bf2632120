import pickle

import numpy as np
import pytest

import rvemu

EXIT = "li a7, 93; ecall"
DATA = ".data; .size small, 16; small: .zero 64; wide: .zero 48; end: .word 0"


def loaded(source, machine="rv32", **options):
    made = rvemu.Machine(machine, **options)
    made.load(rvemu.assemble(source, machine, name="k.s"))
    return made


@pytest.mark.parametrize(
    "array",
    [
        np.arange(6.0).reshape(2, 3),
        np.asfortranarray(np.arange(6.0).reshape(2, 3)),
        np.arange(6.0).reshape(2, 3).astype(">f8"),
        np.arange(12.0).reshape(2, 6)[:, ::2] / 2,
    ],
)
def test_memory_holds_arrays_little_endian_in_c_order(array):
    machine = loaded(f"{EXIT}; {DATA}")
    machine.write("wide", array)
    assert machine.read_bytes("wide") == np.arange(6.0).astype("<f8").tobytes()


def test_a_symbol_is_as_long_as_its_size_or_else_its_gap():
    machine = loaded(f"{EXIT}; {DATA}")
    assert (machine.size_of("small"), machine.size_of("wide")) == (16, 48)
    with pytest.raises(rvemu.InputError, match="24 bytes do not fit small, which has 16"):
        machine.write("small", np.zeros(3))


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda machine: machine.read("wode"), "wide"),
        (lambda machine: machine.read(0x10, "uint8", 4), "0x"),
        (lambda machine: machine.read("wide", "uint8", (-1, 2)), "not a shape"),
        (lambda machine: machine.write("wide", np.array(["text"])), "number"),
        (lambda machine: rvemu.Machine("rv32").run(), "load a program"),
        (lambda machine: rvemu.Machine("rv32", timed=True), "no timing model"),
    ],
)
def test_misuse_is_an_input_error(misuse, message):
    with pytest.raises(rvemu.InputError, match=message):
        misuse(loaded(f"{EXIT}; {DATA}"))


def test_steps_show_registers_and_registers_can_be_set():
    machine = loaded(f"li a1, 5; add a0, a0, a1; {EXIT}")
    hart = machine.harts[0]
    assert machine.step() is None
    assert (hart.x["a1"], hart.pc) == (5, 0x8000_0004)
    hart.x["a0"], hart.x[0] = 30, 9
    assert machine.step(10).exit_code == 35
    assert hart.x[0] == 0


def test_a_run_that_met_its_limit_can_go_on():
    machine = loaded(f"li t0, 5000; 1: addi t0, t0, -1; bnez t0, 1b; {EXIT}")
    with pytest.raises(rvemu.LimitReached, match=r"k\.s:1") as stopped:
        machine.run(777)
    assert (stopped.value.result.instructions, stopped.value.result.exit_code) == (777, None)
    assert machine.run().instructions == 2 + 2 * 5000 + 2


def test_a_fault_names_its_line_and_survives_pickling():
    with pytest.raises(rvemu.GuestFault, match=r"k\.s:2:\d+: error:.*no memory") as fault:
        loaded("nop\nlw a0, 16(zero)").run()
    assert pickle.loads(pickle.dumps(fault.value)).result.instructions == 1


def test_loading_again_resets_the_machine():
    program = rvemu.assemble(f"lw a0, end; addi a0, a0, 1; sw a0, end, t0; {EXIT}; {DATA}", "rv32")
    machine = rvemu.Machine("rv32")
    for _ in range(2):
        machine.load(program)
        assert machine.run().exit_code == 1


def test_output_is_kept_or_handed_over():
    source = f'li a0, 1; la a1, text; li a2, 3; li a7, 64; ecall; {EXIT}; text: .ascii "hi\\n"'
    assert loaded(source).run().stdout == "hi\n"
    pieces = []
    assert loaded(source, stdout=pieces.append).run().stdout == ""
    assert pieces == [b"hi\n"]
