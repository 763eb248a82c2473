/* Exec and the timer, used as their autodocs say. */
#include "scenario.h"

SCENARIO(memory) {
    uint8 *dirty = IExec->AllocVecTagList(100, NULL);
    uint8 *filled = IExec->AllocVecTagList(100, TAGS(AVT_ClearWithValue, 7, AVT_Alignment, 8192));
    CHECK(dirty[0] != 0 && dirty[99] != 0 && filled[99] == 7 && (uint32)filled % 8192 == 0);
    CHECK(IExec->AllocVecTagList(0xfffffff0, NULL) == NULL);
    CHECK(IExec->AllocVecTagList(16, TAGS(AVT_Type, MEMF_CHIP)) == NULL);
    IExec->CopyMem(filled, dirty, 100);
    CHECK(dirty[99] == 7);
    IExec->FreeVec(dirty);
    IExec->FreeVec(filled);
    APTR pool = IExec->AllocSysObject(ASOT_MEMPOOL, TAGS(ASOPOOL_Protected, TRUE));
    IExec->FreePooled(pool, IExec->AllocPooled(pool, 40), 40);
    CHECK(IExec->AllocPooled(pool, 1000000) != NULL);
    IExec->FreeSysObject(ASOT_MEMPOOL, pool);
    CHECK(*(struct ExecBase *volatile *volatile)4 == SysBase);
}

/* Prints which of five allocations fail: four from one place, and one from another. */
SCENARIO(five_allocations) {
    APTR blocks[5];
    char results[6] = "";
    for (volatile int i = 0; i < 4; i++)
        blocks[i] = IExec->AllocVecTagList(100000, NULL);
    blocks[4] = IExec->AllocVecTagList(100000, NULL);
    for (int i = 0; i < 5; i++) {
        results[i] = blocks[i] ? '+' : '-';
        IExec->FreeVec(blocks[i]);
    }
    print("%s", results);
}

/* More blocks than there is room for if each has its own pages. */
SCENARIO(many_blocks) {
    uint32 **last = NULL, count = 0;
    for (int i = 0; i < 250000; i++) {
        uint32 **block = IExec->AllocVecTagList(4 + i % 50, NULL);
        *block = (uint32 *)last;
        last = block;
    }
    for (; last; count++) {
        uint32 **next = (uint32 **)*last;
        IExec->FreeVec(last);
        last = next;
    }
    IExec->Signal(IExec->FindTask(count == 250000 ? "counted" : "miscounted"), SIGBREAKF_CTRL_D);
}
SCENARIO(await_count) {
    char *name = self()->tc_Node.ln_Name;
    self()->tc_Node.ln_Name = "counted";
    IExec->Wait(SIGBREAKF_CTRL_D);
    self()->tc_Node.ln_Name = name;
}

SCENARIO(generated_code) {
    uint32 *code = IExec->AllocVecTagList(8, TAGS(AVT_Type, MEMF_EXECUTABLE));
    for (int32 value = 1; value < 4; value++) {
        code[0] = 0x38600000 | value; /* li r3,value */
        code[1] = 0x4e800020;         /* blr */
        IExec->CacheClearE(code, 8, CACRF_ClearI);
        CHECK(((int32 (*)(void))code)() == value);
    }
    IExec->FreeVec(code);
}

static volatile uint32 steps;
static void step(void) { steps++; }

SCENARIO(priorities) {
    struct Task *task = spawn("high", 1, step, NULL);
    CHECK(steps == 1);
    IExec->Forbid();
    CHECK(spawn("high", 1, step, NULL) == task);
    CHECK(steps == 1 && SysBase->TaskReady.lh_Head == &task->tc_Node && task->tc_State == TS_READY);
    IExec->Permit();
    CHECK(steps == 2);
    spawn("low", -1, step, NULL);
    burn(20000000);
    CHECK(steps == 2);
    CHECK(IExec->SetTaskPri(self(), -2) == 0 && steps == 3);
    IExec->SetTaskPri(self(), 0);
    spawn("equal", 0, step, NULL);
    burn(8000000);
    CHECK(steps == 4);
    CHECK(IExec->FindName(&SysBase->TaskWait, "input.device") != NULL);
    CHECK(IExec->FindName(&SysBase->TaskReady, "idle.task") != NULL);
}

SCENARIO(nest_counts) {
    int32 rest = SysBase->TDNestCnt;
    IExec->Forbid();
    CHECK(SysBase->TDNestCnt == rest + 1);
    spawn("high", 1, step, NULL);
    IDOS->Delay(1);
    CHECK(steps == 1 && SysBase->TDNestCnt == rest + 1);
    spawn("high", 1, step, NULL);
    free(malloc(16));
    uint32 broken = steps - 1;
    IExec->Permit();
    print("rest %d, broken %u\n", rest, broken);
}

