/* Lets the runtime's headers serve C++ too. */
#ifndef RVEMU_EXTERN
#ifdef __cplusplus
#define RVEMU_EXTERN extern "C"
#else
#define RVEMU_EXTERN extern
#endif
#endif
