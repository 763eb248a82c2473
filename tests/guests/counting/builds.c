/* `builds SCENE` runs in the profiler's place, and starts two builds of it: `hieronymus` and `other`. */
#include "probe.h"

#define COUNT " profile >NIL: *>NIL: count=probe.library files "

static APTR probe;

static int32 run(const char *command) { return IDOS->SystemTagList(command, NULL); }

/* Returns once the command has patched. */
static void start(const char *command) {
    APTR old = METHOD(probe, NEXT);
    BPTR input = IDOS->Open("NIL:", MODE_OLDFILE), output = IDOS->Open("NIL:", MODE_NEWFILE);
    CHECK(IDOS->SystemTagList(command, TAGS(SYS_Asynch, TRUE, SYS_Input, input, SYS_Output, output)) == 0);
    while (METHOD(probe, NEXT) == old)
        IDOS->Delay(1);
    IDOS->Delay(10);
}

static void await_end(void) {
    while (IExec->FindTask("Hieronymus collector"))
        IDOS->Delay(1);
    IDOS->Delay(25);
}

/* A stub of each run is kept, as a clone or another program's patch would keep it. */
static void in_turn(void) {
    const char *commands[] = {"hieronymus" COUNT "duration=0.5", "other" COUNT "duration=0.5 to=a.rec",
                              "hieronymus" COUNT "duration=0.5 to=b.rec"};
    int32 (*stubs[3])(APTR, int32);
    for (int round = 0; round < 3; round++) {
        start(commands[round]);
        stubs[round] = (APTR)METHOD(probe, NEXT);
        call_next(probe, 100 * round);
        if (round > 0)
            CHECK(stubs[round - 1](probe, 6) == 7);
        await_end();
    }
    CHECK(stubs[0] != stubs[1] && stubs[0] == stubs[2]);
}

static void at_once(void) {
    start("other" COUNT "duration=3 to=a.rec");
    CHECK(run("hieronymus profile duration=0.1 files") == RETURN_FAIL);
    call_next(probe, 123);
    await_end();
}

/* What release 0.1.0 looks for. It counts only if there is none, or that has no reader. */
struct FirstRelease {
    struct SignalSemaphore semaphore;
    char name[19];
    uint32 addresses[6], reader, signals;
};

static struct FirstRelease *first_release(void) {
    IExec->Forbid();
    APTR found = IExec->FindSemaphore("Hieronymus stubs 1");
    IExec->Permit();
    return found;
}

static void beside_first_release(void) {
    start("hieronymus" COUNT "duration=0.5");
    CHECK(first_release() && first_release()->reader);
    await_end();
    CHECK(!first_release());

    struct FirstRelease *block = IExec->AllocVecTagList(sizeof *block, TAGS(AVT_Type, MEMF_SHARED, AVT_ClearWithValue, 0));
    block->semaphore.ss_Link.ln_Name = "Hieronymus stubs 1";
    IExec->AddSemaphore(&block->semaphore);
    start("hieronymus" COUNT "duration=0.5");
    CHECK(first_release() == block && block->reader);
    await_end();
    CHECK(!block->reader);

    block->reader = (uint32)SysBase->ThisTask;
    CHECK(run("hieronymus profile duration=0.1 files") == RETURN_FAIL);
    CHECK(block->reader == (uint32)SysBase->ThisTask);
    IExec->RemSemaphore(&block->semaphore);
    IExec->FreeVec(block);
}

int main(int argc, char **argv) {
    probe = open_interface("probe.library", 1);
    if (IS(argv[1], "turns"))
        in_turn();
    else if (IS(argv[1], "once"))
        at_once();
    else
        beside_first_release();
    close_interface(probe);
    return RETURN_OK;
}
