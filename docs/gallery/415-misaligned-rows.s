# Rows whose length is no multiple of 32 bytes
# The card would say nothing, and shift every row but the first.
# options: -m grayskull
.include "card.inc"
reader:
    la      a1, ring
    li      a2, 0
    li      a3, 68
1:  noc.read 0, a1, a2, a3          # FIX: andi a2, a2, -32; noc.read 0, a1, a2, a3
    addi    a1, a1, 128
    addi    a2, a2, 514 * 2
    noc.rbar
    next_page 1b
compute:
writer:
    wfi
