/* `driver SCENE` has the profiler patch slots. */
#include "driving.h"

#define SLOT (sizeof(struct Interface) + 4 * NEXT)

static APTR probe;

static int32 (*replaced)(APTR, int32);
static int patched_calls;

static int32 own_patch(APTR self, int32 value) {
    int32 result = replaced(self, value);
    patched_calls++;
    return result;
}

/* As glSnoop does, it puts back what it found without looking. `order` has a letter for each step:
 * P patches and p restores, H starts the profiler and h awaits its end. */
static void patches(const char *order) {
    APTR original = METHOD(probe, NEXT);
    BOOL is_patched = FALSE;
    for (; *order; order++) {
        if (*order == 'P')
            replaced = IExec->SetMethod(probe, SLOT, own_patch), is_patched = TRUE;
        else if (*order == 'p')
            IExec->SetMethod(probe, SLOT, replaced), is_patched = FALSE;
        else if (*order == 'H')
            start(PROFILE "duration=0.2 count=probe.library to=a.rec"), await_patch((APTR)&METHOD(probe, NEXT));
        else
            await_end();
        patched_calls = 0;
        call_next(probe, 100);
        CHECK(patched_calls == (is_patched ? 100 : 0));
    }
    /* The next run takes out a stub that the patch has put back. */
    CHECK(run(PROFILE "duration=0.05 count=probe.library") == 0);
    CHECK(METHOD(probe, NEXT) == original);
}

static void second_profiler(void) {
    start(PROFILE "duration=2 count=probe.library to=a.rec");
    await_patch((APTR)&METHOD(probe, NEXT));
    CHECK(run("hieronymus profile duration=0.1 files") == RETURN_FAIL);
    CHECK(run(PROFILE "duration=0.1") == RETURN_OK);
    call_next(probe, 123);
    await_end();
}

static void outliving_clone(void) {
    APTR listed = METHOD(probe, NEXT);
    start(PROFILE "duration=0.2 count=cloned.library");
    await_patch((APTR)&(IExec->GetInterface));
    APTR clone = open_interface("cloned.library", 1);
    CHECK(METHOD(clone, NEXT) != listed);
    await_end();
    call_next(clone, 100);
    start(PROFILE "duration=0.2 count=cloned.library to=a.rec");
    await_patch((APTR)&(IExec->GetInterface));
    call_next(clone, 77);
    await_end();
    close_interface(clone);
}

static BOOL is_loaded(void) { return IExec->FindName(&SysBase->LibList, "probe.library") != NULL; }

static void expunge(void) {
    struct Library *base = ((struct Interface *)probe)->Data.LibBase;
    start(PROFILE "duration=0.2 count=probe.library");
    await_patch((APTR)&METHOD(probe, NEXT));
    close_interface(probe);
    IExec->RemLibrary(base);
    CHECK(is_loaded());
    await_end();
    CHECK(!is_loaded());
    probe = open_interface("probe.library", 1);
}

static struct Task *sleeper;
static volatile BOOL has_read;

static void read_slowly(void) {
    static char buffer[1 << 20];
    BPTR file = IDOS->Open("large", MODE_OLDFILE);
    CHECK(IDOS->Read(file, buffer, sizeof buffer) == sizeof buffer);
    IDOS->Close(file);
    has_read = TRUE;
}

static void spin(void) {
    while (!has_read)
        call_next(probe, 10);
}

/* The profiler leaves, twice, while one process is in `Read` and a task is most of all in a stub.
 * Neither can run for an hour. */
static void sleepers(void) {
    start(PROFILE "duration=0.1 count=probe.library,dos.library files");
    await_patch((APTR)&METHOD(probe, NEXT));
    struct Task *spinner = IExec->CreateTask("spinner", -1, spin, 16384, NULL);
    sleeper = (APTR)IDOS->CreateNewProc(TAGS(NP_Entry, (uint32)read_slowly, NP_Child, TRUE, NP_Priority, 1));
    IDOS->Delay(3);
    IExec->SuspendTask(spinner, 0);
    await_end();
    CHECK(!has_read);
    IExec->SuspendTask(sleeper, 0);
    IDOS->Delay(3600 * 50);
    start(PROFILE "duration=0.1 count=exec.library files");
    await_patch((APTR)&(IDOS->Read));
    IExec->RestartTask(spinner, 0);
    await_end();
    IExec->RestartTask(sleeper, 0);
    while (!has_read)
        IDOS->Delay(5);
    IDOS->Delay(5);
}

/* Each run meets wide.library at another address. Its 64 slots would use up the stubs in 32 runs. */
static void many_runs(void) {
    static APTR blocks[100];
    uint32 free_after_one = 0;
    APTR original = (IDOS->Read);
    for (int round = 0; round < 100; round++) {
        CHECK(run(PROFILE "duration=0.03 source=monitor count=wide.library files to=a.rec") == 0);
        IExec->RemLibrary((APTR)IExec->FindName(&SysBase->LibList, "wide.library"));
        if (round == 0)
            free_after_one = IExec->AvailMem(MEMF_ANY);
        CHECK(IExec->AvailMem(MEMF_ANY) == free_after_one - 8192 * round && (IDOS->Read) == original);
        blocks[round] = IExec->AllocVecTagList(8192, TAGS(AVT_Type, MEMF_EXECUTABLE));
    }
    for (int round = 0; round < 100; round++)
        IExec->FreeVec(blocks[round]);
}

int main(int argc, char **argv) {
    probe = open_interface(IS(argv[1], "clone") ? "cloned.library" : "probe.library", 1);
    if (IS(argv[1], "patches"))
        patches(argv[2]);
    else if (IS(argv[1], "second"))
        second_profiler();
    else if (IS(argv[1], "clone"))
        outliving_clone();
    else if (IS(argv[1], "expunge"))
        expunge();
    else if (IS(argv[1], "sleepers"))
        sleepers();
    else
        many_runs();
    close_interface(probe);
    return RETURN_OK;
}
