# Sleeping until an interrupt that is not enabled
.include "snitch.inc"
    bnez    a0, 1f
    li      t0, 1 << 1
    li      t1, 0x10020180
    sw      t0, 0(t1)               # wake hart 1
1:  li      t0, 1 << 3              # FIX: li t0, 1 << 19
    csrw    mie, t0
    wfi
    exit