static void answer(struct MsgPort **published) {
    struct MsgPort *port = IExec->AllocSysObject(ASOT_PORT, TAGS(ASOPORT_Name, (uint32)"answers"));
    IExec->WaitPort(port);
    IExec->ReplyMsg(IExec->GetMsg(port));
    IExec->FreeSysObject(ASOT_PORT, port);
}
SCENARIO(messages) {
    spawn("server", 1, answer, NULL);
    struct MsgPort *port = IExec->CreateMsgPort();
    struct Message message = {.mn_ReplyPort = port};
    IExec->PutMsg(IExec->FindPort("answers"), &message);
    CHECK(IExec->Wait(SIGNAL_OF(port) | SIGBREAKF_CTRL_C) == SIGNAL_OF(port));
    CHECK(IExec->GetMsg(port) == &message && message.mn_Node.ln_Type == NT_REPLYMSG);
    CHECK(IExec->GetMsg(port) == NULL && IExec->FindPort("answers") == NULL);
    IExec->DeleteMsgPort(port);
}

static void reader(struct SignalSemaphore *semaphore) {
    IExec->ObtainSemaphoreShared(semaphore);
    steps++;
    IExec->Wait(SIGBREAKF_CTRL_D);
    IExec->ReleaseSemaphore(semaphore);
}
SCENARIO(semaphores) {
    struct SignalSemaphore *semaphore = IExec->AllocSysObject(ASOT_SEMAPHORE, NULL);
    IExec->ObtainSemaphore(semaphore);
    IExec->ObtainSemaphore(semaphore);
    struct Task *one = spawn("one", 1, reader, semaphore), *two = spawn("two", 1, reader, semaphore);
    IExec->ReleaseSemaphore(semaphore);
    CHECK(steps == 0 && semaphore->ss_Owner == self() && one->tc_SigWait == SIGF_SINGLE);
    IExec->ReleaseSemaphore(semaphore);
    CHECK(steps == 2 && !IExec->AttemptSemaphore(semaphore));
    IExec->Signal(one, SIGBREAKF_CTRL_D);
    IExec->Signal(two, SIGBREAKF_CTRL_D);
    CHECK(IExec->AttemptSemaphore(semaphore));
    IExec->ReleaseSemaphore(semaphore);
    CHECK(semaphore->ss_QueueCount == -1);
    IExec->FreeSysObject(ASOT_SEMAPHORE, semaphore);
}

NOINLINE void spin(void) { for (;;) steps++; }
SCENARIO(other_task) {
    struct DebugIFace *debug = (APTR)IExec->GetInterface(&SysBase->LibNode, "debug", 1, NULL);
    struct Task *task = spawn("spinner", -1, spin, NULL);
    struct ExceptionContext context;
    IDOS->Delay(1);
    CALL(debug, ReadTaskContext, task, &context, RTCF_STATE | RTCF_GENERAL);
    CHECK(context.ip - (uint32)spin < 64 && context.gpr[1] == (uint32)task->tc_SPReg);
    IExec->SuspendTask(task, 0);
    uint32 before = steps;
    IDOS->Delay(1);
    CHECK(steps == before && !CALL(debug, IsIn68kEmulator, task));
    IExec->RestartTask(task, 0);
    IDOS->Delay(1);
    CHECK(steps > before);
    IExec->RemTask(task);
    IExec->DropInterface((APTR)debug);
}

NOINLINE void check_stack(APTR lower) { CHECK((uint32)__builtin_frame_address(0) - (uint32)lower < 8192); }
static struct StackSwapStruct swap;
SCENARIO(stack_swap) {
    static char *stack;
    stack = malloc(8192);
    swap = (struct StackSwapStruct){stack, (uint32)stack + 8192, stack + 8192};
    IExec->StackSwap(&swap);
    check_stack(stack);
    CHECK(self()->tc_SPLower == stack);
    IExec->StackSwap(&swap);
    CHECK(self()->tc_SPLower != stack);
    free(stack);
}

