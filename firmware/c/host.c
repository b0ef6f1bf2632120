/* Output and exit, through the words that the host watches. */
#include "host.h"

#include <stdint.h>
#include <stdlib.h>

enum { WRITE = 64, STANDARD_OUTPUT = 1 };

/* Each has 64 bits, of which a guest uses the low half. */
volatile uint32_t tohost[2] __attribute__((aligned(8)));
volatile uint32_t fromhost[2] __attribute__((aligned(8)));

static int is_taken;

void __take_host(void) {
    while (__atomic_exchange_n(&is_taken, 1, __ATOMIC_ACQUIRE))
        while (__atomic_fetch_or(&is_taken, 0, __ATOMIC_RELAXED)) {
        }
}

void __release_host(void) { __atomic_exchange_n(&is_taken, 0, __ATOMIC_RELEASE); }

void __write(const char *text, size_t size) {
    static volatile uint64_t call[8];
    call[0] = WRITE, call[1] = STANDARD_OUTPUT, call[2] = (uintptr_t)text, call[3] = size;
    __asm__ volatile("fence" : : : "memory");
    tohost[0] = (uintptr_t)call;
    while (!fromhost[0]) {
    }
    fromhost[0] = 0;
}

void exit(int status) {
    __take_host();
    __asm__ volatile("fence" : : : "memory");
    tohost[0] = (unsigned)status << 1 | 1;
    for (;;) {
    }
}

void abort(void) { exit(134); }
