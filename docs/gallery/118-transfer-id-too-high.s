# Waiting for a completed id above the transfer's own
.include "snitch.inc"
    only    8
    copy    input, x, 512, s0
1:  dmstati t0, COMPLETED
    bleu    t0, s0, 1b              # FIX: bltu t0, s0, 1b
    exit
