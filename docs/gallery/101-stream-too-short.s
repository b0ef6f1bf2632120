# A stream one element short
.include "snitch.inc"
    only    0
    li      t0, 62                  # FIX: li t0, 63
    scfgwi  t0, BOUND | 0
    li      t0, 8
    scfgwi  t0, STRIDE | 0
    la      t0, x
    scfgwi  t0, READ | 0
    fcvt.d.w fa0, zero
    csrsi   STREAMS, 1
    li      t0, 63
    frep.o  t0, 1
    fadd.d  fa0, fa0, ft0
    await_fpu
    exit