NOINLINE int32 stack_bytes_plus(int32 more) {
    char *lower = self()->tc_SPLower, *upper = self()->tc_SPUpper, *frame = __builtin_frame_address(0);
    CHECK(lower < frame && frame < upper);
    return upper - lower + more;
}
static int32 run_with_stack(uint32 bytes, uint32 least) {
    uint32 tags[] = {NSR_StackSize, bytes, NSR_MinStackSize, least, NSR_Arg1, 1, TAG_DONE, 0};
    return IExec->NewStackRun(stack_bytes_plus, (struct TagItem *)tags);
}
SCENARIO(new_stack) {
    int32 own = stack_bytes_plus(1);
    CHECK(run_with_stack(20000, 20000) == 20001);
    CHECK(run_with_stack(0, 0) == own && stack_bytes_plus(1) == own);
    CHECK(run_with_stack(0xf0000000, 0xf0000000) == -1 && IDOS->IoErr() == ERROR_NO_FREE_STORE);
}

SCENARIO(timer_units) {
    struct TimeRequest *request = open_timer(UNIT_MICROHZ, NULL);
    uint32 start = up_micros();
    send(request, 5000);
    CHECK(IExec->CheckIO(&request->Request) == NULL);
    CHECK(IExec->WaitIO(&request->Request) == 0);
    CHECK(up_micros() - start - 5000 < 30);
    send(request, 5000);
    IExec->AbortIO(&request->Request);
    CHECK(IExec->WaitIO(&request->Request) == IOERR_ABORTED);
    close_timer(request);

    request = open_timer(UNIT_VBLANK, NULL);
    for (int i = 0; i < 7; i++) {
        send(request, 1);
        IExec->WaitIO(&request->Request);
        start = i ? start : up_micros();
    }
    CHECK(up_micros() - start - 99990 < 20);
    close_timer(request);

    request = open_timer(UNIT_WAITECLOCK, NULL);
    uint64 *due = (APTR)&request->Time;
    start = up_micros();
    uint32 hertz = ITimer->ReadEClock((APTR)due);
    *due += hertz / 10;
    IExec->DoIO(&request->Request);
    CHECK(up_micros() - start - 100000 < 30);
    close_timer(request);
}

SCENARIO(clocks) {
    struct TimeRequest *request = open_timer(UNIT_MICROHZ, NULL);
    struct TimeVal before, after;
    struct EClockVal early, late;
    ITimer->GetSysTime(&before);
    ITimer->ReadEClock(&early);
    IDOS->Delay(55);
    ITimer->GetSysTime(&after);
    ITimer->ReadEClock(&late);
    print("order %d, wraps %u, from %u\n", ITimer->CmpTime(&before, &after), late.ev_hi - early.ev_hi, early.ev_lo);
    close_timer(request);
}

static uint32 count_blank(APTR context, APTR base, uint32 *count) { ++*count; return 0; }
SCENARIO(vertical_blank) {
    uint32 *count = shared(4);
    struct Interrupt *server = new_interrupt(count_blank, count);
    IExec->AddIntServer(INTB_VERTB, server);
    IDOS->Delay(50);
    CHECK(*count == 60);
    IExec->Disable();
    burn(10000000);
    CHECK(*(volatile uint32 *)count == 60);
    IExec->Enable();
    CHECK(*count == 61);
    IExec->RemIntServer(INTB_VERTB, server);
    delete_interrupt(server);
    IExec->FreeVec(count);
}

static void look_around(int32 unused, struct ExecBase *base, uint32 *seen) {
    seen[0] = (uint32)base->ThisTask->tc_SPReg;
    seen[1] = (uint32)__builtin_frame_address(0);
}
SCENARIO(interrupt_view) {
    volatile char room[4000];
    uint32 *seen = shared(8), here = (uint32)room;
    in_interrupt(look_around, seen);
    print("fresh %d, on my stack %d\n", here - seen[0] < 256, here - seen[1] < 1024);
    IExec->FreeVec(seen);
}

SCENARIO(await_break) {
    IExec->Wait(SIGBREAKF_CTRL_C);
    burn(1000000);
    print("caf\xe9\n");
}
SCENARIO(ready_for_break) {
    print("ready\n");
    await_break();
}

SCENARIO(guest_library) {
    for (int i = 0; i < 2; i++) {
        struct Interface *twice = open_interface("twice.library", 1);
        struct Library *base = twice->Data.LibBase;
        CHECK(METHOD(twice, 0)(twice, 21) == 42 && base->lib_OpenCnt == 1);
        CHECK(IExec->OpenLibrary("twice.library", 2) == NULL);
        IExec->RemLibrary(base);
        CHECK(IExec->FindName(&SysBase->LibList, "twice.library") != NULL);
        close_interface(twice);
        CHECK(IExec->FindName(&SysBase->LibList, "twice.library") == NULL);
    }
}
