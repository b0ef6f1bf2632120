# box3d1r: a weighted 3 x 3 x 3 box
#
# The middle plane's weights stay in registers; those of the other two take turns.

.include "base.inc"

.macro setup
    weights 9, f23, f24, f25, f26, f27, f28, f29, f30, f31
.endm

.macro block
    weights 0, f4, f5, f6, f7, f14, f15, f16, f17, f20
    box     -1, f4, f5, f6, f7, f14, f15, f16, f17, f20
    box     0, f23, f24, f25, f26, f27, f28, f29, f30, f31
    weights 18, f4, f5, f6, f7, f14, f15, f16, f17, f20
    box     1, f4, f5, f6, f7, f14, f15, f16, f17, f20
.endm

stencil a
