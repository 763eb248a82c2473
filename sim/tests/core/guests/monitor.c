/* The performance monitor, and the exactness of interrupts. */
#include "scenario.h"

SCENARIO(presence) {
    if (!open_monitor())
        return print("absent\n");
    uint32 holders = CALL(IPerformanceMonitor, Obtain);
    print("%u counters, holder %u, data misses on %x\n", IPerformanceMonitor->Query(PMQI_NumCounters), holders,
          IPerformanceMonitor->CounterMatch(PMCI_L1DCacheMiss));
    CALL(IPerformanceMonitor, Release);
}

NOINLINE uint32 count(uint32 item, uint32 frozen, void (*work)(void)) {
    uint32 number = set_counter(item, 0);
    freeze(frozen);
    work();
    freeze(PMMC_Always);
    return IPerformanceMonitor->CounterGet(number);
}

static void one_million(void) { burn(1000000); }
static void three_million(void) { burn(3000000); }
static void sleep(void) { IDOS->Delay(5); }
static void in_supervisor(void) {
    APTR stack = IExec->SuperState();
    burn(1000000);
    IExec->UserState(stack);
}

SCENARIO(exact_counts) {
    open_monitor();
    uint32 few = count(PMCI_Instr, PMMC_Super, one_million);
    print("%u more\n", count(PMCI_CPUCycles, PMMC_Super, three_million) - few);
}

SCENARIO(modes_and_marks) {
    open_monitor();
    CHECK(count(PMCI_Instr, PMMC_Super, in_supervisor) < 1000);
    CHECK(count(PMCI_Instr, PMMC_User, in_supervisor) - 1000000 < 1000);
    CHECK(count(PMCI_Instr, 0, sleep) > 9000000);
    IPerformanceMonitor->Mark(NULL);
    CHECK(count(PMCI_Instr, PMMC_Unmarked, sleep) < 5000);
    CHECK(count(PMCI_Instr, PMMC_Marked, one_million) < 1000);
    IPerformanceMonitor->Unmark(NULL);
    CHECK(count(PMCI_UnresolvedBra, PMMC_Super, one_million) - 250000 < 20);
}

SCENARIO(transitions) {
    open_monitor();
    print("%u hundred\n", (count(PMCI_Transition, 0, three_million) + 50) / 1000 * 10);
}

static volatile uint32 *array;
NOINLINE void sequential(void) { for (int i = 0; i < 65536; i++) array[i]; }
NOINLINE void strided(void) { for (int i = 0; i < 65536; i++) array[i * 8 % 65536]; }

SCENARIO(cache_misses) {
    open_monitor();
    array = shared(4 * 65536);
    CHECK(count(PMCI_L1DCacheMiss, 0, sequential) - 65536 / 8 < 100);
    CHECK(count(PMCI_L1DCacheMiss, 0, strided) - 65536 < 100);
    CHECK(count(PMCI_L2DCacheMiss, 0, strided) < 100);
    IExec->FreeVec((APTR)array);
}

struct Hits {
    uint32 period, item, count, base;
    uint8 at[64];
};

static void note_hit(struct ExceptionContext *context, APTR base, struct Hits *hits) {
    if (context->ip - hits->base < 4 * 64)
        hits->at[(context->ip - hits->base) / 4] = 1;
    hits->count++;
    /* On the stack, because constants may be paged out. */
    volatile uint32 tags[3];
    tags[0] = PMMCT_FreezeCounters, tags[1] = PMMC_Always, tags[2] = TAG_DONE;
    IPerformanceMonitor->MonitorControl((APTR)tags);
    IPerformanceMonitor->CounterControl(1, 0x80000000 - hits->period - (hits->count * 0x9e3779b1 >> 29), hits->item);
    tags[1] = 0;
    IPerformanceMonitor->MonitorControl((APTR)tags);
}

