# Workers that fill in one descriptor
# options: -m ipu --set clusters.count=1 --check
    csrr    a0, mhartid
    slli    t0, a0, 5
    la      s0, puts
    add     s1, s0, t0              # this worker's own descriptor
    la      t1, inbox
    add     t1, t1, t0
    sw      t1, 8(s0)               # FIX: sw t1, 8(s1)
    bsp.put s1
    bsp.sync
    wfi
.data
word:  .word 1
inbox: .zero 6 * 32
puts:  .irp n, 0, 1, 2, 3, 4, 5
       .word word, 0, inbox + 32 * \n, 4, 1, 0, 0, 0
       .endr
