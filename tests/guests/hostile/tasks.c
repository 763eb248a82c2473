/* `tasks MODE [NUMBER]`: tasks and programs that are hard to keep track of. */
#include "hostile.h"

NOINLINE void task_work(uint32 instructions) { spend(instructions); }

NOINLINE void work_and_stay(uint32 instructions) {
    task_work(instructions);
    for (;;)
        IExec->Wait(0);
}

NOINLINE void work_and_end(uint32 instructions) {
    task_work(instructions);
    __asm__ volatile("");
}

static struct Task *spawn(const char *name, APTR entry, uint32 instructions) {
    return IExec->CreateTask(name, 1, entry, 16384, TAGS(AT_Param1, instructions));
}

/* Each ends under Forbid(), so it is gone before the sampler task can read its registers. */
NOINLINE void mayfly(uint32 instructions) {
    IExec->Forbid();
    task_work(instructions);
    __asm__ volatile("");
}

static void crowd(int count) {
    static char names[1000][8];
    for (int i = 0; i < count; i++) {
        memcpy(names[i], (char[]){'t', '0' + i / 100, '0' + i / 10 % 10, '0' + i % 10, 0}, 5);
        CHECK(spawn(names[i], work_and_stay, MILLISECOND / 4));
    }
}

static void named(const char *name) {
    IExec->Forbid();
    spawn("soon renamed", work_and_stay, 150 * MILLISECOND)->tc_Node.ln_Name = (STRPTR)name;
    IExec->Permit();
}

NOINLINE void crash(void) {
    task_work(100 * MILLISECOND);
    *(volatile uint32 *)16 = 0;
}

int main(int argc, char **argv) {
    const char *mode = argv[1];
    int count = argc > 2 ? number(argv[2]) : 0;

    if (IS(mode, "nameless"))
        named(NULL);
    else if (IS(mode, "escapes"))
        named("a;b`\033[2J\233c\n");
    else if (IS(mode, "crowd"))
        crowd(count);
    else if (IS(mode, "crash"))
        crash();
    else if (IS(mode, "mayflies"))
        while (count--)
            spawn("mayfly", count % 2 ? mayfly : work_and_end, MILLISECOND * 3 / 2);
    else if (IS(mode, "programs")) {
        for (; count; count -= 2)
            CHECK(IDOS->SystemTagList("one\ntwo", NULL) == 0);
        return RETURN_OK;
    } else if (IS(mode, "forbid")) {
        IExec->Forbid();
        task_work(count * MILLISECOND);
        IExec->Permit();
    } else if (IS(mode, "disable")) {
        IExec->Disable();
        task_work(count * MILLISECOND);
        IExec->Enable();
    } else if (IS(mode, "hog")) {
        set_priority(127);
        task_work(count * MILLISECOND);
        set_priority(0);
    } else if (IS(mode, "leave")) {
        /* It outranks the collector, so it can unload at any point of that one's work. */
        set_priority(120);
        for (; count; count--) {
            task_work(MILLISECOND / 2);
            nap(400);
        }
        return RETURN_OK;
    }
    return IExec->Wait(0);
}
