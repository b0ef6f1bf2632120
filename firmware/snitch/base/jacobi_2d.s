# jacobi_2d: 0.2 * (((north + east) + (west + south)) + centre)
#
#          f20  f21
#     fa0  ft0  ft1  fa1
#     fa2  ft2  ft3  fa3
#          f22  f23

.include "base.inc"

.macro setup
    weights 0, ft8
.endm

.macro block
    square  ft
    tall_square f2, 1
    wide_square fa, 1
    fadd.d  fs0, f20, ft1               # north + east
    fadd.d  fs1, f21, fa1
    fadd.d  fs2, ft0, ft3
    fadd.d  fs3, ft1, fa3
    fadd.d  fa0, fa0, ft2               # west + south
    fadd.d  fa1, ft0, ft3
    fadd.d  fa2, fa2, f22
    fadd.d  fa3, ft2, f23
    quads   fadd.d, fs, fs, fa
    add_cells ft0, ft1, ft2, ft3
    scale   ft8
.endm

stencil a
