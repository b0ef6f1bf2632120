# Writing many more elements than were launched
.include "snitch.inc"
    only    0
    launch  2, WRITE, y, 32         # FIX: launch 2, WRITE, y, 64
    fcvt.d.w fa0, zero
    csrsi   STREAMS, 1
    li      t0, 63
    frep.o  t0, 1
    fmv.d   ft2, fa0
    await_fpu
    exit
