//! Notes the time of each vertical blank, and counts down the running task's turn.

use core::sync::atomic::AtomicU32;

use amiga::interrupt::{SharedU64, VerticalBlank};
use amiga::memory::Locked;
use amiga::system::System;
use amiga_sys::ExceptionContext;
use hieronymus_capture::Word;

use crate::shared::SharedState;

/// How many blanks' times are kept for the collector: about a second's worth.
const KEPT: u32 = 64;

struct State {
    shared: *const SharedState,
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
    /// # Safety
    /// `shared` must be locked, and it and the sampler task must outlive the result.
    pub unsafe fn start(shared: &SharedState) -> amiga::Result<Self> {
        let state = Locked::new(State {
            shared,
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
    system: System,
    state: *const State,
) -> u32 {
    // SAFETY: both outlive the server.
    let (state, shared) = unsafe { (&*state, &*(*state).shared) };
    let (count, now) = (state.count.get(), shared.clock.now());
    state.times[(count % KEPT) as usize].set(now);
    state.count.release(count.wrapping_add(1));
    if let Some(turns) = &shared.turns {
        // SAFETY: this is that interrupt.
        unsafe { shared.count_down_turn(turns, system) };
    }
    shared.add_time_since(now, &shared.counters.timed_in_blanks);
    0
}
