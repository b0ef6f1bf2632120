# star2d3r: a weighted star of radius 3

.include "base.inc"

.macro setup
    weights 0, ft8                      # the centre
    weights 1, ft4, ft5, ft6, ft7       # y-, x-, x+, y+ at distance 1
    weights 5, fa4, fa5, fa6, fa7       # and at 2
    weights 9, f24, f25, f26, f27       # and at 3
.endm

.macro block
    square  ft
    square_term ft8, ft
    x_arms  1, ft5, ft6, ft, fa
    x_arms  2, fa5, fa6, fa, f2
    x_arms  3, f25, f26, f2, fa
    y_arms  1, ft4, ft7, ft, fa
    y_arms  2, fa4, fa7, fa, f2
    y_arms  3, f24, f27, f2, fa
.endm

stencil a
