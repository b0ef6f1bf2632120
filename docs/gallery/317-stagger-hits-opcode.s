# A stagger of a field that is not a register
.include "snitch.inc"
    only    0
    fcvt.d.w fa0, zero
    li      t0, 7
    frep.o  t0, 1, 7, 0b1000        # FIX: frep.o t0, 1, 7, 0b0001
    fmul.d  fa1, fa0, fa0
    await_fpu
    exit
