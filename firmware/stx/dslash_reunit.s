# The Dslash with two rows of each link in memory, made orthonormal again before the third is
# worked out: 989 instructions a site, 32 of them divisions and square roots.

.equ STORED_ROWS, 2

.macro complete_link
    normalise ROW_A
    orthogonalise
    normalise ROW_B
    third_row
.endm

.include "dslash.inc"
