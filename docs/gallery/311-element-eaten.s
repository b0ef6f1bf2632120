# Writing a read stream that still holds elements
# options: --check
.include "snitch.inc"
    only    0
    launch  0, READ, x, 2
    csrsi   STREAMS, 1
    fmv.d   fa0, ft0
    fadd.d  ft0, fa0, fa0           # FIX: fadd.d fa0, ft0, fa0
    exit
