# Accumulating in a write stream
.include "snitch.inc"
    only    0
    launch  0, READ, x, 1
    launch  2, WRITE, y, 1
    fcvt.d.w fa0, zero
    csrsi   STREAMS, 1
    fadd.d  ft2, ft2, ft0           # FIX: fadd.d ft2, fa0, ft0
    await_fpu
    exit
