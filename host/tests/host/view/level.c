/* A game for which the report has every table: `level` plays, and `level rival` takes the CPU from it. */
#include "amiga.h"
#include "hieronymus.h"

static uint32 seed = 1;

static uint32 random_below(uint32 limit) {
    seed = seed * 1103515245 + 12345;
    return (seed >> 16) % limit;
}

NOINLINE void look_for(const char *name) { CHECK(!IDOS->Open(name, MODE_OLDFILE)); }

NOINLINE void read_tiles(const char *name, int count, int size) {
    char bytes[600];
    BPTR file = IDOS->Open(name, MODE_OLDFILE);
    for (int tile = 0; tile < count; tile++)
        IDOS->Read(file, bytes, size);
    IDOS->Close(file);
}

NOINLINE void load(int level) {
    HIERO_BEGIN("load");
    look_for(level % 2 ? "missing.cfg" : "patch.dat");
    read_tiles("tiles", 3 + random_below(20), 4 + random_below(500));
    read_tiles("sounds", 2, 512);
    IDOS->Delay(1 + random_below(4));
    HIERO_END();
}

NOINLINE void walk(int depth) {
    HIERO_BEGIN("walk");
    burn(5000 + random_below(20000));
    if (depth)
        walk(depth - 1);
    HIERO_END();
}

NOINLINE void frame(void) {
    HIERO_BEGIN("frame");
    walk(random_below(3));
    burn(50000 + random_below(100000));
    if (random_below(8) == 0)
        read_tiles("sounds", 1, 16);
    IDOS->Delay(1);
    HIERO_END();
    HieroEndFrame();
}

int main(int count, char **arguments) {
    if (count > 1) {
        IExec->SetTaskPri(IExec->FindTask(NULL), 1);
        for (;;) {
            burn(150000);
            IDOS->Delay(3);
        }
    }
    HieroOpen(IExec);
    for (int level = 0;; level++) {
        load(level);
        HieroSetMark("loaded");
        for (int frames = 10 + random_below(10); frames > 0; frames--)
            frame();
    }
}
