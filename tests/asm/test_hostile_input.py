"""Limits, and seeded fuzzing of every parser: a clear refusal or a program, and nothing else."""

import random
import re
import tracemalloc

import pytest

import rvemu
from rvemu.api.program import image_of
from rvemu.machines import load_machine
from rvemu_asm import limits

ODD_TOKENS = [
    *"()[]{},;:\"'\\#%@=<>*/.-+!~?&\n\0é",
    *("0", "-1", "1f", "1b", "0x", "4096", "0xffffffff", "1<<62", "99999999999999999999999", "²"),
    *(".endm", ".endr", ".endif", ".else", ".macro m", ".rept 3", ".bss", ".altmacro", "/*", '""'),
    *(
        "a0",
        "_start",
        "%lo(",
        "%pcrel_lo(.)",
        "#if",
        "#define",
        "##",
        ".org",
        ".eqv x, x",
        "ALIGN(",
    ),
]
SCRIPT = """
MEMORY { rom (rx) : ORIGIN = 0x1000, LENGTH = 64K  ram : o = 1M, l = 1M }
ENTRY(_start) x = DEFINED(x) ? x : MAX(1, 2);
SECTIONS { .text : ALIGN(8) { KEEP(*(SORT(.text*))) . = ALIGN(16); LONG(x) FILL(1)
  . += 4; } > rom =0x13
  .data (NOLOAD) : { PROVIDE(y = .); *(.data) } > ram AT> rom  z = SIZEOF(.data) + LOADADDR(.text);
  /DISCARD/ : { *(.bss) } ASSERT(1, "m") }
"""
PREPROCESSED = """
#define F(a, ...) li a, __VA_ARGS__ ## 0 /* c */ ; .ascii #a
#if defined(F) && (1 ? 2 : 3) > 'a' - 97
F(a0, 1)
#elif 0
#else
#endif
"""


def mutate(text, chance):
    tokens = re.findall(r"[\w.]+|\s+|.", text)
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(tokens))
        new = chance.choice([ODD_TOKENS, ODD_TOKENS, tokens, [""]])
        tokens[at : at + chance.randint(0, 1)] = [chance.choice(new)]
    return "".join(tokens)


def use(make):
    try:
        program = make()
        image_of(program).line_at(program.entry)
        if sum(segment.size for segment in image_of(program).segments) < 1 << 20:
            program.to_bytes("elf")
            program.to_bytes("hex")
        return True
    except rvemu.InputError as error:
        str(error).encode()
        return False


def test_mutated_sources(cases):
    chance, machine = random.Random(0), load_machine("rv32")
    texts = [path.read_text() for path in sorted((cases / "asm").glob("*.s"))]
    texts = [text for text in texts if len(text) < 2000] + [PREPROCESSED] * 8
    mutants = [mutate(chance.choice(texts), chance) for _ in range(500)]
    assert {use(lambda text=text: rvemu.assemble(text, machine)) for text in mutants} == {
        True,
        False,
    }


def test_mutated_scripts(bench):
    chance, machine = random.Random(0), load_machine("rv32")

    def link():
        script = bench.write("fuzz.ld", mutate(SCRIPT, chance))
        return rvemu.assemble("_start: j x; .data; .word y, z", machine, script=script)

    assert {use(link) for _ in range(300)} == {True, False}


def test_damaged_elf_files(bench, cases):
    chance = random.Random(0)
    good = rvemu.assemble(cases / "asm" / "macro_counter.s").to_bytes()
    telling = [at for at in range(4, len(good)) if at < 120 or at >= 0x1000]

    def load():
        data = bytearray(good)
        for _ in range(chance.randint(1, 6)):
            data[chance.choice(chance.choice([telling, telling[:80]]))] = chance.choice(
                [0, 1, 127, 255]
            )
        cut = chance.choice([len(data)] * 9 + [chance.randrange(4, len(data))])
        return rvemu.load(bench.write("fuzz.elf", bytes(data[:cut])))

    assert {use(load) for _ in range(300)} == {True, False}


@pytest.mark.parametrize(
    "source",
    [
        ".macro m; m; .endm; m",
        ".macro m x; m \\x\\x\\x\\x; .endm; m a",
        ".rept 1 << 40; nop; .endr",
        ".rept 3000; .rept 2000000; .endr; .rept 2000000; a; b; c; .endr; .endr",
        ".word " + "(" * 500 + "1" + ")" * 500,
        ".word " + "-" * 5000 + "1",
        ".word x" + "+x" * 5000,
        "x: .set a, x * 2; .rept 100; .set a, a * a; .endr",
        "nop;" * (2 << 20),
        ".fill 1 << 29, 8, 1",
        ".space 1 << 31, 1",
        ".rept 10; .space 1 << 30; .endr",
        "#define A0 x\n"
        + "".join(f"#define A{n + 1} A{n} A{n} A{n} A{n}\n" for n in range(30))
        + "A30",
    ],
    ids=lambda source: source[:30],
)
def test_past_a_limit(source, monkeypatch):
    monkeypatch.setattr(limits, "PREPROCESSOR_TOKENS", 10_000)
    monkeypatch.setattr(limits, "EXPANSION_CHARACTERS", 1 << 20)
    with pytest.raises(rvemu.AssemblyError, match=r"limit|address space"):
        rvemu.assemble(source)


@pytest.mark.parametrize("line", ['.include "self.S"', '#include "self.S"'])
def test_a_file_that_includes_itself(bench, line):
    with pytest.raises(rvemu.AssemblyError, match="deeper than the limit"):
        rvemu.assemble(bench.write("self.S", line))


def test_errors_stop_at_the_limit():
    with pytest.raises(rvemu.AssemblyError) as caught:
        rvemu.assemble("nope\n" * 1000)
    assert len(caught.value.diagnostics) == limits.ERRORS + 1


def test_a_gigabyte_of_zeros_costs_no_memory(bench):
    source = (
        "nop; .data; .word 1; .space 1 << 29; last: .word 2; .bss; .zero 1 << 30; .comm c, 1 << 28"
    )
    rvemu.assemble("nop")
    tracemalloc.start()
    program = rvemu.assemble(source, script=bench.layout)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 << 20
    assert program.symbols["last"].address == 0x80001004 + (1 << 29)
    assert sum(segment.size for segment in image_of(program).segments) == 12 + (7 << 28)
