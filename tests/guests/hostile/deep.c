/* `deep MODE` works for 0.1 s, uses much of a stack of 64 KB or more than it has, and works for 0.6 s. */
#include "call_on.h"
#include "hostile.h"

NOINLINE void work(uint32 instructions) { spend(instructions); }

/* Each level takes 1,024 bytes or a little more. */
NOINLINE void descend(int levels, uint32 instructions) {
    volatile char room[1000];
    room[0] = 0;
    levels ? descend(levels - 1, instructions) : work(instructions);
    room[0]++;
}

/* Only the ends of its frame are written. */
NOINLINE void leap(void) {
    volatile char room[60000];
    room[0] = 0;
    work(0);
    room[0]++;
}

NOINLINE void leap_too_far(void) {
    volatile char room[30000];
    room[0] = 0;
    leap();
    room[0]++;
}

NOINLINE void thread(void) { descend(14, 100 * MILLISECOND); }

NOINLINE void coroutine(void) { work(600 * MILLISECOND); }

static int changed = -1;

/* Its own data, and its way back, lie below the coroutine's r1. */
NOINLINE void keep_data_below(uint32 *stack) {
    volatile uint32 data[1000];
    for (int at = 0; at < 1000; at++)
        data[at] = at;
    call_on(coroutine, stack);
    changed = 0;
    for (int at = 0; at < 1000; at++)
        changed += data[at] != at;
}

/* The coroutine's stack is a local array, which in a thread ends close to the end of the real one. */
NOINLINE void host_coroutine(void) {
    uint32 stack[1024] __attribute__((aligned(16)));
    stack[1020] = 0;
    keep_data_below(&stack[1020]);
    __asm__ volatile("");
}

NOINLINE int32 on_new_stack(uint32 levels) {
    work(300 * MILLISECOND);
    descend(levels, 0);
    work(300 * MILLISECOND);
    return 0;
}

static void start(void (*entry)(void)) {
    IDOS->CreateNewProc(TAGS(NP_Entry, (uint32)entry, NP_Name, (uint32) "helper", NP_StackSize, 16384, NP_Child, TRUE));
}

int main(int argc, char **argv) {
    const char *mode = argv[1];
    if (IS(mode, "inner"))
        host_coroutine();
    work(100 * MILLISECOND);
    if (IS(mode, "long"))
        descend(60, 100 * MILLISECOND);
    else if (IS(mode, "half"))
        descend(30, 100 * MILLISECOND);
    else if (IS(mode, "brief"))
        descend(60, 0);
    else if (IS(mode, "leap"))
        leap();
    else if (IS(mode, "endless"))
        descend(1000000, 0);
    else if (IS(mode, "too-far"))
        leap_too_far();
    else if (IS(mode, "null"))
        *(volatile int *)16 = 0;
    else if (IS(mode, "thread"))
        start(thread);
    else if (IS(mode, "inner-thread"))
        start(host_coroutine), work(300 * MILLISECOND);
    else if (IS(mode, "new-stack"))
        IExec->NewStackRun(on_new_stack, TAGS(NSR_StackSize, 16384, NSR_Arg1, 14));
    work(600 * MILLISECOND);
    if (changed >= 0)
        print("Words changed: %d.\n", changed);
    return RETURN_OK;
}
