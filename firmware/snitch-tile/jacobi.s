# The mean of four neighbours. They are four unpacks of one block, so nothing is copied.
.include "stencil.inc"

.macro mean
    cell    sa, 0, -1
    cell    sb, 0, 1
    tile.add d0, sa, sb
    cell    sb, -1, 0
    tile.add d0, d0, sb
    cell    sb, 1, 0
    tile.add d0, d0, sb
    coefficient sb, 0
    tile.mul d0, d0, sb
.endm

stencil mean
