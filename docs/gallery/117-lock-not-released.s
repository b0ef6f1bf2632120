# A lock that is never given back
.include "snitch.inc"
    la      s0, flag
    li      t1, 1
1:  amoswap.w t0, t1, (s0)
    bnez    t0, 1b
    lw      t0, 4(s0)
    addi    t0, t0, 1
    sw      t0, 4(s0)
    csrr    zero, BARRIER           # FIX: insert amoswap.w zero, zero, (s0)
    exit
