/* Allocates in every way that exec has. The first argument names a scene. With CLIB2 it has a C library of its own that
 * works as that one does: from a pool, which goes when the program ends. */
#include "amiga.h"

#define KEEP() __asm__ volatile("" : : : "memory")
static APTR volatile handed;

#ifdef CLIB2
static APTR heap;

NOINLINE void __free_memory_node(size_t *node) { IExec->FreePooled(heap, node, *node + 8); }

NOINLINE void *malloc(size_t size) {
    size_t *node = IExec->AllocPooled(heap, size + 8);
    if (!node)
        return NULL;
    *node = size;
    return node + 2;
}

NOINLINE void free(void *block) {
    if (block)
        __free_memory_node((size_t *)block - 2);
}

NOINLINE void *realloc(void *block, size_t size) {
    if (!block)
        return malloc(size);
    void *moved = size ? malloc(size) : NULL;
    if (moved || !size) {
        free(block);
        /* Another task may get the old address meanwhile. */
        IDOS->Delay(1);
    }
    return moved;
}
#endif

/* The variable arguments of OS4's functions lie on the stack, as those do that find no register. */
#define WITH_TAGS(method, first, ...) ((APTR(*)())IExec->method)(IExec, first, 0, 0, 0, 0, 0, 0, __VA_ARGS__, TAG_DONE)

NOINLINE void plain(void) {
    for (int round = 0; round < 20; round++) {
        APTR sized = IExec->AllocMem(100, MEMF_SHARED), vector = IExec->AllocVec(200, MEMF_SHARED);
        APTR listed = IExec->AllocVecTagList(300, TAGS(AVT_Type, MEMF_SHARED));
        uint8 *tagged = WITH_TAGS(AllocVecTags, 400, AVT_Alignment, 512, AVT_ClearWithValue, 7);
        CHECK((uint32)tagged % 512 == 0 && tagged[399] == 7);
        if (round % 4) {
            IExec->FreeMem(sized, 100);
            IExec->FreeVec(vector), IExec->FreeVec(listed), IExec->FreeVec(tagged);
        }
    }
    IExec->FreeVec(NULL);
}

NOINLINE void fill(APTR pool) {
    for (int round = 0; round < 30; round++) {
        APTR sized = IExec->AllocPooled(pool, 24), vector = IExec->AllocVecPooled(pool, 40);
        if (round % 3)
            IExec->FreePooled(pool, sized, 24), IExec->FreeVecPooled(pool, vector);
    }
}

NOINLINE void deleted_pools(void) {
    APTR old = IExec->CreatePool(MEMF_SHARED, 4096, 1024);
    APTR new = WITH_TAGS(AllocSysObjectTags, ASOT_MEMPOOL, ASOPOOL_MFlags, MEMF_SHARED);
    for (int round = 0; round < 3; round++)
        fill(old), fill(new), IDOS->Delay(8);
    IExec->DeletePool(old);
    IExec->FreeSysObject(ASOT_MEMPOOL, new);
}

NOINLINE void kept_pool(void) {
    fill(IExec->CreatePool(MEMF_SHARED, 4096, 1024));
    KEEP();
}

NOINLINE void objects(void) {
    for (int round = 0; round < 6; round++) {
        APTR list = IExec->AllocSysObject(ASOT_LIST, NULL);
        if (round % 2)
            IExec->FreeSysObject(ASOT_LIST, list);
    }
}

NOINLINE void failures(void) {
    IDOS->SetIoErr(4711);
    CHECK(!IExec->AllocVecTagList(0x7fff0000, TAGS(AVT_Type, MEMF_SHARED)));
    IExec->FreeVec(IExec->AllocVec(8, MEMF_SHARED));
    CHECK(IDOS->IoErr() == 4711);
}

/* Frees what is handed to it, until the program ends. */
static void serve(void) {
    for (; handed != &handed; IDOS->Delay(1))
        if (handed)
            free(handed), handed = NULL;
}

