/* Each scenario breaks one rule. */
#include "scenario.h"

NOINLINE uint32 peek(volatile uint32 *address) { return *address; }
NOINLINE void poke(volatile uint32 *address) { *address = 1; }

SCENARIO(null_read) { CHECK(peek((APTR)24)); }
SCENARIO(null_jump) { ((void (*volatile)(void))NULL)(); }
SCENARIO(null_to_the_os) { IExec->GetMsg(NULL); }
SCENARIO(overrun) { poke((uint32 *)shared(64) + 16); }
SCENARIO(wild_jump) { ((void (*)(void))((uint32)peek | 0x80000000))(); }
SCENARIO(write_to_code) { poke((APTR)peek); }
SCENARIO(jump_to_data) { ((void (*)(void))malloc(16))(); }

static uint32 *new_code(BOOL is_cleared) {
    uint32 *code = IExec->AllocVecTagList(8192, TAGS(AVT_Type, MEMF_EXECUTABLE, AVT_ClearWithValue, 0));
    *code = 0x4e800020; /* blr */
    if (is_cleared)
        IExec->CacheClearE(code, 4, CACRF_ClearD | CACRF_ClearI);
    return code;
}
SCENARIO(uncleared_code) { ((void (*)(void))new_code(FALSE))(); }

/* Makes `answer` return 2, and leaves its page with these attributes. */
NOINLINE int answer(void) { return 1; }
static void patch_answer(uint32 attributes, BOOL clears) {
    IMMU = (APTR)IExec->GetInterface((APTR)SysBase, "MMU", 1, NULL);
    static const uint32 li_r3_2 = 0x38600002;
    /* The stores and the calls must not run from the page that they change. */
    static const uint32 routine[] = {0x7ce903a6, 0x91280000, 0x4e800420}; /* mtctr r7; stw r9,0(r8); bctr */
    uint32 *code = new_code(FALSE);
    memcpy(code, routine, sizeof routine), IExec->CacheClearE(code, 12, CACRF_ClearD | CACRF_ClearI);
    APTR stack = IExec->SuperState();
    IMMU->SetMemoryAttrs(PAGE_OF(answer), 4096, MEMATTRF_READ_WRITE | MEMATTRF_EXECUTE);
    ((void (*)(APTR, APTR, uint32, uint32, APTR, APTR, uint32))code)(
        IExec, answer, 4, clears ? CACRF_ClearI : 0, (IExec->CacheClearE), answer, li_r3_2);
    IMMU->SetMemoryAttrs(PAGE_OF(answer), 4096, attributes);
    IExec->UserState(stack);
    IExec->DropInterface((APTR)IMMU), IExec->FreeVec(code);
    print("answer %d\n", answer());
}
SCENARIO(patch) { patch_answer(MEMATTRF_READ_ONLY | MEMATTRF_EXECUTE, TRUE); }
SCENARIO(uncleared_patch) { patch_answer(MEMATTRF_READ_ONLY | MEMATTRF_EXECUTE, FALSE); }
SCENARIO(patch_to_data) { patch_answer(MEMATTRF_READ_ONLY, TRUE); }
SCENARIO(leak_writable_code) { patch_answer(MEMATTRF_READ_WRITE | MEMATTRF_EXECUTE, TRUE); }

SCENARIO(changed_code) {
    uint32 *code = new_code(TRUE);
    ((void (*)(void))code)();
    print("fine once cleared\n");
    code[1] = 0;
    IExec->CacheClearE(code, 8, CACRF_ClearD);
    ((void (*)(void))code)();
}

/* One block of code may stay, if its public name is inside it. */
static void leave_named_code(void) {
    struct SignalSemaphore *semaphore = (APTR)(new_code(TRUE) + 1024);
    semaphore->ss_Link.ln_Name = memcpy(semaphore + 1, "stays", 6);
    IExec->AddSemaphore(semaphore);
}
SCENARIO(leak_two_named_blocks) { leave_named_code(), leave_named_code(); }
SCENARIO(leak_code) { new_code(TRUE); }
SCENARIO(leak_patch) { IExec->SetMethod((APTR)IExec, offsetof(struct ExecIFace, ColdReboot), peek); }

SCENARIO(use_after_free) {
    uint32 *block = malloc(64);
    poke(block);
    free(block);
    poke(block);
}

NOINLINE uint32 recurse(uint32 depth) {
    volatile char room[200];
    room[0] = depth;
    return recurse(depth + 1) + room[0];
}
SCENARIO(endless_recursion) { recurse(0); }

SCENARIO(huge_frame) {
    volatile uint32 room[25000];
    poke(room);
}

static void read_data(int32 unused, APTR base, volatile uint32 *data) { *data; }
SCENARIO(private_memory) {
    uint32 *block = IExec->AllocVecTagList(64, NULL);
    poke(block);
    in_interrupt(read_data, block);
}
SCENARIO(private_under_disable) {
    uint32 *block = IExec->AllocVecTagList(64, NULL);
    pin(private_under_disable, TRUE);
    IExec->Disable();
    *(volatile uint32 *)block = 1;
    IExec->Enable();
    pin(private_under_disable, FALSE);
    IExec->FreeVec(block);
}
static void use_pool(APTR pool) { IExec->AllocPooled(pool, 16); }
SCENARIO(private_pool) {
    spawn("other", 5, use_pool, IExec->AllocSysObject(ASOT_MEMPOOL, TAGS(ASOPOOL_Protected, TRUE)));
}
SCENARIO(unlocked_again) {
    uint32 *block = IExec->AllocVecTagList(64, NULL);
    IExec->LockMem(block, 64);
    in_interrupt(read_data, block);
    print("fine while locked\n");
    IExec->UnlockMem(block, 64);
    in_interrupt(read_data, block);
}
SCENARIO(unlocked_code) {
    IExec->Cause(IExec->AllocSysObject(ASOT_INTERRUPT, TAGS(ASOINTR_Code, (uint32)read_data)));
}
SCENARIO(distant_stack) { in_interrupt(read_data, (char *)self()->tc_SPLower + 64); }

