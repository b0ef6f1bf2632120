# j2d9pt_gol: a weighted 3 x 3 box, scaled

.include "base.inc"

.macro setup
    weights 0, f23, f24, f25, f26, f27, f28, f29, f30, f31
    weights 9, f22
.endm

.macro block
    box     0, f23, f24, f25, f26, f27, f28, f29, f30, f31
    scale   f22
.endm

stencil a
