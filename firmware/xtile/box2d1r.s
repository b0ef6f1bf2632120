# A 3 x 3 box with nine coefficients. Each product and each sum is rounded.
.include "stencil.inc"

.macro term result, dy, dx
    cell    sa, \dy, \dx
    coefficient sb, 3 * (\dy + 1) + \dx + 1
    tile.mul \result, sa, sb
.endm

.macro add_term dy, dx
    term    d1, \dy, \dx
    tile.add d0, d0, d1
.endm

.macro box
    term    d0, -1, -1
    add_term -1, 0
    add_term -1, 1
  .irp dy, 0, 1
    add_term \dy, -1
    add_term \dy, 0
    add_term \dy, 1
  .endr
.endm

stencil box
