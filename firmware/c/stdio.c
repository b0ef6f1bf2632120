#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "format.h"
#include "host.h"

#define WITH_ARGUMENTS(last, call) \
    va_list arguments;             \
    va_start(arguments, last);     \
    int count = call;              \
    va_end(arguments);             \
    return count

int vprintf(const char *format, va_list arguments) {
    static char buffer[256];
    struct sink sink = {.buffer = buffer, .room = sizeof buffer, .flushes = 1};
    __take_host();
    __format(&sink, format, arguments);
    __write(buffer, sink.used);
    __release_host();
    return sink.total;
}

int vsnprintf(char *text, size_t size, const char *format, va_list arguments) {
    struct sink sink = {.buffer = text, .room = size ? size - 1 : 0};
    __format(&sink, format, arguments);
    if (size)
        text[sink.used] = 0;
    return sink.total;
}

int printf(const char *format, ...) { WITH_ARGUMENTS(format, vprintf(format, arguments)); }

int fprintf(FILE *file, const char *format, ...) {
    WITH_ARGUMENTS(format, vprintf(format, arguments));
}

int snprintf(char *text, size_t size, const char *format, ...) {
    WITH_ARGUMENTS(format, vsnprintf(text, size, format, arguments));
}

int sprintf(char *text, const char *format, ...) {
    WITH_ARGUMENTS(format, vsnprintf(text, -1, format, arguments));
}

int puts(const char *text) { return printf("%s\n", text); }
int fputs(const char *text, FILE *file) { return printf("%s", text); }
int putchar(int character) { return printf("%c", character), (unsigned char)character; }
int fputc(int character, FILE *file) { return putchar(character); }
int fflush(FILE *file) { return 0; }

size_t fwrite(const void *items, size_t size, size_t count, FILE *file) {
    __take_host();
    __write(items, size * count);
    __release_host();
    return count;
}

void __assertion_failed(const char *file, int line, const char *text) {
    printf("%s:%d: assertion failed: %s\n", file, line, text);
    abort();
}
