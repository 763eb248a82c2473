/* A game that never repeats itself, and is cheap to simulate for an hour. Each frame takes a new path of
 * calls. Every 25th copies the program `chore` to a new name, RAM:chore1 and so on, runs that and deletes it.
 * `churn N` has a hitch of 200 ms in its Nth frame. */
#include "hostile.h"
#include "hieronymus.h"

#ifdef CHORE

NOINLINE void chore_work(void) { spend(12 * MILLISECOND); }

int main(int argc, char **argv) {
    HieroOpen(IExec);
    HieroBeginZoneCopy(argv[1]);
    chore_work();
    HieroEndZone();
    HieroClose(IExec);
    return 0;
}

#else

static volatile uint32 calls;
static char program[32768];
static int32 program_size;

static void descend(uint32 path);

NOINLINE void frame_work(void) { spend(MILLISECOND); }
NOINLINE void left(uint32 path) { descend(path), calls++; }
NOINLINE void right(uint32 path) { descend(path), calls += 2; }

static inline __attribute__((always_inline)) void descend(uint32 path) {
    path == 1 ? frame_work() : path & 1 ? left(path >> 1) : right(path >> 1);
}

NOINLINE void find_path(void) { spend(200 * MILLISECOND); }
NOINLINE void think(void) { find_path(), calls++; }

static char *put_number(char *to, uint32 value) {
    if (value > 9) to = put_number(to, value / 10);
    *to++ = '0' + value % 10;
    *to = 0;
    return to;
}

NOINLINE void run_chore(uint32 count) {
    char line[40] = "RAM:chore";
    char *end = put_number(line + strlen(line), count);
    BPTR file = IDOS->Open(line, MODE_NEWFILE);
    CHECK(IDOS->Write(file, program, program_size) == program_size);
    IDOS->Close(file);
    *end = ' ';
    put_number(end + 1, count);
    CHECK(IDOS->SystemTagList(line, NULL) == 0);
    *end = 0;
    IDOS->Delete(line);
}

int main(int argc, char **argv) {
    uint32 hitch = argc > 1 ? number(argv[1]) : 0;
    BPTR file = IDOS->Open("chore", MODE_OLDFILE);
    program_size = IDOS->Read(file, program, sizeof program);
    CHECK(program_size > 0 && program_size < (int32)sizeof program);
    IDOS->Close(file);
    HieroOpen(IExec);
    for (uint32 frame = 1;; frame++) {
        HieroBeginZone("draw");
        descend(1 << 20 | (frame & 0xfffff));
        HieroEndZone();
        if (frame % 25 == 0) run_chore(frame / 25);
        if (frame == hitch) think();
        IDOS->Delay(1);
        HieroEndFrame();
    }
}

#endif
