# Leftovers of one loop that feed the next
# options: --check
.include "snitch.inc"
    only    0
    launch  0, READ, x, 2           # FIX: launch 0, READ, x, 1
    csrsi   STREAMS, 1
    fmv.d   fa0, ft0
    csrci   STREAMS, 1
    launch  0, READ, y, 1
    csrsi   STREAMS, 1
    fmv.d   fa1, ft0
    csrci   STREAMS, 1
    exit
