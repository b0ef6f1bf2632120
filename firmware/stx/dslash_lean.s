# The Dslash with two rows of each link in memory, and the third worked out: 573 instructions a site.

.equ STORED_ROWS, 2

.macro complete_link
    third_row
.endm

.include "dslash.inc"
