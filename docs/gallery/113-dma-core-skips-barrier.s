# The DMA core is left out of a barrier
.include "snitch.inc"
    li      t0, 8
    bne     a0, t0, work
    wfi                             # FIX: insert csrr zero, BARRIER
work:
    csrr    zero, BARRIER
    exit
