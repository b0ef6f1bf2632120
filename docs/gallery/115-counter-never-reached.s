# Polling for a count that cannot be reached
.include "snitch.inc"
    la      t1, count
    li      t0, 8
    beq     a0, t0, 2f
    li      t0, 1
    amoadd.w zero, t0, (t1)
    li      t2, 9                   # FIX: li t2, 8
1:  lw      t0, 0(t1)
    bne     t0, t2, 1b
    exit
2:  wfi
