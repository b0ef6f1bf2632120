# Waiting for the first of two transfers, and using the second
# options: --check
.include "snitch.inc"
    only    8
    copy    input, x, 512, s0
    copy    input, y, 512, s1
1:  dmstati t0, COMPLETED
    bltu    t0, s0, 1b              # FIX: bltu t0, s1, 1b
    lw      a1, y
    exit
