# A load into a stream register
# options: --check
.include "snitch.inc"
    only    0
    csrsi   STREAMS, 1
    fld     ft1, x, t0              # FIX: fld ft3, x, t0
    exit
