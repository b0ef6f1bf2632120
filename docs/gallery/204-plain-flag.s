# A flag that is set by a plain store
# options: --check
.include "snitch.inc"
    la      s0, flag
    li      t0, 1
    bne     a0, t0, 1f
    sw      a0, count, t1
    sw      a0, 0(s0)               # FIX: amoswap.w zero, a0, (s0)
1:  only    0
2:  lw      t0, 0(s0)
    beqz    t0, 2b
    lw      a1, count
    exit
