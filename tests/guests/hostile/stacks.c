/* `stacks MODE` spins for 150 ms in `spin`, on a stack that cannot be followed as usual. */
#include "call_on.h"
#include "hostile.h"

/* Spins with r1 at `sp`. */
NOINLINE void spin(uint32 sp) {
    __asm__ volatile("mr 12,1\n mr 1,%0\n mtctr %1\n1: .rept 99\n nop\n .endr\n bdnz 1b\n mr 1,12"
                     : : "r"(sp), "r"(150 * MILLISECOND / 100) : "r12", "ctr", "memory");
}

NOINLINE void work(void) { burn(150 * MILLISECOND); }

/* Runs on another stack, as with a coroutine library. */
NOINLINE void coroutine(void) {
    work();
    __asm__ volatile("");
}

/* Its frames cover many pages, which a swap partition may hold. */
NOINLINE void descend(int levels) {
    volatile char page[3000];
    page[0] = 0;
    levels ? descend(levels - 1) : spin((uint32)__builtin_frame_address(0));
    page[0]++;
}

int main(int argc, char **argv) {
    static uint32 elsewhere[1024] __attribute__((aligned(16)));
    /* Two frames of our own making, inside the real stack. */
    volatile uint32 frames[8] __attribute__((aligned(16))) = {0};
    uint32 first = (uint32)frames, second = (uint32)&frames[4];
    struct Task *self = IExec->FindTask(NULL);
    const char *mode = argv[1];

    frames[0] = second;
    if (IS(mode, "null"))
        spin(0);
    else if (IS(mode, "odd"))
        spin(first + 1);
    else if (IS(mode, "unmapped"))
        spin(0xfffffff0);
    else if (IS(mode, "device"))
        spin(0x80001000);
    else if (IS(mode, "above"))
        spin((uint32)self->tc_SPUpper);
    else if (IS(mode, "below"))
        spin((uint32)self->tc_SPLower - 16);
    else if (IS(mode, "coroutine"))
        call_on(coroutine, &elsewhere[1000]);
    else if (IS(mode, "deep"))
        descend(12);
    else {
        frames[4] = IS(mode, "loop")        ? first
                    : IS(mode, "self-loop") ? second
                    : IS(mode, "odd-link")  ? second + 17
                                            : 0x7ffffff0;
        frames[1] = frames[5] = 0xdeadbeef;
        spin(first);
    }
    return RETURN_OK;
}
