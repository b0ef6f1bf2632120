# box2d1r: a weighted 3 x 3 box

.include "base.inc"

.macro setup
    weights 0, f23, f24, f25, f26, f27, f28, f29, f30, f31
.endm

.macro block
    box     0, f23, f24, f25, f26, f27, f28, f29, f30, f31
.endm

stencil a
