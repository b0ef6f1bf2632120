#include <stdint.h>
#include <stdlib.h>

enum { ALIGNMENT = 64 }; /* a beat of the DMA */

extern char _end[];
static size_t allocated;

void *malloc(size_t size) {
    uintptr_t start = ((uintptr_t)_end + ALIGNMENT - 1) & -ALIGNMENT;
    size_t before = __atomic_fetch_or(&allocated, 0, __ATOMIC_RELAXED);
    size_t rounded = (size + ALIGNMENT - 1) & -ALIGNMENT;
    do
        if (rounded < size || rounded > RVEMU_LAST_ADDRESS - start - before)
            return NULL;
    while (!__atomic_compare_exchange_n(&allocated, &before, before + rounded, 0, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED));
    return (void *)(start + before);
}

/* Memory starts as zeros, and none is used twice. */
void *calloc(size_t count, size_t size) {
    return size && count > SIZE_MAX / size ? NULL : malloc(count * size);
}

void free(void *block) {}
int abs(int value) { return value < 0 ? -value : value; }
