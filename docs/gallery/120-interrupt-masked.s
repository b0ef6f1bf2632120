# Sleeping until an interrupt that is not enabled
.include "snitch.inc"
    only    0
    li      t0, 1
    li      t1, 0x10020180
    sw      t0, 0(t1)               # the cluster's register that raises interrupt 19
    li      t0, 1 << 3              # FIX: li t0, 1 << 19
    csrw    mie, t0
    wfi
    exit
