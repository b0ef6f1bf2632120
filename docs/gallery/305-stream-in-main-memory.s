# A stream pointed at main memory
# options: --check
.include "snitch.inc"
    only    0
    la      t0, input               # FIX: la t0, x
    scfgwi  t0, READ | 0
    csrsi   STREAMS, 1
    fmv.d   fa0, ft0
    exit
