# star3d2r: a weighted star of radius 2, in three dimensions

.include "base.inc"

.macro setup
    weights 0, ft8
    weights 1, ft4, ft5, ft6, ft7, f24, f25     # y-, x-, x+, y+, z-, z+ at distance 1
    weights 7, fa4, fa5, fa6, fa7, f26, f27     # and at 2
.endm

.macro block
    square  ft
    square_term ft8, ft
    x_arms  1, ft5, ft6, ft, fa
    x_arms  2, fa5, fa6, fa, f2
    y_arms  1, ft4, ft7, ft, fa
    y_arms  2, fa4, fa7, fa, f2
    z_arms  1, f24, f25
    z_arms  2, f26, f27
.endm

stencil a
