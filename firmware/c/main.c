/* A hart's life round main: its thread-local storage, the constructors, and the end of the run. */
#include <rvemu.h>
#include <stdlib.h>

#define OPTIONAL extern __attribute__((weak)) /* a user's linker script may not define it */

typedef void (*Constructor)(void);
OPTIONAL const Constructor __init_array_start[], __init_array_end[];
OPTIONAL const char __tdata_start[], __tdata_end[], __tbss_end[];

int main(int argc, char **argv);

static unsigned constructed, returned;
static int first_failure;

static void construct(void) {
    if (&__init_array_start[0] == &__init_array_end[0])
        return;
    if (hart_id() == 0) {
        for (const Constructor *each = __init_array_start; each != __init_array_end; each++)
            (*each)();
        fpu_fence();
        __atomic_exchange_n(&constructed, 1, __ATOMIC_RELEASE);
    }
    while (!__atomic_fetch_or(&constructed, 0, __ATOMIC_ACQUIRE)) {
    }
}

void __run_main(void) {
    size_t filled = __tdata_end - __tdata_start, size = __tbss_end - __tdata_start;
    volatile char *own = __builtin_alloca_with_align(size, 8 * 64);
    for (size_t at = 0; at < size; at++)
        own[at] = at < filled ? __tdata_start[at] : 0;
    __asm__ volatile("mv tp, %0" : : "r"(own) : "memory");
    construct();

    char *no_arguments = NULL;
    int status = main(0, &no_arguments), none = 0;
    fpu_fence();
    if (status)
        __atomic_compare_exchange_n(&first_failure, &none, status, 0, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST);
    if (__atomic_add_fetch(&returned, 1, __ATOMIC_SEQ_CST) == CLUSTERS * CORES)
        exit(first_failure);
    for (;;)
        __asm__ volatile("wfi"); /* this hart has returned from main */
}
