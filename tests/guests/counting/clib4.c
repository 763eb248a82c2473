/* Stands in for clib4.library, with a table of a length that no version has. As the real one does, each
 * opening stores a string function into the shared interface, and each closing sets the caller's priority. */
#include "amiga.h"
static void opened(struct Library *base);
#define ON_OPEN(base) opened(base)
#define ON_CLOSE(base) IExec->SetTaskPri(SysBase->ThisTask, -9)
#include "library.h"

int32 abs(APTR self, int32 value) { return value < 0 ? -value : value; }
int32 plain_strlen(APTR self, int32 value) { return value + 1; }
int32 fast_strlen(APTR self, int32 value) { return value + 1; }

LIBRARY("clib4.library", 2, plain_strlen, abs)

static void opened(struct Library *base) {
    struct ExtendedLibrary *extension = (APTR)((char *)base + base->lib_PosSize);
    METHOD(extension->MainIFace, 0) = (APTR)fast_strlen;
}
