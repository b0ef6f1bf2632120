# A bank of the tile FPU that is never released
# options: -m grayskull
.include "card.inc"
compute:
    tile.acquire
    tile.commit
    tile.wait
    next_page compute               # FIX: insert tile.release
reader:
writer:
    wfi
