# Popping a page without waiting for it
# options: -m grayskull --check
.include "card.inc"
reader:
    cb.reserve a1, 0, s0
    cb.push 0, s0
    cb.pop  0, s0                   # FIX: insert cb.wait a1, 0, s0
compute:
writer:
    wfi
