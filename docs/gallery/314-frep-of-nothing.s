# An FREP for a count of zero
# options: --check
.include "snitch.inc"
    only    0
    fcvt.d.w fa0, zero
    li      a1, 0
    addi    t0, a1, -1              # FIX: insert beqz a1, 1f
    frep.o  t0, 1
    fadd.d  fa0, fa0, fa0
1:  await_fpu
    exit
