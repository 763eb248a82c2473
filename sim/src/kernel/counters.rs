//! The performance monitor's hardware: counters that run with the instructions, and interrupt.

use super::Sim;
use super::stats::Source;
use super::thread::Thread;
use crate::abi::constant;
use crate::cpu::tally::Event;
use crate::{Owner, Quirk};

/// A counter signals an event when it reaches this.
const OVERFLOW: u64 = 1 << 31;

/// What a counter counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Counted {
    #[default]
    Nothing,
    /// Instructions, and so cycles: each instruction takes one.
    Instructions,
    /// The chosen bit of the time base going from 0 to 1.
    Transitions,
    Event(Event),
}

#[derive(Clone, Copy, Default)]
pub struct Counter {
    pub value: u32,
    pub counted: Counted,
    /// Whether the counter's overflow signals an event.
    pub enabled: bool,
    /// The address of its `Interrupt`, or 0.
    pub vector: u32,
    /// Whether the counter has overflowed, and its interrupt is still to be taken.
    pub overflowed: bool,
}

#[derive(Default)]
pub struct Counters {
    pub counters: Vec<Counter>,
    /// The `PMMC_` conditions under which nothing counts.
    pub freeze: u32,
    /// Whether events interrupt.
    pub master: bool,
    /// The event of the time base's bit itself; its value is unused.
    pub timer: Counter,
    /// The `Interrupt` for every event, or 0.
    pub any_vector: u32,
    pub time_base_bit: u32,
    /// All counters but the first are held until the next event.
    pub awaiting_trigger: bool,
    pub sampled_address: u32,
    /// Whether anything can count at all. The main loop asks nothing more if not.
    active: bool,
}

impl Counters {
    fn signalling(&self) -> impl Iterator<Item = &Counter> {
        self.counters
            .iter()
            .chain([&self.timer])
            .filter(|counter| counter.enabled)
    }

    pub(super) fn is_interrupting(&self) -> bool {
        self.master && self.signalling().any(|counter| counter.overflowed)
    }

    /// Takes the pending events, and returns the `Interrupt`s to run for them.
    pub(super) fn acknowledge(&mut self) -> Vec<u32> {
        if !self.is_interrupting() {
            return Vec::new();
        }
        let mut vectors = Vec::new();
        for counter in self.counters.iter_mut().chain([&mut self.timer]) {
            if counter.enabled && std::mem::take(&mut counter.overflowed) {
                vectors.push(counter.vector);
            }
        }
        vectors.push(self.any_vector);
        vectors.retain(|&vector| vector != 0);
        vectors
    }

    /// The `Interrupt`s that will run if nothing changes.
    pub(super) fn armed_vectors(&self) -> impl Iterator<Item = u32> {
        let running = self
            .signalling()
            .filter(|counter| counter.counted != Counted::Nothing);
        let vectors = running.flat_map(|counter| [counter.vector, self.any_vector]);
        vectors.filter(|&vector| vector != 0 && self.master && self.active)
    }

    /// How many of the counters, from the first, run for a thread.
    fn running_for(&self, thread: &Thread) -> usize {
        let mode = match thread.supervisor.get() {
            true => constant!(PMMC_Super),
            false => constant!(PMMC_User),
        };
        let mark = match thread.marked.get() {
            true => constant!(PMMC_Marked),
            false => constant!(PMMC_Unmarked),
        };
        match self.freeze & (mode | mark) {
            0 if self.awaiting_trigger => 1,
            0 => self.counters.len(),
            _ => 0,
        }
    }
}

