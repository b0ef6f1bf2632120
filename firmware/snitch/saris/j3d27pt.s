# j3d27pt: a weighted 3 x 3 x 3 box, scaled
#
# There are 25 registers for 28 weights. 24 stay put, and every seventh passes through f31,
# loaded well before it is needed.

.include "saris.inc"

.macro cells
    box_cells -1
    box_cells 0
    box_cells 1
.endm

.macro setup
    weights 0, f7, f8, f9, f10, f11, f12
    weights 7, f13, f14, f15, f16, f17, f18
    weights 14, f19, f20, f21, f22, f23, f24
    weights 21, f25, f26, f27, f28, f29, f30
.endm

.macro block
    weights 6, f31
    first_term f7
    terms   5, f8
    term    f31
    weights 13, f31
    terms   6, f13
    term    f31
    weights 20, f31
    terms   6, f19
    term    f31
    weights 27, f31
    terms   6, f25
    scale   f31
.endm

stencil a
