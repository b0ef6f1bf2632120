#ifndef RVEMU_STDLIB_H
#define RVEMU_STDLIB_H

#include <rvemu_linkage.h>
#include <stddef.h>

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1

/* These end the whole run, from any hart. */
RVEMU_EXTERN void exit(int status) __attribute__((noreturn));
RVEMU_EXTERN void abort(void) __attribute__((noreturn));

/* From main memory. Nothing is ever given back. */
RVEMU_EXTERN void *malloc(size_t size);
RVEMU_EXTERN void *calloc(size_t count, size_t size);
RVEMU_EXTERN void free(void *block);

RVEMU_EXTERN int abs(int value);

#endif
