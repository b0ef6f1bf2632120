# A stream register used as a temporary
.include "snitch.inc"
    only    0
    launch  0, READ, x, 1
    csrsi   STREAMS, 1
    fmul.d  ft1, ft0, ft0; fadd.d fa0, ft1, ft1     # FIX: fmul.d ft3, ft0, ft0; fadd.d fa0, ft3, ft3
    await_fpu
    exit
