# A page that is never pushed
# options: -m grayskull
.include "card.inc"
reader:
    cb.reserve a1, 0, s0
    next_page reader                # FIX: insert cb.push 0, s0
compute:
    cb.wait a1, 0, s0
    cb.pop  0, s0
    next_page compute
writer:
    wfi
