# A polling loop that counts its rounds
# Its registers never repeat, but the counter has no bearing on whether it ends.
.include "snitch.inc"
    only    0
    la      s0, flag
    li      s1, 0
1:  addi    s1, s1, 1
    lw      t0, 0(s0)               # FIX: mv t0, s0
    beqz    t0, 1b
    exit
