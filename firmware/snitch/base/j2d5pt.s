# j2d5pt: a weighted star of radius 1, scaled

.include "base.inc"

.macro setup
    weights 0, ft8                      # the centre
    weights 1, ft4, ft5, ft6, ft7       # y-, x-, x+, y+ at distance 1
    weights 5, ft9                      # the scale
.endm

.macro block
    square  ft
    square_term ft8, ft
    x_arms  1, ft5, ft6, ft, fa
    y_arms  1, ft4, ft7, ft, fa
    scale   ft9
.endm

stencil a
