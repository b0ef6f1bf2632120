# Waiting for more signals than are sent
# options: -m grayskull
.include "card.inc"
reader:
    la      a1, done
    li      t0, 3                   # FIX: li t0, 2
    sem.waitge a1, t0
    wfi
compute:
writer:
    la      a1, done
    sem.add a1, s0
    wfi