/* Keeps a carry and a condition alive across many instructions, in one block. */
NOINLINE uint32 churn(uint32 rounds) {
    uint32 a = 0x9e3779b9, b = 0x7f4a7c15;
    __asm__ volatile("mtctr %2\n addic %0,%0,0\n"
                     "1: .rept 8\n adde %0,%0,%1\n rotlwi %1,%1,7\n adde. %1,%1,%0\n .endr\n"
                     "mfcr 0\n xor %0,%0,0\n bdnz 1b"
                     : "+r"(a), "+r"(b) : "r"(rounds) : "r0", "ctr", "xer", "cr0");
    return a ^ b;
}

SCENARIO(every_instruction) {
    open_monitor();
    uint32 undisturbed = churn(20000);
    struct Hits *hits = shared(sizeof *hits);
    *hits = (struct Hits){.period = 300, .item = PMCI_Instr, .base = (uint32)churn};
    struct Interrupt *interrupt = arm_monitor(PMCI_Instr, 300, note_hit, hits);
    CHECK(churn(20000) == undisturbed);
    disarm_monitor(interrupt);
    uint32 places = 0;
    for (int i = 0; i < 64; i++)
        places += hits->at[i];
    CHECK(places >= 8 * 3 + 3 && hits->count > 2000);
    IExec->FreeVec(hits);
}

SCENARIO(sample_accesses) {
    open_monitor();
    array = shared(4 * 65536);
    struct Hits *hits = shared(sizeof *hits);
    *hits = (struct Hits){.period = 100, .item = PMCI_L1DCacheMiss};
    struct Interrupt *interrupt = arm_monitor(PMCI_L1DCacheMiss, 100, note_hit, hits);
    sequential();
    strided();
    disarm_monitor(interrupt);
    IExec->FreeVec(hits);
    IExec->FreeVec((APTR)array);
}

static void long_handler(void) { burn(100000); }
SCENARIO(nesting) {
    open_monitor();
    struct Hits *hits = shared(sizeof *hits);
    *hits = (struct Hits){.period = 10000, .item = PMCI_Instr, .base = (uint32)long_handler};
    struct Interrupt *interrupt = arm_monitor(PMCI_Instr, 10000, note_hit, hits);
    in_interrupt(long_handler, NULL);
    disarm_monitor(interrupt);
    print("%s\n", hits->count > 5 ? "nested" : hits->count ? "deferred" : "silent");
    IExec->FreeVec(hits);
}

/* Sums in a floating-point register, for long enough to be switched out several times. */
static void sum_floats(double *numbers) {
    __asm__ volatile("lfd 1,0(%0)\n fmr 2,1\n mtctr %1\n1: fadd 2,2,1\n bdnz 1b\n stfd 2,8(%0)"
                     : : "b"(numbers), "r"(9999999) : "ctr", "memory");
}
SCENARIO(float_registers) {
    static double ones[2] = {1}, twos[2] = {2};
    static const double sums[2] = {1e7, 2e7};
    spawn("other", 0, sum_floats, twos);
    sum_floats(ones);
    while (IExec->FindTask("other"))
        IDOS->Delay(1);
    CHECK(memcmp(&ones[1], &sums[0], 8) == 0 && memcmp(&twos[1], &sums[1], 8) == 0);
}

NOINLINE uint32 time_base(void) {
    register uint32 ticks __asm__("r3");
    __asm__ volatile(".long 0x7c6c42a6" : "=r"(ticks));
    return ticks;
}
SCENARIO(time_base_and_isel) {
    uint64 hertz;
    IExec->GetCPUInfo(TAGS(GCIT_TimeBaseSpeed, (uint32)&hertz));
    uint32 start = time_base();
    burn(1000000);
    CHECK(time_base() - start - (uint32)hertz / 100 < (uint32)hertz / 100000);
    register uint32 chosen __asm__("r3") = 3, other __asm__("r4") = 4;
    __asm__ volatile("cmpw 3,4\n .long 0x7c63209e" : "+r"(chosen) : "r"(other) : "cr0"); /* iseleq */
    CHECK(chosen == 4);
}
