# box3d1r: a weighted 3 x 3 x 3 box
#
# There are 25 registers for 27 weights. 24 stay put, and the middle one of each plane passes
# through f31, loaded well before it is needed.

.include "saris.inc"

.macro cells
    box_cells -1
    box_cells 0
    box_cells 1
.endm

.macro setup
    weights 0, f7, f8, f9, f10
    weights 5, f11, f12, f13, f14, f15, f16, f17, f18
    weights 14, f19, f20, f21, f22, f23, f24, f25, f26
    weights 23, f27, f28, f29, f30
.endm

.macro block
    weights 4, f31
    first_term f7
    terms   3, f8
    term    f31
    weights 13, f31
    terms   8, f11
    term    f31
    weights 22, f31
    terms   8, f19
    term    f31
    terms   3, f27
    last_term f30
.endm

stencil a
