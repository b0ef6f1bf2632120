# A page that is never popped
# options: -m grayskull
.include "card.inc"
reader:
    cb.reserve a1, 0, s0
    cb.push 0, s0
    next_page reader
compute:
    cb.wait a1, 0, s0
    next_page compute               # FIX: insert cb.pop 0, s0
writer:
    wfi
