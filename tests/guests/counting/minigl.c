/* Stands in for minigl.library. As its header shows, a context is an interface of its own, which
 * CreateContext returns. */
#include "library.h"

static void nothing(void) {}
static void delete_context(struct Interface *self) { IExec->DeleteInterface(self); }
static void begin(void) { burn(100); }
static void switch_display(void) { burn(20000); }
static void wait_gl(void) { burn(30000); }

static const CONST_APTR context_vectors[264] = {
    [0] = interface_obtain, [1] = interface_release, [4 ... 262] = nothing, [5] = delete_context,
    [12] = switch_display, [22] = begin, [239] = wait_gl, [263] = (APTR)-1,
};

static struct Interface *make(struct Library *base, const char *name) {
    return IExec->MakeInterface(base, TAGS(MIT_VectorTable, (uint32)context_vectors, MIT_Version, 1,
                                           MIT_Name, (uint32)name));
}

APTR CreateContext(struct Interface *self, const struct TagItem *tags) {
    while (tags->ti_Tag == TAG_MORE)
        tags = (APTR)tags->ti_Data;
    return tags->ti_Data == 640 ? make(self->Data.LibBase, "context") : NULL;
}

/* A `...Tags` function finds its list above the header of its caller's frame. */
APTR CreateContextTags(APTR self);
__asm__(".globl CreateContextTags; .type CreateContextTags, @function\n"
        "CreateContextTags: addi 4,1,8; b CreateContext; .size CreateContextTags, 8");

/* Its slot is that of GetSupportedScreenModes. A test calls it before the profiler starts. */
void ListContext(struct Interface *self) {
    IExec->AddInterface(self->Data.LibBase, make(self->Data.LibBase, "context"));
}

LIBRARY("minigl.library", 2, CreateContext, CreateContextTags, ListContext)
