import pytest

import rvemu

HEADER = """
#pragma once
#ifndef TILE_H
#  define TILE_H
#  if defined(__riscv) && __riscv_xlen == 32   /* a comment */
#    define WORD 4
#  else
#    error "only RV32"
#  endif
#endif // TILE_H
"""
SOURCE = r"""
#include "tile.h"
#include <tile.h>
#define CAT_(a, b) a ## b
#define CAT(a, b) CAT_(a, b)
#define TEXT_(x) #x
#define TEXT(x) TEXT_(x)
#define ROW(n, ...) \
    row_ ## n: /* spans
    lines */ \
    .word n, ##__VA_ARGS__; \
    .word __LINE__ * 0
#define N 3
#define self self + 1
#define APPLY(f, x) f(x)
#define TWICE(x) ((x) * 2)
#define NOTHING()
.equ TWICE, 9
    li CAT(a, N), WORD    # N stays out of this comment
    ROW(1)
    ROW(2, N,
        APPLY(TWICE, TWICE(N)))
    .word TWICE, __LINE__ NOTHING()
#if N > 2 ? 1 << 2 + 1 == 8 : 1 / 0
    .ascii TEXT(N + "q"), "N", TEXT(self)
#elif 1
    .error "wrong arm"
#endif
#undef N
#if !defined N && UNKNOWN == 0 && -8 >> 1 == -4 && (2 > 1) == 1
    .macro bump reg; addi \reg, \reg, WORD; .endm
    bump a0
#endif
#if 0
#if what ever
#else
    don't read this
#endif
#endif
"""


def code(source, **options):
    return rvemu.assemble(source, "rv32", **options).to_bytes("bin")


def test_same_result_as_the_preprocessor_of_gcc(bench):
    bench.write("tile.h", HEADER)
    source = bench.write("kernel.S", SOURCE)
    flags = ("-march=rv32imafd", "-mabi=ilp32d", "-I", bench.folder)
    plain = bench.write("plain.s", bench.tool("gcc", "-E", *flags, source))
    assert bench.sections(bench.ours(source)) == bench.sections(bench.gnu(plain))


def test_prose_after_a_hash_is_a_comment():
    source = """
        #define N 2
        # if zero, skip the loop
        # else fall through
        # include the halo
        # define the bounds
        # error handling: it's /* not here
        # line 3 of the paper
        #comment
        li a0, N # don't // mind /* this
        li a1, N
    """
    assert code(source, name="k.S") == code("li a0, 2; li a1, 2")


def test_a_define_is_a_macro_and_a_symbol():
    source = """
        #if N == 5
        .ifndef N
        .set N, 1
        .endif
        li REGISTER, N
        #endif
    """
    assert code(source, defines={"N": 5, "REGISTER": "a3"}) == code("li a3, 5")


def test_errors_name_the_line_as_written(bench):
    bench.write("bad.h", "\n#define BIG 4096\n#error stop here\n")
    source = bench.write("k.S", '#include "bad.h"\n/* two\nlines */\n  addi a0, a0, BIG\n#if 1\n')
    with pytest.raises(rvemu.AssemblyError) as caught:
        rvemu.assemble(source)
    found = [(d.source.file[-3:], d.source.line, d.message) for d in caught.value.diagnostics]
    assert found == [
        ("d.h", 3, "stop here"),
        ("k.S", 4, "4096 is outside -2048..2047"),
        ("k.S", 5, "this #if has no #endif"),
    ]
    assert "expands to: addi a0, a0, 4096" in str(caught.value)


def test_a_lower_case_suffix_is_not_preprocessed(bench):
    with pytest.raises(rvemu.AssemblyError, match=r"N is not defined"):
        rvemu.assemble(bench.write("k.s", "#define N 1\nli a0, N\n"))
