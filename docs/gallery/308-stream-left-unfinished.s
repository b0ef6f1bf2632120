# A stream that is left unfinished
# options: --check
.include "snitch.inc"
    only    0
    launch  0, READ, x, 64          # FIX: launch 0, READ, x, 62
    fcvt.d.w fa0, zero
    csrsi   STREAMS, 1
    li      t0, 61
    frep.o  t0, 1
    fadd.d  fa0, fa0, ft0
    await_fpu
    exit