static void use_float(void) { __asm__ volatile(".long 0xfc200890"); /* fmr f1,f1 */ }
SCENARIO(float_in_handler) { in_interrupt(use_float, NULL); }
SCENARIO(plain_float) { use_float(); }

static void allocate(void) { IExec->AllocVecTagList(16, NULL); }
SCENARIO(allocation_in_handler) { in_interrupt(allocate, NULL); }

static void open_file(void) { IDOS->Open("file", MODE_OLDFILE); }
SCENARIO(dos_in_task) { spawn("plain", 1, open_file, NULL); }

SCENARIO(allocation_in_hook) {
    struct Hook hook = {.h_Entry = (APTR)allocate};
    IDOS->FindTrackedAddress(allocate, &hook);
}

SCENARIO(counter_in_user_mode) {
    open_monitor();
    IPerformanceMonitor->CounterControl(1, 0, PMCI_Instr);
}
SCENARIO(running_counter) {
    open_monitor();
    freeze(0);
    set_counter(PMCI_Instr, 0);
}

SCENARIO(new_call) {
    struct DebugIFace *debug = (APTR)IExec->GetInterface(&SysBase->LibNode, "debug", 1, NULL);
    CHECK(!CALL(debug, IsIn68kEmulator, NULL));
    IExec->DropInterface((APTR)debug);
}

SCENARIO(mftb) { __asm__ volatile(".long 0x7c6c42e6" ::: "r3"); }
SCENARIO(mfspr) { __asm__ volatile(".long 0x7c6c42a6" ::: "r3"); }
SCENARIO(lwsync) { __asm__ volatile(".long 0x7c2004ac"); }
SCENARIO(altivec) { __asm__ volatile(".long 0x100004c4"); /* vxor v0,v0,v0 */ }
SCENARIO(isel) { __asm__ volatile(".long 0x7c63181e"); }
SCENARIO(lswi) { __asm__ volatile("lswi 5,1,4" ::: "r5"); }
SCENARIO(mfmsr) { __asm__ volatile("mfmsr 3" ::: "r3"); }
SCENARIO(garbage) { __asm__ volatile(".long 0"); }
SCENARIO(trap) { __builtin_trap(); }
SCENARIO(unmodelled) { IExec->ColdReboot(); }

SCENARIO(request_sent_twice) {
    struct TimeRequest *request = open_timer(UNIT_MICROHZ, NULL);
    send(request, 1000);
    send(request, 1000);
}
SCENARIO(double_free) {
    APTR block = shared(16);
    IExec->FreeVec(block);
    IExec->FreeVec(block);
}
SCENARIO(close_unopened) { IExec->CloseLibrary(&SysBase->LibNode); }
SCENARIO(extra_permit) { IExec->Permit(); }

SCENARIO(endless_wait) { IExec->Wait(1u << 30); }

static struct SignalSemaphore first, second;
static void obtain_both(void) {
    IExec->ObtainSemaphore(&second);
    IExec->ObtainSemaphore(&first);
}
SCENARIO(crossed_semaphores) {
    IExec->InitSemaphore(&first);
    IExec->InitSemaphore(&second);
    IExec->ObtainSemaphore(&first);
    spawn("other", 1, obtain_both, NULL);
    IExec->ObtainSemaphore(&second);
}

SCENARIO(leak_memory) { shared(100); }
SCENARIO(leak_signal) { IExec->AllocSignal(-1); }
SCENARIO(leak_library) { open_interface("expansion.library", 50); }
SCENARIO(leak_request) { send(open_timer(UNIT_MICROHZ, NULL), 900000); }
SCENARIO(leak_lock) { IExec->LockMem(peek, 4); }
SCENARIO(leak_forbid) { IExec->Forbid(); }
SCENARIO(leak_supervisor) { IExec->SuperState(); }
SCENARIO(leak_server) { IExec->AddIntServer(INTB_VERTB, new_interrupt(peek, NULL)); }
SCENARIO(leak_vector) {
    open_monitor();
    CALL(IPerformanceMonitor, Obtain);
    IPerformanceMonitor->SetInterruptVector(1, new_interrupt(peek, NULL));
}
SCENARIO(task_left_behind) { spawn("straggler", 1, endless_wait, NULL); }

SCENARIO(spin_disabled) {
    IExec->Disable();
    for (;;) {}
}

/* Looks at a neighbour that has crashed, which is in no list and so is found by its name. */
SCENARIO(see_crash) {
    IDOS->Delay(5);
    struct Task *task = IExec->FindTask("crasher");
    CHECK(task && task->tc_State == TS_CRASHED);
}
static void crash_forbidden(void) {
    IExec->Forbid();
    trap();
}
SCENARIO(start_crasher) {
    spawn("crasher", 1, crash_forbidden, NULL);
    endless_wait();
}
