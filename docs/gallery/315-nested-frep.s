# An FREP inside another
# options: --check
.include "snitch.inc"
    only    0
    fcvt.d.w fa0, zero
    li      t0, 3
    frep.o  t0, 2
    fadd.d  fa0, fa0, fa0
    frep.o  t0, 1                   # FIX: remove
    fmul.d  fa0, fa0, fa0
    exit
