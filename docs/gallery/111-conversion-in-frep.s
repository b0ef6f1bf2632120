# An instruction with an integer operand in an FREP's body
.include "snitch.inc"
    only    0
    fcvt.d.w fa0, zero
    fcvt.d.w fa1, zero
    li      t0, 7
    frep.o  t0, 2
    fadd.d  fa0, fa0, fa1
    fcvt.d.w fa1, t0                # FIX: fadd.d fa1, fa1, fa0
    await_fpu
    exit
