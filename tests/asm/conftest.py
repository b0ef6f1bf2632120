import io
import shutil
import subprocess
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

import rvemu
from rvemu.cli import main

# Both linkers get this script, so that sections come to the same addresses.
LAYOUT = """
SECTIONS {
  . = 0x80000000;
  .text : { *(.text .text.*) }
  . = ALIGN(0x1000);
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
  .data : { *(.data) *(.data.*) *(.sdata .sdata.*) }
  .bss : { *(.sbss .sbss.*) *(.bss .bss.*) *(COMMON) }
}
"""


class Bench:
    """A folder to build in, with rvemu and with the GNU tools."""

    def __init__(self, folder):
        self.folder = folder
        self.layout = self.write("layout.ld", LAYOUT)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def tool(self, name, *arguments):
        program = shutil.which("riscv64-unknown-elf-" + name) or shutil.which(name + "-riscv32")
        if name == "clang":
            program = shutil.which(name)
        if not program:
            pytest.skip(f"{name} for RISC-V is not installed")
        done = subprocess.run([program, *map(str, arguments)], capture_output=True, timeout=60)
        assert done.returncode == 0, done.stderr[:1000].decode(errors="replace")
        return done.stdout.decode(errors="replace")

    def rvemu(self, *arguments):
        assert main(list(map(str, arguments))) == 0

    def gnu_object(self, source, *options):
        output = self.folder / f"{source.stem}.gnu.o"
        flags = ("-march=rv32imafd_zifencei", "-mabi=ilp32d", "-mno-relax", "-I", source.parent)
        self.tool("as", *flags, *options, source, "-o", output)
        return output

    def our_object(self, source, *options):
        output = self.folder / f"{source.stem}.o"
        self.rvemu("asm", "-c", source, "-o", output, "--machine", "rv32", *options)
        return output

    def gnu_link(self, *objects, script=None):
        output = self.folder / "gnu.elf"
        flags = ("-m", "elf32lriscv", "--no-relax", "-T", script or self.layout)
        self.tool("ld", *flags, *objects, "-o", output)
        return output.read_bytes()

    def gnu(self, *sources, script=None):
        return self.gnu_link(*map(self.gnu_object, sources), script=script)

    def ours(self, *sources, script=None, machine="rv32", **options):
        return rvemu.assemble(sources, machine, script=script or self.layout, **options).to_bytes()

    @staticmethod
    def sections(elf):
        """The address and contents of each loaded section; of a .bss, its size."""
        return {
            section.name: (
                section["sh_addr"],
                section["sh_size"] if section["sh_type"] == "SHT_NOBITS" else section.data().hex(),
            )
            for section in ELFFile(io.BytesIO(elf)).iter_sections()
            if section["sh_flags"] & 2 and section["sh_size"]
        }

    def agrees_with_gnu(self, *sources, script=None, **options):
        expected = self.sections(self.gnu(*sources, script=script))
        assert expected
        assert self.sections(self.ours(*sources, script=script, **options)) == expected


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


@pytest.fixture(scope="module")
def shared_bench(tmp_path_factory):
    """For property tests, which cannot take a fixture that is made afresh for each test."""
    return Bench(tmp_path_factory.mktemp("bench"))


@pytest.fixture
def cases():
    return Path(__file__).parents[1] / "data" / "cases"
