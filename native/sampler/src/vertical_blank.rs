//! Notes the time of each vertical blank.

use core::sync::atomic::AtomicU32;

use amiga::clock::Clock;
use amiga::interrupt::{SharedU64, VerticalBlank};
use amiga::memory::Locked;
use amiga::system::System;
use amiga_sys::ExceptionContext;
use hieronymus_capture::Word;

/// How many blanks' times are kept for the collector: about a second's worth.
const KEPT: u32 = 64;

struct State {
    clock: Clock,
    count: AtomicU32,
    times: [SharedU64; KEPT as usize],
}

/// The server comes first, and so is removed before its state is freed.
pub struct VerticalBlanks {
    _server: VerticalBlank,
    state: Locked<State>,
    taken: u32,
}

impl VerticalBlanks {
    pub fn start(clock: Clock) -> amiga::Result<Self> {
        let state = Locked::new(State {
            clock,
            count: AtomicU32::new(0),
            times: core::array::from_fn(|_| SharedU64::default()),
        })?;
        let handler = hieronymus_interrupt_vertical_blank;
        // SAFETY: the program and the state are locked, and outlive the server.
        let server = unsafe { VerticalBlank::install(c"Hieronymus", handler, state.as_ptr())? };
        Ok(Self {
            _server: server,
            state,
            taken: 0,
        })
    }

    /// The times since the last call, but for those that are about to be overwritten.
    pub fn take(&mut self) -> impl Iterator<Item = u64> {
        let (count, times) = (self.state.count.acquire(), &self.state.times);
        let new = count.wrapping_sub(core::mem::replace(&mut self.taken, count));
        let time = move |back| times[(count.wrapping_sub(back) % KEPT) as usize].get();
        (1..=new.min(KEPT - 2)).rev().map(time)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hieronymus_interrupt_vertical_blank(
    _: *const ExceptionContext,
    _: System,
    state: *const State,
) -> u32 {
    // SAFETY: the state outlives the server.
    let state = unsafe { &*state };
    let count = state.count.get();
    state.times[(count % KEPT) as usize].set(state.clock.now());
    state.count.release(count.wrapping_add(1));
    0
}
