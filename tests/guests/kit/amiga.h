/* What a test's C or C++ guest includes: the OS by the project's ABI rows, and a tiny runtime.
 *
 *     #include "amiga.h"
 *     int main(int argc, char **argv) {
 *         struct Task *self = IExec->FindTask(NULL);
 *         CHECK(self == SysBase->ThisTask);
 *         print("%s has priority %d\n", argv[1], self->tc_Node.ln_Pri);
 *         return RETURN_OK;
 *     }
 *
 * Structs, fields and constants have their SDK names. `IExec->Wait(mask)` is a macro that passes
 * the global interface of that name; `CALL(interface, Method, ...)` takes any interface pointer,
 * and is the way to call Obtain and Release. The `...Tags` forms cannot be called: pass
 * `TAGS(tag, value, ...)` to the form that takes a list.
 */
#ifndef AMIGA_H
#define AMIGA_H

#include <stddef.h>

#ifdef __cplusplus
#define KIT_NOTHROW noexcept
extern "C" {
#else
#define KIT_NOTHROW
#endif

typedef signed char int8, BYTE;
typedef unsigned char uint8, UBYTE;
typedef short int16, WORD, BOOL;
typedef unsigned short uint16, UWORD;
typedef int int32, LONG, BPTR, BSTR;
typedef unsigned int uint32, ULONG, Tag;
typedef long long int64;
typedef unsigned long long uint64;
typedef void *APTR;
typedef const void *CONST_APTR;
typedef char *STRPTR;
typedef const char *CONST_STRPTR;

#include "abi.h"

#define CALL(interface, method, ...) ((interface)->method)((interface), ##__VA_ARGS__)
#define BADDR(bptr) ((APTR)((uint32)(bptr) << 2))

/* The nth function of an interface that has no ABI rows, such as one made with library.h. */
#define METHOD(interface, n) (((int32 (**)(APTR, ...))((struct Interface *)(interface) + 1))[n])

/* A tag list that lasts until the end of the block. C only. */
#define TAGS(...) ((const struct TagItem *)(const uint32[]){__VA_ARGS__, TAG_DONE, 0})

/* Keeps a function apart and under its own name at every optimisation level. */
#ifdef __clang__
#define NOINLINE __attribute__((noinline, used))
#else
#define NOINLINE __attribute__((noipa))
#endif

/* Prints a false condition, and makes the program return RETURN_FAIL when it ends. */
#define CHECK(condition) ((condition) ? (void)0 : check_failed(__LINE__, #condition))
void check_failed(int line, const char *condition);

/* Set before main, like IExec and IDOS. The other interfaces are the guest's to set. */
extern struct ExecBase *SysBase;

/* Opens a library and its main interface, or returns null. */
APTR open_interface(const char *library, uint32 version);
void close_interface(APTR interface);

/* One unbuffered Write to Output() for up to 256 bytes. Knows %d, %u, %x, %c, %s and %%. */
void print(const char *format, ...);

/* A decimal argument. */
int32 number(const char *text);

/* Runs about `instructions` instructions, inside the function that calls it. */
static inline __attribute__((always_inline)) void burn(uint32 instructions) {
    __asm__ volatile("mtctr %0\n1: nop\n nop\n nop\n bdnz 1b" : : "r"(instructions / 4 + 1) : "ctr");
}

/* Straight on AllocVec and FreeVec: a block that is not freed is a leak. */
void *malloc(size_t size) KIT_NOTHROW;
void *calloc(size_t count, size_t size) KIT_NOTHROW;
void *realloc(void *block, size_t size) KIT_NOTHROW;
void free(void *block) KIT_NOTHROW;

void *memcpy(void *to, const void *from, size_t size) KIT_NOTHROW;
void *memmove(void *to, const void *from, size_t size) KIT_NOTHROW;
void *memset(void *to, int byte, size_t size) KIT_NOTHROW;
int memcmp(const void *a, const void *b, size_t size) KIT_NOTHROW;
size_t strlen(const char *text) KIT_NOTHROW;
int strcmp(const char *a, const char *b) KIT_NOTHROW;

#ifdef __cplusplus
}
#endif

#endif
