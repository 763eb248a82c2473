/* For a guest that runs in the profiler's place and starts the profiler as a command, so that it sees
 * what happens after that has left. */
#include "probe.h"

#define PROFILE "hieronymus profile >NIL: *>NIL: "

static int32 run(const char *command) { return IDOS->SystemTagList(command, NULL); }

static void start(const char *command) {
    BPTR input = IDOS->Open("NIL:", MODE_OLDFILE), output = IDOS->Open("NIL:", MODE_NEWFILE);
    CHECK(IDOS->SystemTagList(command, TAGS(SYS_Asynch, TRUE, SYS_Input, input, SYS_Output, output)) == 0);
}

static void await_patch(APTR *slot) {
    for (APTR old = *slot; *(APTR volatile *)slot == old;)
        IDOS->Delay(1);
}

static void await_end(void) {
    while (IExec->FindTask("Hieronymus collector"))
        IDOS->Delay(1);
    IDOS->Delay(10);
}
