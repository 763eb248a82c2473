/* `files SCENE COUNT` uses files through all the calls of DOS that FILES follows. */
#include "probe.h"

static char buffer[65536];
static volatile int calls;

/* Calls a method that takes its variable arguments on the stack, as `linearvarargs` has them. */
uint32 call_with_list(APTR self, uint32 first, uint32 second, APTR method, const uint32 list[6]);
__asm__(".globl call_with_list; .type call_with_list, @function; call_with_list:"
        "mflr 0; stwu 1,-48(1); stw 0,52(1);"
        ".irp at,0,4,8,12,16,20; lwz 0,\\at(7); stw 0,8+\\at(1); .endr; mtctr 6; bctrl;"
        "lwz 0,52(1); addi 1,1,48; mtlr 0; blr; .size call_with_list, . - call_with_list");
#define LIST(...) ((const uint32[6]){__VA_ARGS__})
/* The variable form of a method is in the slot after it. */
#define VARIABLE(method) ((APTR *)&(method))[1]

static char *numbered(const char *pattern, int number) {
    static char name[40];
    for (int at = 0; (name[at] = pattern[at]); at++)
        if (at > 0 && pattern[at] == '#' && pattern[at - 1] == '#')
            name[at - 1] = '0' + number / 10 % 10, name[at] = '0' + number % 10;
    return name;
}

/* `text` has 100 lines of six bytes. */
NOINLINE void buffered(void) {
    BPTR file = IDOS->Open("text", MODE_OLDFILE);
    for (int i = 0; i < 12; i++)
        CHECK(IDOS->FGetC(file) != -1);
    CHECK(IDOS->FRead(file, buffer, 6, 8) == 8);
    while (IDOS->FGets(file, buffer, 200))
        ;
    CHECK(IDOS->FGetC(file) == -1);
    IDOS->Close(file);

    file = IDOS->FOpen("written", MODE_NEWFILE, 0);
    CHECK(IDOS->FPuts(file, "hello") == 0 && IDOS->FPutC(file, '\n') == '\n');
    CHECK(call_with_list(IDOS, file, (uint32)"%ld+%ld\n", VARIABLE(IDOS->VFPrintf), LIST(12, 345)) == 7);
    BPTR output = IDOS->SelectOutput(file);
    CHECK(IDOS->PutStr("ab") == 0 && IDOS->WriteChars("cde", 3) == 3);
    CHECK(call_with_list(IDOS, (uint32)"%s\n", 0, VARIABLE(IDOS->VPrintf), LIST((uint32)"fg")) == 3);
    IDOS->SelectOutput(output);
    IDOS->FClose(file);
}

/* It reads 4 times 10 bytes of `text`, each time by another way to it. */
NOINLINE void handed_on(void) {
    BPTR file = IDOS->OpenFromLock(IDOS->Lock("PROGDIR:text", SHARED_LOCK));
    BPTR twin = IDOS->DupFileHandle(file), lock = IDOS->DupLockFromFH(file);
    BPTR third = IDOS->FOpenFromLock(IDOS->DupLock(lock), 0), fourth = IDOS->Open("Work:TEXT", MODE_OLDFILE);
    BPTR all[] = {file, twin, third, fourth};
    for (int i = 0; i < 4; i++)
        CHECK(IDOS->Read(all[i], buffer, 10) == 10);
    for (int i = 0; i < 4; i++)
        IDOS->Close(all[i]);
    IDOS->UnLock(lock);
}

static void examined(APTR data) {
    CHECK(data);
    IDOS->FreeDosObject(DOS_EXAMINEDATA, data);
}

NOINLINE void examine(int count) {
    const struct TagItem *name = TAGS(EX_StringNameInput, (uint32)"PROGDIR:text");
    BPTR lock = IDOS->Lock("level", SHARED_LOCK);
    while (count--) {
        examined(IDOS->ExamineObject(TAGS(TAG_SKIP, 1, EX_LockInput, lock, TAG_MORE, (uint32)name)));
        examined((APTR)call_with_list(IDOS, 0, 0, VARIABLE(IDOS->ExamineObject), LIST(EX_LockInput, lock, TAG_DONE)));
    }
    IDOS->UnLock(lock);
}

