"""ELF files, memory images, listings and the two commands."""

import subprocess
import sys

import pytest

import rvemu
from rvemu.api.program import image_of
from rvemu.cli import main

SOURCE = """\
.macro bump by
    addi a0, a0, \\by
.endm
.macro twice by
    bump \\by
    bump \\by
.endm
.equ SIDE, 64
.globl _start
    nop
_start:
    twice 3
    j _start  # again
.data
grid: .word 1, 2
.size grid, 8
"""


@pytest.fixture
def source(bench):
    return bench.write("kernel.s", SOURCE)


def test_a_program_survives_an_elf_file(bench, source):
    program = rvemu.assemble(source)
    program.save(bench.folder / "kernel.elf")
    loaded = rvemu.load(bench.folder / "kernel.elf")
    assert loaded.entry == program.entry == 0x80000004
    assert loaded.symbols == program.symbols
    assert loaded.symbols["grid"].size == 8
    assert loaded.symbols["SIDE"].absolute
    assert image_of(loaded).segments == image_of(program).segments
    for image in (image_of(program), image_of(loaded)):
        line = image.line_at(0x80000008)
        assert (line.line, line.caller.line, line.caller.caller.line) == (2, 6, 12)
        assert line.caller.text == "    bump \\by"
        assert image.line_at(0x80000010) is None


def test_gnu_tools_read_our_lines(bench, source):
    bench.rvemu("asm", source, "-o", bench.folder / "kernel.elf")
    bench.gnu_link(bench.our_object(source))
    for elf in (bench.folder / "kernel.elf", bench.folder / "gnu.elf"):
        found = bench.tool("addr2line", "-s", "-e", elf, "0x80000000", "0x80000004", "0x8000000c")
        assert found.split() == ["kernel.s:10", "kernel.s:2", "kernel.s:13"]
        assert "arning" not in bench.tool("readelf", "-aw", elf)


@pytest.mark.parametrize("version", [3, 5])
def test_we_read_the_lines_of_gnu(bench, source, version):
    bench.gnu_link(bench.gnu_object(source, f"--gdwarf-{version}"))
    line = image_of(rvemu.load(bench.folder / "gnu.elf")).line_at(0x8000000C)
    assert (line.file, line.line, line.text) == (str(source), 13, "    j _start  # again")


def test_data_is_loaded_at_its_load_address(bench):
    script = "SECTIONS { .text 0x1000 : { *(.text) } .data 0x9000 : AT(0x2000) { *(.data) } }"
    source = bench.write("a.s", "nop\n.data\n.word 5\n.bss\n.zero 8\n")
    bench.gnu(source, script=bench.write("rom.ld", script))
    for program in (
        rvemu.load(bench.folder / "gnu.elf"),
        rvemu.load(source, script=bench.folder / "rom.ld"),
    ):
        spans = [
            (s.load_address, s.address, s.data, s.size) for s in image_of(program).segments[1:]
        ]
        assert spans == [(0x2000, 0x9000, b"\5\0\0\0", 4), (0x9004, 0x9004, b"", 8)]


def test_memory_images_are_those_of_objcopy(bench, source):
    program = rvemu.assemble(source)
    program.save(bench.folder / "kernel.elf")
    program.save(bench.folder / "kernel.ihex", "ihex")
    for name, kind in (("kernel.elf", "elf32-littleriscv"), ("kernel.ihex", "ihex")):
        bench.tool(
            "objcopy", "-I", kind, "-O", "binary", bench.folder / name, bench.folder / "flat"
        )
        assert (bench.folder / "flat").read_bytes() == program.to_bytes("bin")


def test_hex_words():
    text = rvemu.assemble("nop; ret; .data; .byte 1, 2").to_bytes("hex").decode()
    assert text.split() == ["00000013", "00008067", "@00000400", "00000201"]


def test_a_flat_binary_leaves_out_an_empty_scratchpad_but_not_a_filled_one():
    assert len(rvemu.assemble("nop; .section .tcdm; .zero 64").to_bytes("bin")) == 4
    with pytest.raises(rvemu.InputError, match="from 0x10000000 to 0x80000004"):
        rvemu.assemble("nop; .section .tcdm; .word 1").to_bytes("bin")


def test_listing(source):
    assert rvemu.assemble(source).listing().splitlines()[:10] == [
        "Section .text at 0x80000000, 16 bytes",
        f"                                    # {source}",
        "80000000  00000013               10     nop",
        "                                    _start:",
        "                                 12     twice 3",
        "                                  5     > bump 3",
        "80000004  00350513                2     > > addi a0, a0, 3",
        "                                  6     > bump 3",
        "80000008  00350513                2     > > addi a0, a0, 3",
        "8000000c  ff9ff06f               13     j _start  # again",
    ]


def test_disasm_of_an_elf_file_assembles_back(bench, cases, capsys):
    program = rvemu.assemble(cases / "asm" / "gcc_O2.s")
    program.save(bench.folder / "gcc.elf")
    bench.rvemu("disasm", bench.folder / "gcc.elf", "--data")
    text = capsys.readouterr().out
    assert all(part in text for part in ("\n_start:\n", " ret ", " li ", " bne "))
    assert rvemu.assemble(text).to_bytes("bin") == program.to_bytes("bin")


def test_disasm_of_a_flat_binary(bench, capsys):
    bench.rvemu("disasm", bench.write("a.bin", bytes.fromhex("8b003e00")), "--base", "0x100")
    assert " ".join(capsys.readouterr().out.split()[3:]) == "frep.o t3, 4 # 00000100: 003e008b"


def test_a_failure_leaves_the_old_output(bench, capsys):
    output = bench.write("out", "old")
    assert main(["asm", str(bench.write("bad.s", "nope")), "-o", str(output)]) == 2
    assert output.read_text() == "old"
    assert "bad.s:1:1: error:" in capsys.readouterr().err


def test_the_source_is_never_overwritten(source):
    assert main(["asm", str(source), "-o", str(source)]) == 2
    assert source.read_text() == SOURCE


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_any_encoding_and_line_ending(bench, source, encoding, ending):
    def saved(name, text):
        return bench.write(name, text.replace("\n", ending).encode(encoding))

    saved("größe/body.inc", "# größe\n" + SOURCE)
    top = saved("größe/top.S", '#define A \\\n 1\n.include "body.inc"\n')
    script = saved("größe/a.ld", "/* größe */\n" + bench.layout.read_text())
    expected = rvemu.assemble(source, script=bench.layout).to_bytes("bin")
    assert rvemu.assemble(top, script=script).to_bytes("bin") == expected


def test_assembling_imports_nothing_heavy():
    heavy = "{'construct', 'elftools', 'numpy', 'rich'} & set(sys.modules)"
    code = f"import sys, rvemu; rvemu.assemble('nop')._image.line_at(0); print({heavy})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