NOINLINE void hand_over(void) {
    for (int round = 0; round < 10; round++)
        for (handed = malloc(1000); handed;)
            IDOS->Delay(3);
    handed = (APTR)&handed;
    IDOS->Delay(3);
}

static void start(const char *name, void (*entry)(void)) {
    IDOS->CreateNewProc(TAGS(NP_Entry, (uint32)entry, NP_Name, (uint32)name, NP_Child, TRUE));
}

NOINLINE void grow(void) {
    char *text = NULL;
    for (size_t size = 16; size <= 4096; size *= 2)
        text = realloc(text, size);
    CHECK(!realloc(text, 0x7fff0000));
}

NOINLINE void churn(int rounds) {
    while (rounds--)
        free(malloc(64));
}

NOINLINE void leak(size_t size) {
    CHECK(malloc(size));
}

/* Runs `leak(77)` on a stack that the system does not know. */
NOINLINE void off_stack(void) {
    static uint32 stack[1024] __attribute__((aligned(16)));
    __asm__ volatile("mr 31,1; mr 1,%0; li 3,77; bl leak; mr 1,31"
                     : : "r"(&stack[1016])
                     : "r0", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11", "r12", "r31", "lr", "ctr", "cc", "memory");
}

static struct Task *sleeper;

static void wake(void) {
    IDOS->Delay(30);
    IExec->RestartTask(sleeper, 0);
}

static void (*real_free)(APTR, APTR);
static void own_free(APTR self, APTR block) { real_free(self, block); }

int main(int argc, char **argv) {
#ifdef CLIB2
    heap = IExec->AllocSysObject(ASOT_MEMPOOL, TAGS(ASOPOOL_MFlags, MEMF_SHARED, ASOPOOL_Protected, TRUE));
#endif
    if (!strcmp(argv[1], "all")) {
        start("freer", serve);
        plain(), deleted_pools(), kept_pool(), objects(), failures(), hand_over(), grow(), churn(3000);
    } else if (!strcmp(argv[1], "brief")) {
        leak(4321), churn(600), burn(2000000), grow();
    } else if (!strcmp(argv[1], "hand_over")) {
        start("giver", hand_over);
        serve();
        IDOS->Delay(10);
    } else if (!strcmp(argv[1], "off_stack")) {
        off_stack();
    } else if (!strcmp(argv[1], "leak")) {
        leak(number(argv[2]));
    } else if (!strcmp(argv[1], "crash")) {
        static int *volatile nowhere;
        leak(11), plain();
        *nowhere = 1;
    } else if (!strcmp(argv[1], "suspend")) {
        APTR block = malloc(5000);
        sleeper = SysBase->ThisTask;
        start("waker", wake);
        IExec->SuspendTask(sleeper, 0);
        IDOS->Delay(30);
        free(block);
        leak(11);
    } else if (!strcmp(argv[1], "forbid")) {
        /* The last of these is freed where nobody can follow. */
        leak(11);
        APTR block = malloc(5000);
        IDOS->Delay(20);
        IExec->SetTaskPri(SysBase->ThisTask, 110);
        churn(number(argv[2]));
        free(block);
        IExec->SetTaskPri(SysBase->ThisTask, 0);
    } else if (!strcmp(argv[1], "patch")) {
        leak(11);
        IDOS->Delay(20);
        APTR block = malloc(5000);
        int32 slot = (char *)&IExec->FreeVec - (char *)IExec;
        real_free = IExec->SetMethod((APTR)IExec, slot, own_free);
        free(block);
        IDOS->Delay(20);
        IExec->SetMethod((APTR)IExec, slot, real_free);
    } else if (!strcmp(argv[1], "late")) {
        /* The profiler comes while these are held. */
        APTR early = malloc(900), moved = malloc(800);
        IDOS->Delay(50);
        free(early), free(realloc(moved, 1600));
        leak(11);
        IDOS->Delay(500);
    }
#ifdef CLIB2
    IExec->FreeSysObject(ASOT_MEMPOOL, heap);
#endif
    return RETURN_OK;
}
