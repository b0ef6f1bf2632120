# Writing a stream that was launched to read
.include "snitch.inc"
    only    0
    launch  2, READ, y, 1           # FIX: launch 2, WRITE, y, 16
    fcvt.d.w fa0, zero
    csrsi   STREAMS, 1
    li      t0, 15
    frep.o  t0, 1
    fmv.d   ft2, fa0
    await_fpu
    exit
