# Pushing a page before its read has landed
# options: -m grayskull --check
.include "card.inc"
reader:
    cb.reserve a1, 0, s0
    noc.read 0, a1, zero, s1
    cb.push 0, s0                   # FIX: insert noc.rbar
    noc.rbar
    next_page reader
compute:
    cb.wait a1, 0, s0
    tile.unpack sa, a1, zero
    cb.pop  0, s0
    next_page compute
writer:
    wfi
