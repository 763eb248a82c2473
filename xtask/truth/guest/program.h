/* What a generated program has besides prelude.h: its ways into the OS. */
#include "contexts.h"

static struct SignalSemaphore locks[2];
static char buffer[8192];

static void start_thread(const char *name, void (*entry)(void), int32 priority) {
    uint32 tags[] = {NP_Entry, (uint32)entry, NP_Name, (uint32)name, NP_Priority, (uint32)priority,
                     NP_StackSize, 65536, NP_Child, TRUE, TAG_DONE, 0};
    IDOS->CreateNewProc((struct TagItem *)tags);
}

typedef uint32 (*Allocator)(uint32, uint32);

static Allocator in_newlib(uint32 slot) {
    static Allocator *newlib;
    if (!newlib)
        newlib = (Allocator *)open_interface("newlib.library", 53);
    return newlib[slot / 4];
}

/* Opens a library, calls its only function, and perhaps has it unloaded. */
static uint32 use_library(const char *name, int unloads, uint32 x) {
    struct Library *base = (struct Library *)IExec->OpenLibrary(name, 0);
    if (!base)
        return x;
    struct Interface *codec = (struct Interface *)IExec->GetInterface(base, "main", 1, NULL);
    x = METHOD(codec, 0)(codec, x);
    IExec->DropInterface(codec);
    IExec->CloseLibrary(base);
    if (unloads)
        IExec->RemLibrary(base);
    return x;
}

/* Opens a shared object, calls a function of it, and closes it. */
static uint32 use_plug_in(const char *name, const char *symbol, uint32 root, uint32 x) {
    Function function;
    APTR object = (APTR)IElf->DLOpen(root, name, 0);
    IElf->DLSym(root, object, symbol, (APTR *)&function);
    x = function(x);
    IElf->DLClose(root, object);
    return x;
}

static uint32 own_elf_handle(void) {
    uint32 root = 0;
    uint32 lend[] = {GSLI_ElfHandle, (uint32)&root, TAG_DONE, 0};
    IElf = (__typeof__(IElf))open_interface("elf.library", 52);
    IDOS->GetSegListInfo(IDOS->GetProcSegList(NULL, GPSLF_RUN), (struct TagItem *)lend);
    uint32 reopen[] = {OET_ElfHandle, root, TAG_DONE, 0};
    return root ? (uint32)IElf->OpenElf((struct TagItem *)reopen) : 0;
}
