/* `patient SCENE` has the profiler patch its own function `twice`, or those of the programs that it runs. */
#include "driving.h"

/* It has a page of its own, as if in another program than the debugger that this also plays. */
int twice(int value);
__asm__(".text; .p2align 12; .globl twice; .type twice, @function\n"
        "twice: stwu 1,-16(1); add 3,3,3; addi 1,1,16; blr; .size twice, . - twice; .p2align 12");

#define FIRST_WORD (*(volatile uint32 *)twice)
enum { STWU = 0x9421fff0, TRAP = 0x7fe00008, SPINNERS = 6 };

static volatile BOOL is_over;

/* The collector finds its source in a few milliseconds. */
static void await_start(void) {
    while (!IExec->FindTask("Hieronymus collector"))
        IDOS->Delay(1);
    IDOS->Delay(6);
}

static void call_twice(int count) {
    for (int i = 0; i < count; i++)
        CHECK(twice(i) == 2 * i);
}

static void spin(void) {
    while (!is_over)
        call_twice(1000);
}

/* Suspends a task at an instruction from `first` to `last`. */
static void stop_within(struct Task *task, uint32 first, uint32 last) {
    static struct ExceptionContext context;
    for (;; IExec->RestartTask(task, 0)) {
        IDOS->Delay(1);
        IExec->SuspendTask(task, 0);
        IDebug->ReadTaskContext(task, &context, RTCF_STATE);
        if (context.ip - first <= last - first)
            return;
    }
}

/* Tasks stand at the first instruction as it is patched and as it is restored, and in the stub while
 * a later run patches other code. */
static void preempted(void) {
    struct Task *tasks[SPINNERS];
    IDebug = (APTR)IExec->GetInterface((APTR)SysBase, "debug", 1, NULL);
    for (int i = 0; i < SPINNERS; i++) {
        tasks[i] = IExec->CreateTask("spinner", -1, spin, 16384, NULL);
        stop_within(tasks[i], (uint32)twice, (uint32)twice);
    }
    start(PROFILE "duration=0 count=patient/twice");
    await_patch((APTR)twice);
    uint32 stub = (uint32)twice + ((int32)(FIRST_WORD << 6) >> 6);
    for (int i = 0; i < SPINNERS; i++) {
        IExec->RestartTask(tasks[i], 0);
        uint32 first = i == 0 ? (uint32)twice : i == 1 ? (uint32)twice + 4 : stub;
        stop_within(tasks[i], first, i < 2 ? first : stub + 72);
    }
    IExec->Signal(IExec->FindTask("Hieronymus collector"), SIGBREAKF_CTRL_C);
    await_end();
    CHECK(FIRST_WORD == STWU);
    CHECK(run(PROFILE "run=\"entries 5\" count=entries/with_#?") == 0);
    for (int i = 0; i < SPINNERS; i++)
        IExec->RestartTask(tasks[i], 0);
    is_over = TRUE;
    while (IExec->FindTask("spinner"))
        IDOS->Delay(1);
    IExec->DropInterface((APTR)IDebug);
}

static uint32 poke(uint32 word) {
    IMMU = (APTR)IExec->GetInterface((APTR)SysBase, "MMU", 1, NULL);
    APTR stack = IExec->SuperState();
    uint32 old = FIRST_WORD, attributes = IMMU->GetMemoryAttrs(twice, 0);
    IMMU->SetMemoryAttrs(twice, 4096, MEMATTRF_READ_WRITE | MEMATTRF_EXECUTE);
    FIRST_WORD = word;
    IMMU->SetMemoryAttrs(twice, 4096, attributes);
    IExec->UserState(stack);
    IExec->CacheClearE(twice, 4, CACRF_ClearD | CACRF_ClearI);
    IExec->DropInterface((APTR)IMMU);
    return old;
}

/* A breakpoint is there before a run, and then one outlasts a run and puts that one's branch back. */
static void breakpoints(void) {
    poke(TRAP);
    CHECK(run(PROFILE "duration=0.05 count=patient/(twice|poke) to=before.rec") == 0);
    CHECK(poke(STWU) == TRAP);
    start(PROFILE "duration=0.1 count=patient/twice to=during.rec");
    await_patch((APTR)twice);
    uint32 branch = poke(TRAP);
    await_end();
    CHECK(poke(branch) == TRAP);
    call_twice(100);
    start(PROFILE "duration=0.3 count=patient/twice to=a.rec");
    await_start();
    call_twice(77);
    await_end();
    CHECK(FIRST_WORD == STWU);
}

/* Programs take turns at one address, and the run ends while another build is there. */
static void unloaded(void) {
    start(PROFILE "duration=1 count=entries/with_#? to=a.rec");
    await_start();
    for (int i = 0; i < 3; i++)
        CHECK(run("entries 10") == 0 && run("entries 10") == 0 && run("other 10") == 0);
    CHECK(run("New/entries 10") == 0);
    while (IExec->FindTask("Hieronymus collector"))
        CHECK(run("other 2000") == 0);
    await_end();
}

/* Each loading is at another address, and together they need more stubs than there are. */
static void many_loadings(void) {
    APTR blocks[5];
    start(PROFILE "duration=0 count=wide/f#? depth=1 to=a.rec");
    await_start();
    for (int i = 0; i < 5; i++) {
        CHECK(run("wide") == 0);
        blocks[i] = IExec->AllocVecTagList(8192, TAGS(AVT_Type, MEMF_EXECUTABLE));
    }
    IExec->Signal(IExec->FindTask("Hieronymus collector"), SIGBREAKF_CTRL_C);
    await_end();
    IDOS->Delay(250);
    for (int i = 0; i < 5; i++)
        IExec->FreeVec(blocks[i]);
}

/* A profiler that knows nothing of the stubs samples patched code. */
static void sampled_by_another(void) {
    start(PROFILE "duration=1.5 to=a.rec");
    IDOS->Delay(10);
    start(PROFILE "duration=1.5 count=patient/twice");
    await_patch((APTR)twice);
    while (IExec->FindTask("Hieronymus collector"))
        call_twice(10000);
    IDOS->Delay(50);
}

int main(int argc, char **argv) {
    if (IS(argv[1], "preempted"))
        preempted();
    else if (IS(argv[1], "breakpoints"))
        breakpoints();
    else if (IS(argv[1], "unloaded"))
        unloaded();
    else if (IS(argv[1], "another"))
        sampled_by_another();
    else
        many_loadings();
    return RETURN_OK;
}
