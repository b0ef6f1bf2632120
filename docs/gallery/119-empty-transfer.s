# Waiting for a transfer of no bytes
.include "snitch.inc"
    only    8
    copy    input, x, 0, s0         # FIX: copy input, x, 8, s0
1:  dmstati t0, COMPLETED
    bltu    t0, s0, 1b
    exit
