//! Ways in which a real Amiga may differ from the default model.

/// One answer to a question that the OS's documentation leaves open, or one hard condition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Quirk {
    /// The performance monitor opens, but never counts or interrupts
    SilentMonitor,
    /// Another program holds the performance monitor and is counting with it
    MonitorBusy,
    /// There is no performancemonitor.resource, whatever the machine
    NoMonitor,
    /// PMCI_Transition counts every tick of the time base, not every second one
    FastTransitions,
    /// The monitor's Mark, Unmark and SetInterruptVector need supervisor mode
    SupervisorMonitor,
    /// An interrupt node of the type NT_INTERRUPT is taken for 68k code
    NativeInterrupts,
    /// tc_SPReg is as old as the last task switch, also inside an interrupt
    StaleSpreg,
    /// A swap partition is in use, so stacks are pageable
    Swap,
    /// As swap, and reading another task's stack waits for the disk, which breaks a Forbid()
    PageFaultWaits,
    /// The system is 4.1 Update 6: older library versions, without the newer calls
    OldKernel,
    /// TDNestCnt and IDNestCnt rest at 0, not at -1
    NestCountZero,
    /// A preempted task stays ahead of its equals, and keeps the rest of its turn
    PreemptedFirst,
    /// SetTaskPri with the priority that a ready task has leaves it in its place
    PriorityKeepsPlace,
    /// Interrupt handlers run on the interrupted task's stack, which may be 4 KB
    InterruptOnTaskStack,
    /// The monitor's interrupt may interrupt other interrupts
    NestedInterrupts,
    /// Every allocation waits, and so breaks a Forbid(); so do freeing to a pool and DOS's locks
    AllocationWaits,
    /// After --memory-out-at, other programs take all that the profiler frees
    GreedyNeighbours,
    /// A CreateNewProc that --fail-call fails returns a process, which ends without having run
    StillbornProcess,
    /// GetCPUInfo does not know the speed of the time base
    NoTimeBaseSpeed,
    /// The system time is set back by an hour, one second into the run
    ClockSetBack,
    /// The time base and the E-clock pass 2^32 one second into the run
    TimeBaseWrap,
    /// Executable memory lies beyond a branch's 32 MB from loaded programs
    FarCode,
    /// SetMemoryAttrs leaves loaded code as it is
    SealedCode,
    /// NotifyProcListChange tells of a command only 5 ms after its first instruction
    LateProcessNews,
    /// GetSegListInfo lends no ELF handle
    NullElfHandle,
    /// Tracked files are named without their path
    BareNames,
    /// Shared objects are not tracked
    UntrackedSo,
    /// A tracked address's segment number counts loaded segments, not ELF sections
    SegmentOrdinals,
    /// A tracked range begins with the segment's header, as before dos.library 54.40
    SegmentHeaders,
    /// A tracked range begins 4 bytes into its section, and its end is rounded up
    SkewedRanges,
    /// DOS tracks the Kickstart modules, as Kickstart/NAME
    TrackedKickstart,
    /// The files in SYS:Kickstart have their symbols
    KickstartSymbols,
    /// Every file operation waits for a slow disk
    SlowDisk,
    /// ObtainDebugSymbol leaves every string null that it may
    NullDebugStrings,
    /// Standard output and error count as a console, even when they are redirected
    Console,
}

impl Quirk {
    /// Whether choosing this quirk brings `other` with it.
    pub(crate) fn includes(self, other: Self) -> bool {
        self == other || (self, other) == (Self::PageFaultWaits, Self::Swap)
    }
}
