# An accumulator that was never cleared
# options: --check
.include "snitch.inc"
    only    0
    fld     fa1, x, t0
    fadd.d  fa0, fa0, fa1           # FIX: insert fcvt.d.w fa0, zero
    exit
