# One core of a card: its reader is hart 0, its compute hart 1 and its writer hart 2.
# s0 holds 1, s1 a page's size, and s2 the number of pages to pass on.
.equ PAGE, 2048

.data
.balign 32
source: .space PAGE
ring:   .space 2 * PAGE
done:   .word 0

.text
_start: csrr    a0, mhartid
        li      s0, 1
        li      s1, PAGE
        li      s2, 4
        li      t0, 2
        bgtu    a0, t0, halt
        beq     a0, s0, compute
        noc.win 0, zero, zero       # the writer's is DRAM bank 0,
        beq     a0, t0, writer
        la      t0, source
        li      t1, 2
        noc.win 0, t0, t1           # and the reader's is in the SRAM of core (0, 0)
        la      t0, ring
        li      t1, 2 << 20 | PAGE
        cb.cfg  0, t0, t1
        j       reader
halt:   wfi

.macro fetch_page to
        noc.read 0, \to, zero, s1
        noc.rbar
.endm

.macro next_page label
        addi    s2, s2, -1
        bnez    s2, \label
        wfi
.endm
