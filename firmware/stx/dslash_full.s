# The Dslash with all three rows of each link in memory: 405 instructions a site.

.equ STORED_ROWS, 3

.macro complete_link
.endm

.include "dslash.inc"
