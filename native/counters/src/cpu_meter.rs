//! Measures the share of the CPU that some tasks have. The kernel keeps no CPU times, so a timer
//! samples which task is running.
//!
//! It only compares addresses, and so disturbs the caches far less than sampling would.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use amiga::interrupt::SharedU64;
use amiga::memory::Locked;
use amiga::signal::{Signal, Signals, Waker};
use amiga::system::System;
use amiga::timer::{SoftTimer, Ticker};
use amiga_sys::ExceptionContext;

const MAX_TASKS: usize = 256;
const SEEN_SLOTS: usize = 64;

struct MeterState {
    /// The addresses of the chosen tasks, up to a 0.
    chosen: [AtomicU32; MAX_TASKS],
    /// Tasks that have been seen running, by a hash of their address.
    seen: [AtomicU32; SEEN_SLOTS],
    waker: Waker,
    period: u32,
    random: AtomicU32,
    samples: SharedU64,
    hits: SharedU64,
}

/// The fields are dropped in the order in which they depend on each other.
pub struct CpuMeter {
    timer: Option<SoftTimer<MeterState>>,
    state: Locked<MeterState>,
    new_task: Signal,
}

impl CpuMeter {
    /// A meter that will sample once in `period` microseconds on average, at instants that no loop
    /// can keep in step with.
    pub fn new(period: u32) -> amiga::Result<Self> {
        let new_task = Signal::new()?;
        let state = Locked::new(MeterState {
            chosen: [const { AtomicU32::new(0) }; MAX_TASKS],
            seen: [const { AtomicU32::new(0) }; SEEN_SLOTS],
            // SAFETY: only the timer uses it, which this task stops before it ends.
            waker: unsafe { new_task.waker() },
            period,
            random: AtomicU32::new(0),
            samples: SharedU64::default(),
            hits: SharedU64::default(),
        })?;
        Ok(Self {
            timer: None,
            state,
            new_task,
        })
    }

    pub fn start(&mut self) -> amiga::Result<()> {
        let (state, handler) = (&*self.state, hieronymus_interrupt_cpu_meter);
        // SAFETY: the state and the code are locked, and are dropped after the timer.
        self.timer =
            Some(unsafe { SoftTimer::start(c"Hieronymus", handler, state, state.period)? });
        Ok(())
    }

    /// The signal that is sent when a task is first seen running. The OS announces new processes,
    /// but not new plain tasks.
    pub fn signals(&self) -> Signals {
        self.new_task.signals()
    }

    /// Replaces the chosen tasks. Those after the first 256 are left out.
    pub fn choose(&self, mut addresses: impl Iterator<Item = u32>) {
        for slot in &self.state.chosen {
            let address = addresses.next().unwrap_or(0);
            if replace(slot, address) | address == 0 {
                break;
            }
        }
    }

    /// Stops sampling. Returns how many samples have found a chosen task, and how many there were.
    pub fn stop(&mut self) -> (u64, u64) {
        self.timer = None;
        (self.state.hits.get(), self.state.samples.get())
    }
}

/// Stores a value and returns the old one. The word has one writer, and so needs no reservation.
#[inline]
fn replace(word: &AtomicU32, value: u32) -> u32 {
    let old = word.load(Relaxed);
    word.store(value, Relaxed);
    old
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hieronymus_interrupt_cpu_meter(
    _: *const ExceptionContext,
    system: System,
    ticker: *const Ticker<MeterState>,
) -> u32 {
    // SAFETY: the timer keeps its ticker.
    unsafe { &*ticker }.tick(system, |state| {
        let task = system.this_task() as u32;
        let chosen = state.chosen.iter().map(|at| at.load(Relaxed));
        let is_hit = chosen.take_while(|&at| at != 0).any(|at| at == task);
        state.hits.set(state.hits.get() + u64::from(is_hit));
        state.samples.set(state.samples.get() + 1);
        let slot = (task.wrapping_mul(0x9e37_79b1) >> 26) as usize % SEEN_SLOTS;
        if !is_hit && replace(&state.seen[slot], task) != task {
            state.waker.wake(system);
        }
        let random = state
            .random
            .load(Relaxed)
            .wrapping_mul(1_664_525)
            .wrapping_add(1);
        state.random.store(random, Relaxed);
        state.period / 2 + ((u64::from(random) * u64::from(state.period)) >> 32) as u32
    });
    0
}
