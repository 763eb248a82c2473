/* Three phases between marks, each of which goes on at once after its mark.
 *
 *   phases plain | high | forbid    at its usual priority, above the collector's, or under Forbid()
 *   phases late                     a heavy second, and then light frames for ever
 *   phases reset                    sets its zones to zero in every frame
 *   phases many                     3,000 zones on each side of a mark
 *   phases flood                    above the collector's priority, more marks than its ring holds
 *   phases events                   counts the instructions of a zone on each side of a mark
 *   phases watched                  starts a second profiler, and then goes through the phases
 */
#include "probe.h"
#include "hieronymus.h"

static APTR probe;
static BPTR file;

/* Ten frames, each with so many calls, 100 reads of so many bytes, and a zone of 10,000
 * instructions for each call. */
NOINLINE void phase(int calls, const char *mark) {
    char bytes[32];
    for (int frame = 0; frame < 10; frame++) {
        call_next(probe, calls);
        for (int read = 0; file && read < 100; read++)
            IDOS->Read(file, bytes, calls);
        HIERO_BEGIN("step");
        burn(10000 * calls);
        HIERO_END();
        HieroEndFrame();
    }
    call_next(probe, 1000);
    HieroSetMark(mark);
}

static void frame(int instructions) {
    HIERO_BEGIN("step");
    burn(instructions);
    HIERO_END();
}

static void many_zones(int calls) {
    for (int index = 0; index < 3000 * calls; index++) {
        char name[] = {'z', 'a' + index % 15, 'a' + index / 15 % 20, 'a' + index / 300 % 10, 0};
        HieroBeginZoneCopy(name);
        HIERO_END();
    }
}

int main(int count, char **arguments) {
    const char *how = arguments[1];
    probe = open_interface("probe.library", 1);
    HieroOpen(IExec);
    if (IS(how, "late")) {
        frame(20000000);
        for (;;)
            frame(200000);
    } else if (IS(how, "reset")) {
        for (int index = 0; index < 100; index++) {
            HIERO_BEGIN("all");
            frame(100000);
            HieroResetZones();
            frame(100000);
            HIERO_END();
        }
        HieroPrintZones(0);
    } else if (IS(how, "many")) {
        many_zones(1);
        HieroSetMark("one");
        many_zones(2);
    } else if (IS(how, "flood")) {
        IExec->SetTaskPri(IExec->FindTask(NULL), 127);
        for (int index = 0; index < 2000; index++) {
            frame(1000), call_next(probe, 3);
            HieroSetMark(index == 99 ? "early" : index == 1799 ? "late" : "x");
        }
        IExec->SetTaskPri(IExec->FindTask(NULL), 0);
    } else if (IS(how, "events")) {
        CHECK(HieroOpenCounters("instructions", HIERO_COUNT_USER) == HIERO_OK);
        HieroStartCounters();
        HIERO_BEGIN("step");
        burn(7000000);
        HieroSetMark("one");
        burn(2000000);
        HIERO_END();
    } else {
        if (IS(how, "watched")) {
            BPTR input = IDOS->Open("NIL:", MODE_OLDFILE), output = IDOS->Open("NIL:", MODE_NEWFILE);
            IDOS->SystemTagList("hieronymus profile *>NIL: duration=2 samples=100 source=timer to=b.rec",
                                TAGS(SYS_Asynch, TRUE, SYS_Input, input, SYS_Output, output));
            IDOS->Delay(45);
        }
        if (IS(how, "forbid"))
            IExec->Forbid();
        else
            file = IDOS->Open("level", MODE_OLDFILE);
        if (IS(how, "high"))
            IExec->SetTaskPri(IExec->FindTask(NULL), 127);
        HIERO_BEGIN("all");
        phase(30, "one");
        phase(2, "two");
        phase(7, "three");
        HIERO_END();
        IExec->SetTaskPri(IExec->FindTask(NULL), 0);
        if (IS(how, "forbid"))
            IExec->Permit();
        else
            IDOS->Close(file);
        if (IS(how, "watched"))
            IDOS->Delay(150);
    }
    HieroClose(IExec);
    return 0;
}
