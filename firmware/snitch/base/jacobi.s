# jacobi: (((west + east) + north) + south) * 0.25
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
    wide_square fa, 1
    tall_square f2, 1
    fadd.d  fs0, fa0, ft1               # west + east
    fadd.d  fs1, ft0, fa1
    fadd.d  fs2, fa2, ft3
    fadd.d  fs3, ft2, fa3
    add_cells f20, f21, ft0, ft1        # north
    add_cells ft2, ft3, f22, f23        # south
    scale   ft8
.endm

stencil a
