/* Holds the first argument's number of blocks, and then replaces the oldest with a new one as often as the second says.
 * That happens 16 frames deep, from 16 places in turn. */
#include "amiga.h"

static APTR pool, *held;
static int count, next;
static volatile int returned;

#define REPLACE                                 \
    if (held[next])                             \
        IExec->FreePooled(pool, held[next], 8); \
    held[next] = IExec->AllocPooled(pool, 8);   \
    next = (next + 1) % count;
#define FOUR_TIMES(what) what what what what

NOINLINE void descend(int depth, int rounds) {
    if (depth)
        descend(depth - 1, rounds);
    else
        for (; rounds > 0; rounds -= 16) {
            FOUR_TIMES(FOUR_TIMES(REPLACE))
        }
    returned++;
}

int main(int argc, char **argv) {
    count = number(argv[1]);
    pool = IExec->CreatePool(MEMF_SHARED, 4096, 1024);
    held = calloc(count, sizeof *held);
    /* With `main`, `_start` and the frame that starts a command. */
    descend(12, count + number(argv[2]));
    IExec->DeletePool(pool);
    free(held);
    return RETURN_OK;
}
