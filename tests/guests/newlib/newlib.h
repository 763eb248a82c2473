/* newlib.library's functions for a test's guest. Each has the prefix c_, clear of the kit's own. */
#include "amiga.h"

/* The fields that programs reach through the macros getc, putc and feof. */
typedef struct {
    uint8 *next;
    int readable, writable;
    short flags, descriptor;
} FILE;

struct reent {
    int error;
    FILE *in, *out, *err;
};

struct reent *c___getreent(void);
#define c_errno (c___getreent()->error)
int c___srget(FILE *);
#define GETC(file) (--(file)->readable < 0 ? c___srget(file) : *(file)->next++)

typedef double jmp_buf[64];
int c_setjmp(jmp_buf) __attribute__((returns_twice));
void c_longjmp(jmp_buf, int) __attribute__((noreturn));

int c_printf(const char *, ...), c_fprintf(FILE *, const char *, ...);
int c_sprintf(char *, const char *, ...), c_snprintf(char *, size_t, const char *, ...);
double c_strtod(const char *, char **), c_pow(double, double), c_floor(double);
double c_frexp(double, int *), c_ldexp(double, int), c_difftime(int, int);
uint64 c_clock(void);
int c_sscanf(const char *, const char *, ...), c_fscanf(FILE *, const char *, ...);
double c_atof(const char *);
int c_lrintf(float);
int64 c_strtoll(const char *, char **, int);
uint64 c_strtoull(const char *, char **, int);
