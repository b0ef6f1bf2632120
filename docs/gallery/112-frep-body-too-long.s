# An FREP that counts an integer instruction in its length
.include "snitch.inc"
    only    0
    fcvt.d.w fa0, zero
    li      t0, 7
    frep.o  t0, 3                   # FIX: frep.o t0, 2
    fadd.d  fa0, fa0, fa0
    addi    a0, a0, 8
    fmul.d  fa0, fa0, fa0
    await_fpu
    exit
