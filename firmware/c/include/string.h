#ifndef RVEMU_STRING_H
#define RVEMU_STRING_H

#include <rvemu_linkage.h>
#include <stddef.h>

RVEMU_EXTERN void *memcpy(void *to, const void *from, size_t size);
RVEMU_EXTERN void *memmove(void *to, const void *from, size_t size);
RVEMU_EXTERN void *memset(void *to, int byte, size_t size);
RVEMU_EXTERN int memcmp(const void *a, const void *b, size_t size);
RVEMU_EXTERN size_t strlen(const char *text);
RVEMU_EXTERN int strcmp(const char *a, const char *b);
RVEMU_EXTERN int strncmp(const char *a, const char *b, size_t size);
RVEMU_EXTERN char *strcpy(char *to, const char *from);
RVEMU_EXTERN char *strchr(const char *text, int character);

#endif