impl Sim {
    /// Looks at the monitor's hardware, or changes it.
    pub fn with_counters<T>(&self, action: impl FnOnce(&mut Counters) -> T) -> T {
        let mut state = self.counters.borrow_mut();
        let result = action(&mut state);
        let frozen = state.freeze & constant!(PMMC_Always) != 0;
        let is_silent = self.has_quirk(Quirk::SilentMonitor) || !self.options.machine.can_count();
        let works = !is_silent && !state.counters.is_empty();
        state.active = works && !frozen;
        let events = || {
            state
                .counters
                .iter()
                .filter_map(|counter| match counter.counted {
                    Counted::Event(event) if works => Some(event),
                    _ => None,
                })
        };
        let accesses = events().any(Event::needs_accesses);
        self.cpu
            .borrow_mut()
            .set_tally(events().next().is_some(), accesses);
        let sampling = state
            .armed_vectors()
            .any(|vector| self.handler_owner(vector) == Owner::Profiler);
        self.set_sampling(Source::Monitor, sampling);
        result
    }

    /// How many ticks of the time base one transition takes, and the tick of the first.
    fn transition_period(&self, state: &Counters) -> (u64, u64) {
        match state.time_base_bit {
            0 if self.has_quirk(Quirk::FastTransitions) => (1, 1),
            bit => (2 << bit, 1 << bit),
        }
    }

    fn transitions_until(&self, state: &Counters, time: u64) -> u64 {
        let (period, first) = self.transition_period(state);
        (self.time_base_at(time) + period - first) / period
    }

    fn instructions_for_transitions(&self, state: &Counters, count: u64) -> u64 {
        let (period, first) = self.transition_period(state);
        let last = self.transitions_until(state, self.now()) + count;
        self.time_of_time_base((last - 1) * period + first) - self.now()
    }

    /// How many instructions a thread may run before a counter signals. Sets the CPU's limits for
    /// the events that cannot be foreseen.
    pub(super) fn counter_budget(&self, thread: &Thread) -> u64 {
        let state = self.counters.borrow();
        let mut cpu = self.cpu.borrow_mut();
        if let Some(tally) = cpu.tally() {
            tally.clear();
            tally.limits.clear();
        }
        if !state.active {
            return u64::MAX;
        }
        let mut budget = match state.timer.enabled {
            true => self.instructions_for_transitions(&state, 1),
            false => u64::MAX,
        };
        for counter in &state.counters[..state.running_for(thread)] {
            let left = OVERFLOW - u64::from(counter.value) % OVERFLOW;
            match counter.counted {
                _ if !counter.enabled => {}
                Counted::Nothing => {}
                Counted::Instructions => budget = budget.min(left),
                Counted::Transitions => {
                    budget = budget.min(self.instructions_for_transitions(&state, left))
                }
                Counted::Event(event) => {
                    _ = cpu.tally().map(|tally| tally.limits.push((event, left)))
                }
            }
        }
        budget
    }

    /// Counts instructions that a thread has just run, before the clock moves on.
    pub(super) fn count(&self, thread: &Thread, instructions: u64) {
        let state = &mut *self.counters.borrow_mut();
        if !state.active {
            return;
        }
        let mut cpu = self.cpu.borrow_mut();
        let counts_time = |counter: &Counter| counter.counted == Counted::Transitions;
        let transitions = match state.timer.enabled || state.counters.iter().any(counts_time) {
            true => {
                let until = |time| self.transitions_until(state, time);
                until(self.now() + instructions) - until(self.now())
            }
            false => 0,
        };
        let mut signalled = state.timer.enabled && transitions > 0;
        state.timer.overflowed |= signalled;
        let running = state.running_for(thread);
        for counter in &mut state.counters[..running] {
            let amount = match counter.counted {
                Counted::Nothing => continue,
                Counted::Instructions => instructions,
                Counted::Transitions => transitions,
                Counted::Event(event) => cpu.tally().map_or(0, |tally| tally.count(event)),
            };
            let (old, new) = (u64::from(counter.value), u64::from(counter.value) + amount);
            counter.value = new as u32;
            if (old + OVERFLOW) >> 32 != (new + OVERFLOW) >> 32 {
                counter.overflowed = true;
                signalled |= counter.enabled;
            }
        }
        if let Some(tally) = cpu.tally() {
            tally.clear();
        }
        if signalled {
            (state.sampled_address, state.awaiting_trigger) = (thread.pc.get(), false);
        }
    }
}
