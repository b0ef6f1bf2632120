# A stream register used as a temporary
.include "snitch.inc"
    only    0
    launch  0, READ, x, 1
    fcvt.d.w fa0, zero
    csrsi   STREAMS, 1
    fmul.d  ft1, ft0, fa0           # FIX: fmul.d ft3, ft0, fa0
    await_fpu
    exit
