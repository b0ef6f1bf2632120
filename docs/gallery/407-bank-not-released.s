# A bank of the tile FPU that is never released
# options: -m grayskull
.include "card.inc"
compute:
    tile.acquire
    tile.commit
    tile.wait                       # FIX: tile.wait; tile.release
    next_page compute
reader:
writer:
    wfi
