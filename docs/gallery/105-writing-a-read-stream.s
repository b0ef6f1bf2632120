# Writing a stream that was launched to read
.include "snitch.inc"
    only    0
    launch  0, READ, x, 1
    launch  2, WRITE, y, 1
    csrsi   STREAMS, 1
    fadd.d  ft0, ft0, ft0           # FIX: fadd.d ft2, ft0, ft0
    await_fpu
    exit
