# A loop that forgets to count
.include "snitch.inc"
    only    0
    li      s0, 10
1:  mv      a1, s0
    bnez    s0, 1b                  # FIX: insert addi s0, s0, -1
    exit
