/* `callers SCENE` calls probe.library through a C library, a C++ runtime and a wrapper of its own. */
#include "probe.h"

static APTR probe;
static volatile int calls;

#define THEN_MORE calls++

NOINLINE void __allocate(void) { call_next(probe, 1); }
NOINLINE void strndup(void) { __allocate(), THEN_MORE; }
NOINLINE void _Znwj(void) { strndup(), THEN_MORE; }
NOINLINE void zone_alloc(void) { strndup(), THEN_MORE; }

NOINLINE void load_level(void) {
    for (int i = 0; i < 300; i++)
        zone_alloc();
}

NOINLINE void spawn(void) {
    for (int i = 0; i < 20; i++)
        zone_alloc(), _Znwj(), _Znwj();
}

/* Each of its leaves has a chain of callers of its own. */
NOINLINE void walk_tree(int depth) {
    if (depth == 0)
        call_next(probe, 1);
    else if (depth % 2)
        walk_tree(depth - 1), walk_tree(depth - 1), THEN_MORE;
    else
        walk_tree(depth - 1), walk_tree(depth - 1), walk_tree(depth - 1), THEN_MORE;
}

NOINLINE void descend(int depth) {
    if (depth)
        descend(depth - 1);
    else
        call_next(probe, 7);
    THEN_MORE;
}

/* Its caller's frame lies in another page than its own. */
NOINLINE void with_large_frame(void) {
    volatile char large[9000];
    large[0] = 0;
    IExec->Disable();
    zone_alloc();
    IExec->Enable();
    large[8999] = 0;
}

int main(int argc, char **argv) {
    probe = open_interface("probe.library", 1);
    if (IS(argv[1], "tree"))
        walk_tree(10), spawn();
    else if (IS(argv[1], "paged"))
        with_large_frame();
    else
        load_level(), spawn(), descend(30);
    close_interface(probe);
    burn(1000000);
    return RETURN_OK;
}
