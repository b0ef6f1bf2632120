#include <stdint.h>
#include <string.h>

typedef uint32_t __attribute__((may_alias)) Word;

void *memcpy(void *to, const void *from, size_t size) {
    char *target = to;
    const char *source = from;
    if (((uintptr_t)to | (uintptr_t)from) % sizeof(Word) == 0)
        for (; size >= sizeof(Word); size -= 4, target += 4, source += 4)
            *(Word *)target = *(const Word *)source;
    while (size--)
        *target++ = *source++;
    return to;
}

void *memmove(void *to, const void *from, size_t size) {
    int goes_backwards = (uintptr_t)to - (uintptr_t)from < size;
    for (size_t done = 0; done < size; done++) {
        size_t at = goes_backwards ? size - 1 - done : done;
        ((char *)to)[at] = ((const char *)from)[at];
    }
    return to;
}

void *memset(void *to, int byte, size_t size) {
    char *target = to;
    if ((uintptr_t)to % sizeof(Word) == 0)
        for (; size >= sizeof(Word); size -= 4, target += 4)
            *(Word *)target = (unsigned char)byte * 0x01010101u;
    while (size--)
        *target++ = byte;
    return to;
}

int memcmp(const void *a, const void *b, size_t size) {
    for (const unsigned char *x = a, *y = b; size--; x++, y++)
        if (*x != *y)
            return *x - *y;
    return 0;
}

/* clang calls this where only equality matters. */
int bcmp(const void *a, const void *b, size_t size) { return memcmp(a, b, size); }

size_t strlen(const char *text) {
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

int strncmp(const char *a, const char *b, size_t size) {
    for (; size && *a && *a == *b; size--)
        a++, b++;
    return size ? (unsigned char)*a - (unsigned char)*b : 0;
}

int strcmp(const char *a, const char *b) { return strncmp(a, b, -1); }
char *strcpy(char *to, const char *from) { return memcpy(to, from, strlen(from) + 1); }

char *strchr(const char *text, int character) {
    for (; *text != (char)character; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}
