# Reading a stream that was never launched
.include "snitch.inc"
    only    0
    launch  0, READ, x, 1
    csrsi   STREAMS, 1
    fadd.d  fa0, ft0, ft1           # FIX: fadd.d fa0, ft0, ft0
    await_fpu
    exit
