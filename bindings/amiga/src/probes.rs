//! What this machine does where the OS's documentation says nothing. Nothing here changes it.

use core::ffi::c_void;
use core::mem::offset_of;
use core::ops::Range;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use amiga_sys::{
    AddressAndSize, ExceptionContext, FALSE, FindTrackedAddressMsg, GCIT_TimeBaseSpeed, TRUE,
};

use crate::clock::Clock;
use crate::dos::dos;
use crate::dos::tracking::LONGEST_PATH;
use crate::memory::{self, Locked};
use crate::system::{System, system};
use crate::timer::{SoftTimer, Ticker};
use crate::{Result, hook, machine, text};

const TICKS: u32 = 40;
const TICK_MICROS: u32 = 1000;
const LONGEST_MICROS: u32 = 150_000;

/// What the handler of a timer's software interrupt sees when it interrupts this task.
pub struct TimerInterrupt {
    pub forbid_count: i8,
    pub is_on_task_stack: bool,
    /// The least and the most microseconds by which it came late.
    pub late: [u64; 2],
}

/// What the probing handler notes. Times are the low words of the time base.
struct Observer {
    clock: Clock,
    task: u32,
    due: AtomicU32,
    period: u32,
    ticks: AtomicU32,
    late: [AtomicU32; 2],
    forbid_count: AtomicU32,
    stack_address: AtomicU32,
}

/// Spins for some tens of milliseconds. `None` if no interrupt came. The program must be locked.
pub fn timer_interrupt(clock: Clock) -> Result<Option<TimerInterrupt>> {
    assert!(crate::start::is_program_locked());
    let observer = Locked::new(Observer {
        clock,
        task: system().this_task() as u32,
        due: AtomicU32::new(0),
        period: clock.ticks(TICK_MICROS) as u32,
        ticks: AtomicU32::new(0),
        late: [AtomicU32::new(u32::MAX), AtomicU32::new(0)],
        forbid_count: AtomicU32::new(0),
        stack_address: AtomicU32::new(0),
    })?;
    let handler = hieronymus_interrupt_observer;
    // SAFETY: the program and the observer are locked, and the timer is dropped first.
    let timer =
        unsafe { SoftTimer::start(c"Hieronymus", handler, observer.as_ptr(), TICK_MICROS) }?;
    let end = clock.now() + clock.ticks(LONGEST_MICROS);
    while observer.ticks.load(Relaxed) < TICKS && clock.now() < end {}
    drop(timer);
    // SAFETY: it is this task.
    let stack = unsafe {
        let task = &*system().this_task();
        task.tc_SPLower as u32..task.tc_SPUpper as u32
    };
    let address = observer.stack_address.load(Relaxed);
    Ok((address != 0).then(|| TimerInterrupt {
        forbid_count: observer.forbid_count.load(Relaxed) as i8,
        is_on_task_stack: stack.contains(&address),
        late: (observer.late.each_ref()).map(|ticks| clock.micros(ticks.load(Relaxed).into())),
    }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hieronymus_interrupt_observer(
    _: *const ExceptionContext,
    system: System,
    ticker: *const Ticker<Observer>,
) -> u32 {
    // SAFETY: the timer keeps its ticker.
    unsafe { &*ticker }.tick(system, |observer| {
        let (now, ticks) = (observer.clock.now() as u32, observer.ticks.load(Relaxed));
        // When the first tick was due is not known.
        if ticks != 0 && system.this_task() as u32 == observer.task {
            let late = now.wrapping_sub(observer.due.load(Relaxed));
            let (late, [least, most]) = (late.cast_signed().max(0) as u32, &observer.late);
            least.store(least.load(Relaxed).min(late), Relaxed);
            most.store(most.load(Relaxed).max(late), Relaxed);
            (observer.forbid_count).store(system.forbid_count() as u32, Relaxed);
            (observer.stack_address).store(&raw const now as u32, Relaxed);
        }
        observer.ticks.store(ticks.wrapping_add(1), Relaxed);
        (observer.due).store(now.wrapping_add(observer.period), Relaxed);
        TICK_MICROS
    });
    0
}

/// Whether the kernel tells the speed of the time base.
pub fn states_time_base_speed() -> bool {
    // SAFETY: the speed is a 64-bit number.
    unsafe { machine::cpu_info(GCIT_TimeBaseSpeed, 0_u64) != 0 }
}

/// How DOS tracks this program's code, beside where that really is.
pub struct TrackedRange {
    pub segment_number: i32,
    /// The tracked start less the true one.
    pub start_skew: i32,
    /// The tracked end less the true one, if DOS tells the size.
    pub end_skew: Option<i32>,
}

pub fn own_tracked_range() -> Option<TrackedRange> {
    let Range { start, end } = memory::code();
    let (address, mut found) = (start.midpoint(end), None);
    let with_size = offset_of!(FindTrackedAddressMsg, ftam_AAS) + size_of::<AddressAndSize>();
    // SAFETY: only as much of the message is read as it says that it has.
    each_tracked(address, &mut |message| unsafe {
        let tracked = address - (*message).ftam_SegmentOffset;
        let size =
            ((*message).ftam_Size as usize >= with_size).then(|| (*message).ftam_AAS.aas_Size);
        found = Some(TrackedRange {
            segment_number: (*message).ftam_SegmentNumber as i32,
            start_skew: tracked.wrapping_sub(start).cast_signed(),
            end_skew: size.map(|size| tracked.wrapping_add(size).wrapping_sub(end).cast_signed()),
        });
    });
    found
}

/// How many segments DOS tracks.
#[derive(Default)]
pub struct TrackedSegments {
    pub all: u32,
    pub of_kickstart: u32,
    pub of_shared_objects: u32,
}

/// Counts the segments that DOS lists. Before dos.library 53.126 it lists none.
pub fn tracked_segments() -> TrackedSegments {
    const EVERY_SEGMENT: u32 = 1;
    let mut counts = TrackedSegments::default();
    each_tracked(EVERY_SEGMENT, &mut |message| {
        // SAFETY: DOS keeps the name while the hook runs.
        let name = unsafe { text::c_bytes((*message).ftam_Name, LONGEST_PATH) };
        counts.all += 1;
        counts.of_kickstart +=
            u32::from(name.starts_with(b"Kickstart") || name.ends_with(b".kmod"));
        counts.of_shared_objects +=
            u32::from(name.ends_with(b".so") || name.windows(4).any(|it| it == b".so."));
    });
    counts
}

/// Shows to `visit` what DOS tracks at `address`. `visit` must not wait or allocate.
fn each_tracked(address: u32, visit: &mut dyn FnMut(*const FindTrackedAddressMsg)) {
    let mut body = |message: *mut c_void| {
        visit(message.cast());
        TRUE
    };
    // SAFETY: any address may be asked for.
    hook::with(FALSE, &mut body, |hook| unsafe {
        dos().FindTrackedAddress(address as *const _, hook)
    });
}
