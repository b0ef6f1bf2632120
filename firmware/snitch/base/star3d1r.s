# star3d1r: c0 * centre + cx * (west + east) + cy * (north + south) + cz * (below + above)

.include "base.inc"

.macro setup
    weights 0, ft8, ft9, ft10, ft11
.endm

.macro block
    square  ft
    wide_square fa, 1
    tall_square f2, 1
    square_term ft8, ft
    fadd.d  fa0, fa0, ft1               # west + east
    fadd.d  fa1, ft0, fa1
    fadd.d  fa2, fa2, ft3
    fadd.d  fa3, ft2, fa3
    fadd.d  f20, f20, ft2               # north + south
    fadd.d  f21, f21, ft3
    fadd.d  f22, ft0, f22
    fadd.d  f23, ft1, f23
    square_term ft9, fa
    square  ft, -1
    square  fa, 1
    square_term ft10, f2
    quads   fadd.d, fa, ft, fa          # below + above
    square_term ft11, fa
.endm

stencil a
