/* Stands in for clib4.library's allocator, which takes each block from exec. Its own functions call each other past the
 * interface, and none is given an interface. */
#include "library.h"

static NOINLINE void *take(size_t size) {
    uint32 *block = IExec->AllocVec(size + 16, MEMF_SHARED);
    return block ? block + 4 : NULL;
}

static NOINLINE void give(void *block) {
    if (block)
        IExec->FreeVec((uint32 *)block - 4);
}

void *malloc(size_t size) { return take(size); }
void *calloc(size_t count, size_t size) { return take(count * size); }
void free(void *block) { give(block); }

void *realloc(void *block, size_t size) {
    void *moved = take(size);
    give(block);
    return moved;
}

/* The third argument stands for the file, and is the length of its next line. */
int32 getline(char **line, size_t *size, size_t length) {
    if (!line || !size)
        return -1;
    if (!*line || *size < length)
        give(*line), *line = take(*size = length);
    return length;
}

/* We do not know this one. */
void *unknown_copy(size_t size) { return take(size); }

LIBRARY("clib4.library", 2, malloc, calloc, realloc, free, getline, unknown_copy)
