//! What share of the time some tasks have the CPU. The kernel keeps no such books, so a timer looks.
//!
//! It only compares addresses, and so disturbs the caches far less than sampling would.

use core::cell::Cell;

use amiga::memory::Locked;
use amiga::signal::{Signal, Signals, Waker};
use amiga::system::System;
use amiga::timer::{SoftTimer, Ticker};
use amiga_sys::ExceptionContext;

const MOST_TASKS: usize = 256;
const MET_SLOTS: usize = 64;

struct Tally {
    /// The addresses of the chosen tasks, up to a 0.
    chosen: [Cell<u32>; MOST_TASKS],
    /// Tasks that have been found on the CPU, by a hash of their address.
    met: [Cell<u32>; MET_SLOTS],
    waker: Waker,
    period: u32,
    random: Cell<u32>,
    looks: Cell<u64>,
    hits: Cell<u64>,
}

/// The fields are dropped in the order in which they depend on each other.
pub struct Gauge {
    timer: Option<SoftTimer<Tally>>,
    tally: Locked<Tally>,
    stranger: Signal,
}

impl Gauge {
    /// It will look once in `period` microseconds on average, at instants that no loop can keep
    /// in step with.
    pub fn new(period: u32) -> amiga::Result<Self> {
        let stranger = Signal::new()?;
        let tally = Locked::new(Tally {
            chosen: [const { Cell::new(0) }; MOST_TASKS],
            met: [const { Cell::new(0) }; MET_SLOTS],
            // SAFETY: only the timer uses it, which this task stops before it ends.
            waker: unsafe { stranger.waker() },
            period,
            random: Cell::new(0),
            looks: Cell::new(0),
            hits: Cell::new(0),
        })?;
        Ok(Self {
            timer: None,
            tally,
            stranger,
        })
    }

    pub fn start(&mut self) -> amiga::Result<()> {
        let (tally, handler) = (&*self.tally, hieronymus_interrupt_gauge);
        // SAFETY: the tally and the code are locked, and are dropped after the timer.
        self.timer =
            Some(unsafe { SoftTimer::start(c"Hieronymus", handler, tally, tally.period)? });
        Ok(())
    }

    /// Comes when a task is first found on the CPU. Nothing else tells of a new plain task.
    pub fn signals(&self) -> Signals {
        self.stranger.signals()
    }

    /// Replaces the chosen tasks. Those after the first 256 are left out.
    pub fn choose(&self, mut addresses: impl Iterator<Item = u32>) {
        for slot in &self.tally.chosen {
            let address = addresses.next().unwrap_or(0);
            if slot.replace(address) | address == 0 {
                break;
            }
        }
    }

    /// Returns how many looks have found a chosen task, and how many there were.
    pub fn stop(&mut self) -> (u64, u64) {
        self.timer = None;
        (self.tally.hits.get(), self.tally.looks.get())
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hieronymus_interrupt_gauge(
    _: *const ExceptionContext,
    system: System,
    ticker: *const Ticker<Tally>,
) -> u32 {
    // SAFETY: the timer keeps its ticker.
    unsafe { &*ticker }.tick(system, |tally| {
        let task = system.this_task() as u32;
        let chosen = tally.chosen.iter().map(Cell::get);
        let is_hit = chosen.take_while(|&at| at != 0).any(|at| at == task);
        tally.hits.set(tally.hits.get() + u64::from(is_hit));
        tally.looks.set(tally.looks.get() + 1);
        let slot = (task.wrapping_mul(0x9e37_79b1) >> 26) as usize % MET_SLOTS;
        if !is_hit && tally.met[slot].replace(task) != task {
            tally.waker.wake(system);
        }
        let random = tally.random.get().wrapping_mul(1_664_525).wrapping_add(1);
        tally.random.set(random);
        tally.period / 2 + ((u64::from(random) * u64::from(tally.period)) >> 32) as u32
    });
    0
}
