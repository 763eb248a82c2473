/* Makes a C guest a shared library. Each public function takes its interface first:
 *
 *     #include "library.h"
 *     int32 Twice(struct Interface *self, int32 value) { return 2 * value; }
 *     LIBRARY("twice.library", 1, Twice)
 *
 * The functions fill the slots of `main` from offset 76, after Obtain, Release, Expunge and Clone.
 * A caller reaches the first as `METHOD(interface, 0)(interface, 21)`. IExec is set; IDOS is not.
 */
#ifndef LIBRARY_H
#define LIBRARY_H

#include "amiga.h"

/* Define these first to act on each opening and closing. */
#ifndef ON_OPEN
#define ON_OPEN(base)
#define ON_CLOSE(base)
#endif

static APTR library_seglist;

static uint32 interface_obtain(struct Interface *self) { return ++self->Data.RefCount; }
static uint32 interface_release(struct Interface *self) { return --self->Data.RefCount; }

static struct Library *library_init(struct Library *base, APTR seglist, struct Interface *exec) {
    IExec = (struct ExecIFace *)exec;
    SysBase = (struct ExecBase *)exec->Data.LibBase;
    library_seglist = seglist;
    return base;
}

static struct Library *library_open(struct Interface *self, uint32 version) {
    struct Library *base = self->Data.LibBase;
    ON_OPEN(base);
    base->lib_OpenCnt++;
    base->lib_Flags &= ~LIBF_DELEXP;
    return base;
}

static APTR library_expunge(struct Interface *self) {
    struct Library *base = self->Data.LibBase;
    if (base->lib_OpenCnt) {
        base->lib_Flags |= LIBF_DELEXP;
        return NULL;
    }
    IExec->Remove(&base->lib_Node);
    IExec->DeleteLibrary(base);
    return library_seglist;
}

static APTR library_close(struct Interface *self) {
    struct Library *base = self->Data.LibBase;
    ON_CLOSE(base);
    base->lib_OpenCnt--;
    return base->lib_Flags & LIBF_DELEXP ? library_expunge(self) : NULL;
}

static const CONST_APTR manager_vectors[] = {
    interface_obtain, interface_release, NULL, NULL,
    library_open, library_close, library_expunge, NULL, (APTR)-1,
};

static const uint32 manager_tags[] = {
    MIT_Name, (uint32)"__library", MIT_VectorTable, (uint32)manager_vectors, MIT_Version, 1, TAG_DONE, 0,
};

/* Define these first for a `main` that is protected, or private and cloned. */
#ifndef MAIN_FLAGS
#define MAIN_FLAGS 0
#endif
#ifndef MAIN_CLONING
#define MAIN_CLONING NULL, NULL
#endif

/* A library that is run as a command must fail. */
int32 _start(void) { return RETURN_FAIL; }

#define LIBRARY(name, version, ...)                                                                \
    static const CONST_APTR main_vectors[] = {                                                     \
        interface_obtain, interface_release, MAIN_CLONING, __VA_ARGS__, (APTR)-1};                 \
    static const uint32 main_tags[] = {                                                            \
        MIT_Name, (uint32)"main", MIT_VectorTable, (uint32)main_vectors, MIT_Version, 1,           \
        MIT_Flags, MAIN_FLAGS, TAG_DONE, 0};                                                       \
    static const CONST_APTR interfaces[] = {manager_tags, main_tags, NULL};                        \
    static struct Library *versioned_init(struct Library *base, APTR seglist, APTR exec) {         \
        base->lib_Node.ln_Type = NT_LIBRARY;                                                       \
        base->lib_Node.ln_Name = name;                                                             \
        base->lib_Version = version;                                                               \
        return library_init(base, seglist, exec);                                                  \
    }                                                                                              \
    static const uint32 library_tags[] = {                                                         \
        CLT_DataSize, sizeof(struct Library), CLT_InitFunc, (uint32)versioned_init,                \
        CLT_Interfaces, (uint32)interfaces, TAG_DONE, 0};                                          \
    const struct Resident library_resident __attribute__((aligned(4))) = {                         \
        .rt_MatchWord = RTC_MATCHWORD,                                                             \
        .rt_MatchTag = (APTR)&library_resident,                                                    \
        .rt_EndSkip = (APTR)(&library_resident + 1),                                               \
        .rt_Flags = RTF_NATIVE | RTF_AUTOINIT,                                                     \
        .rt_Version = version,                                                                     \
        .rt_Type = NT_LIBRARY,                                                                     \
        .rt_Name = name,                                                                           \
        .rt_IdString = name " " #version ".0",                                                     \
        .rt_Init = (APTR)library_tags,                                                             \
    };

#endif
