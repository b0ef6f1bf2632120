# A producer that stops one page early
# options: -m grayskull
.include "card.inc"
reader:
    cb.reserve a1, 0, s0
    cb.push 0, s0
    addi    s2, s2, -1
    bne     s2, s0, reader          # FIX: bnez s2, reader
    wfi
compute:
    cb.wait a1, 0, s0
    cb.pop  0, s0
    next_page compute
writer:
    wfi
