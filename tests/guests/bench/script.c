/* Has one shell run a script of 100 commands, and prints the microseconds that they took. */
#include "amiga.h"

int main(void) {
    static char script[100 * 4 + 1];
    for (int i = 0; i < 100; i++)
        memcpy(script + 4 * i, "cmd\n", 4);
    struct MsgPort *port = IExec->AllocSysObject(ASOT_PORT, NULL);
    struct IORequest *request = IExec->AllocSysObject(
        ASOT_IOREQUEST, TAGS(ASOIOR_Size, sizeof(struct TimeRequest), ASOIOR_ReplyPort, port));
    if (IExec->OpenDevice("timer.device", UNIT_MICROHZ, request, 0))
        return RETURN_FAIL;
    ITimer = IExec->GetInterface((struct Library *)request->io_Device, "main", 1, NULL);

    struct EClockVal start, end;
    uint32 ticks_a_micro = ITimer->ReadEClock(&start) / 1000000;
    CHECK(IDOS->SystemTagList(script, NULL) == 0);
    ITimer->ReadEClock(&end);
    print("The script took %u us\n", (end.ev_lo - start.ev_lo) / ticks_a_micro);
    return RETURN_OK;
}
