// The way from divider.inc into soft_divider.c. The operands are on the stack, and the result
// replaces the first. Every register is kept.

.macro each_temporary access
    .set .Loffset, 0
  .irp register, ra, t0, t1, t2, t3, t4, t5, t6, a0, a1, a2, a3, a4, a5, a6, a7
    \access \register, .Loffset(sp)
    .set .Loffset, .Loffset + 4
  .endr
.endm

.macro entry function, is_double
    addi    sp, sp, -64
    each_temporary sw
    addi    a0, sp, 64
    li      a1, \is_double
    call    \function
    j       leave
.endm

    .text
    .globl __fdiv_w
__fdiv_w:   entry __soft_divide, 0
    .globl __fdiv_d
__fdiv_d:   entry __soft_divide, 1
    .globl __fsqrt_w
__fsqrt_w:  entry __soft_square_root, 0
    .globl __fsqrt_d
__fsqrt_d:  entry __soft_square_root, 1

leave:
    each_temporary lw
    addi    sp, sp, 64
    ret
