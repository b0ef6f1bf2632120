/* Output only. Both files are the guest's output, and each call's text arrives in one piece. */
#ifndef RVEMU_STDIO_H
#define RVEMU_STDIO_H

#include <rvemu_linkage.h>
#include <stdarg.h>
#include <stddef.h>

typedef struct rvemu_file FILE;
#define stdout ((FILE *)1)
#define stderr ((FILE *)2)
#define EOF (-1)

RVEMU_EXTERN int printf(const char *format, ...);
RVEMU_EXTERN int fprintf(FILE *file, const char *format, ...);
RVEMU_EXTERN int sprintf(char *text, const char *format, ...);
RVEMU_EXTERN int snprintf(char *text, size_t size, const char *format, ...);
RVEMU_EXTERN int vprintf(const char *format, va_list arguments);
RVEMU_EXTERN int vsnprintf(char *text, size_t size, const char *format, va_list arguments);
RVEMU_EXTERN int puts(const char *text);
RVEMU_EXTERN int putchar(int character);
RVEMU_EXTERN int fputs(const char *text, FILE *file);
RVEMU_EXTERN int fputc(int character, FILE *file);
RVEMU_EXTERN size_t fwrite(const void *items, size_t size, size_t count, FILE *file);
RVEMU_EXTERN int fflush(FILE *file);

#endif
