# ac_iso_cd: uffac * f + w * centre + a star of radius 4 with equal opposite arms - b

.include "base.inc"

.macro setup
    weights 0, ft8, ft9                 # uffac and w
    weights 2, ft4, fa4, f24            # x, y and z at distance 1
    weights 5, ft5, fa5, f25
    weights 8, ft6, fa6, f26
    weights 11, ft7, fa7, f27
.endm

.macro block
    square  fa, array=f
    square  ft
    square_term ft8, fa
    square_term ft9, ft
    x_arms  1, ft4, ft4, ft, fa
    x_arms  2, ft5, ft5, fa, f2
    x_arms  3, ft6, ft6, f2, fa
    x_arms  4, ft7, ft7, fa, f2
    y_arms  1, fa4, fa4, ft, fa
    y_arms  2, fa5, fa5, fa, f2
    y_arms  3, fa6, fa6, f2, fa
    y_arms  4, fa7, fa7, fa, f2
    square  ft, array=b
    z_arms  1, f24, f24
    z_arms  2, f25, f25
    z_arms  3, f26, f26
    z_arms  4, f27, f27
    quads   fsub.d, fs, fs, ft
.endm

stencil a, b, f