NOINLINE void same_name(int count) {
    for (int i = 0; i < count; i++) {
        BPTR drawer = IDOS->Lock(numbered("level##", i), SHARED_LOCK), old = IDOS->SetCurrentDir(drawer);
        IDOS->Close(IDOS->Open("map", MODE_OLDFILE));
        CHECK(!IDOS->Open("music", MODE_OLDFILE) && IDOS->IoErr() == ERROR_OBJECT_NOT_FOUND);
        IDOS->UnLock(IDOS->SetCurrentDir(old));
    }
    /* NIL: has no path, and asking for one fails. */
    IDOS->SetIoErr(0);
    BPTR nil = IDOS->Open("NIL:", MODE_NEWFILE);
    CHECK(IDOS->IoErr() == 0);
    IDOS->Close(nil);
}

/* As clib4's `open` does. */
static void lock_and_open(const char *name, int locks, int32 mode) {
    while (locks--)
        CHECK(!IDOS->Lock(name, SHARED_LOCK));
    IDOS->Close(IDOS->Open(name, mode));
}

NOINLINE void locks_first(int count) {
    for (int i = 0; i < count; i++) {
        lock_and_open("missing", 1, MODE_OLDFILE);
        lock_and_open(numbered("new##", i), 2, MODE_NEWFILE);
    }
    for (int i = 0; i < count; i++)
        CHECK(!IDOS->Lock("polled", SHARED_LOCK));
}

/* Reads a file so often, three bytes at a time, through a new handle after every `each` reads. */
NOINLINE void read_small(const char *name, int count, int each) {
    for (BPTR file = 0; count--;) {
        if (!file)
            file = IDOS->Open(name, MODE_OLDFILE);
        CHECK(IDOS->Read(file, buffer, 3) == 3);
        if (count % each == 0)
            IDOS->Close(file), file = 0;
    }
}

NOINLINE void load_models(int count, int seeks) {
    for (int i = 0; i < count; i++) {
        BPTR file = IDOS->Open(numbered("level##/map", i), MODE_OLDFILE);
        IDOS->Read(file, buffer, 2000);
        for (int at = 0; at < seeks; at++)
            CHECK(IDOS->ChangeFilePosition(file, at, OFFSET_BEGINNING));
        IDOS->Close(file);
    }
}

/* Reads blocks of `level`, with a seek of `back` bytes after each. */
NOINLINE void stream(int count, int size, int back) {
    BPTR file = IDOS->Open("level", MODE_OLDFILE);
    while (count--)
        CHECK(IDOS->Read(file, buffer, size) == size && IDOS->ChangeFilePosition(file, -back, OFFSET_CURRENT));
    IDOS->Close(file);
    calls++;
}

NOINLINE void write_log(int count, int size) {
    BPTR file = IDOS->Open("log", MODE_NEWFILE);
    while (count--)
        CHECK(IDOS->Write(file, buffer, size) == size);
    IDOS->Close(file);
    calls++;
}

int main(int argc, char **argv) {
    const char *scene = argv[1];
    int count = number(argv[2]);
    if (argc > 3 && IS(argv[3], "forbid"))
        IExec->Forbid();
    else if (argc > 3)
        IExec->SetTaskPri(SysBase->ThisTask, number(argv[3]));
    if (IS(scene, "buffered"))
        buffered();
    else if (IS(scene, "handed"))
        handed_on();
    else if (IS(scene, "examine"))
        examine(count);
    else if (IS(scene, "same"))
        same_name(count);
    else if (IS(scene, "locks"))
        locks_first(count);
    else if (IS(scene, "small"))
        read_small("level", count, count), read_small("text", 1000, 100);
    else if (IS(scene, "reopen"))
        read_small("level", count, 2);
    else if (IS(scene, "seeks"))
        load_models(count, 50);
    else if (IS(scene, "rounds"))
        while (count--)
            load_models(20, 0);
    else if (IS(scene, "again"))
        stream(100, 8192, count);
    else if (IS(scene, "stream"))
        stream(count, 2048, 0);
    else if (IS(scene, "writes"))
        write_log(count, 2);
    else
        write_log(1200, count);
    if (argc > 3 && IS(argv[3], "forbid"))
        IExec->Permit();
    IExec->SetTaskPri(SysBase->ThisTask, 0);
    burn(1000000);
    return RETURN_OK;
}
