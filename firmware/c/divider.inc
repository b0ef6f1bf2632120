# For cores with no FP divider: a compiler's fdiv and fsqrt become this call to divider.S.
# It changes no register but its result, so the compiler need not know.
.macro __without_divider operation, size, result, a, b
    addi    sp, sp, -32
    sw      ra, 16(sp)
    fs\size \a, 0(sp)
  .ifnb \b
    fs\size \b, 8(sp)
  .endif
    call    __\operation\()_\size
    fl\size \result, 0(sp)
    lw      ra, 16(sp)
    addi    sp, sp, 32
.endm
