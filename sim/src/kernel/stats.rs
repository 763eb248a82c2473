//! The figures of a run, and the files that report them.

use super::interrupts::Cause;
use super::tasks::{State, Task};
use super::thread::Thread;
use super::{Owner, Sim};
use crate::cpu::Register;
use crate::memory::{PAGE, page};
use crate::rule::Rule;
use rustc_hash::FxHashMap;
use serde_json::{Value, json};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;

/// How many calls from each site `--fail-call` counts.
const FALLIBLE_PER_SITE: u32 = 3;
/// A site is this many return addresses, so that the callers of one wrapper count apart.
const SITE_DEPTH: usize = 3;

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The profiler returned this code, and left nothing behind.
    Returned(i32),
    Broken(Rule),
    /// The simulator was given something that it cannot use.
    Refused,
}

/// What may be making the profiler's sampling interrupts.
#[derive(Clone, Copy)]
pub enum Source {
    Monitor,
    Timer,
    /// A timer's request has come back, and the handler that sends the next has not returned yet.
    TimerReply,
}

#[derive(Default)]
pub struct Stats {
    pub os_calls: Cell<u64>,
    fallible_calls: Cell<u64>,
    failed_call: Cell<Option<&'static str>>,
    fallible_sites: RefCell<FxHashMap<[u32; SITE_DEPTH], u32>>,
    interrupt: Cell<u64>,
    profiler: Cell<u64>,
    os: Cell<u64>,
    /// The part of `os` that was spent on the profiler's behalf.
    os_for_profiler: Cell<u64>,
    others: Cell<u64>,
    interrupts: Cell<u64>,
    armed: [Cell<bool>; 3],
    /// The time that has passed while sampling was on.
    pub sampled: Cell<u64>,
    pub first_break: Cell<Option<u64>>,
    /// The deepest use and the size of each of the profiler's stacks.
    stacks: RefCell<BTreeMap<String, (u32, u32)>>,
    times: RefCell<Vec<(String, [u64; 3])>>,
    /// By address: what each slot held before `SetMethod` first changed it.
    slots: RefCell<BTreeMap<u32, u32>>,
    /// By number: the words that each page of loaded code had when the profiler first unprotected it.
    unprotected: RefCell<BTreeMap<u32, Vec<u32>>>,
    unprotected_pages: Cell<u64>,
}

impl Stats {
    fn is_sampling(&self) -> bool {
        self.armed.iter().any(Cell::get)
    }

    pub(super) fn count(&self, thread: &Thread, instructions: u64, os_instructions: u64) {
        let add = |total: &Cell<u64>, amount| total.update(|total| total + amount);
        let own = thread.mode.get().owner == Owner::Profiler;
        let guest = match (own, thread.is_interrupt) {
            (true, true) => &self.interrupt,
            (true, false) => &self.profiler,
            (false, _) => &self.others,
        };
        add(guest, instructions - os_instructions);
        add(&self.os, os_instructions);
        add(&self.os_for_profiler, if own { os_instructions } else { 0 });
        add(
            &self.sampled,
            if self.is_sampling() { instructions } else { 0 },
        );
    }
}

impl Sim {
    /// Says whether a source has a sampling interrupt of the profiler's armed.
    pub fn set_sampling(&self, source: Source, armed: bool) {
        let was_sampling = self.stats.is_sampling();
        self.stats.armed[source as usize].set(armed);
        let is_sampling = self.stats.is_sampling();
        self.trace(|tracer| tracer.sampling = is_sampling);
        if is_sampling != was_sampling {
            self.note_event(format_args!("sampling {is_sampling}"));
        }
    }

    pub(super) fn note_profiler_interrupt(&self, interrupted: &Thread, cause: Cause) {
        if matches!(cause, Cause::Monitor | Cause::Timer) {
            self.stats.interrupts.update(|count| count + 1);
            self.note_sample(interrupted);
            self.trace(|tracer| tracer.sample(&interrupted.shadow.borrow()));
            if self.options.truth_back_chain.is_some() {
                let frame = self.read_register(interrupted, Register::Gpr(1));
                let words = Vec::from_iter(self.link_words(frame));
                self.trace(|tracer| tracer.sample_back_chain(&interrupted.shadow.borrow(), &words));
            }
        }
    }

    /// Counts a call that may fail, given its stub's frame, and returns whether `--fail-call` fails
    /// it.
    pub(super) fn is_to_fail(&self, name: &'static str, frame: u32) -> bool {
        let mut callers = self.return_addresses(frame);
        let site = std::array::from_fn(|_| callers.next().unwrap_or(0));
        let mut sites = self.stats.fallible_sites.borrow_mut();
        let calls = sites.entry(site).or_default();
        if *calls == FALLIBLE_PER_SITE {
            return false;
        }
        *calls += 1;
        self.stats.fallible_calls.update(|count| count + 1);
        let fails = self.options.fail_call == Some(self.stats.fallible_calls.get());
        if fails {
            self.stats.failed_call.set(Some(name));
        }
        fails
    }

    /// How many bytes of a stack have been used, judged by where its first fill has been
    /// overwritten.
    fn stack_use(&self, stack: &Range<u32>) -> u32 {
        let (size, dirt) = (stack.end - stack.start, self.heap.borrow().dirt);
        let bytes = self.memory.cells(stack.start, size).iter();
        (size - bytes.take_while(|byte| byte.get() == dirt).count() as u32).next_multiple_of(4)
    }

    pub(super) fn record_stack_use(&self, name: &str, stack: &Range<u32>) {
        let mut stacks = self.stats.stacks.borrow_mut();
        let worst = stacks.entry(name.into()).or_default();
        *worst = (self.stack_use(stack), stack.end - stack.start).max(*worst);
    }

    /// Adds the sampled time since the last change to the state that a task is in.
    pub(super) fn add_up_times(&self, task: &Task) {
        let now = self.stats.sampled.get();
        let mut times = task.times.get();
        let index = match task.state() {
            State::Running => 0,
            State::Ready => 1,
            _ => 2,
        };
        times[index] += now - task.timed_until.replace(now);
        task.times.set(times);
    }

    /// Books a task's times so far under its present name.
    pub(super) fn record_times(&self, task: &Task) {
        self.add_up_times(task);
        let times = task.times.take();
        if times != [0; 3] && self.options.truth_states.is_some() {
            self.stats.times.borrow_mut().push((task.name(), times));
        }
    }

    /// What `--truth-states` writes.
    pub fn task_times(&self) -> Value {
        self.tasks().iter().for_each(|task| self.record_times(task));
        let times = self.stats.times.borrow();
        let tasks = times.iter().map(|(name, times)| {
            let [running, ready, waiting] = times.map(|time| self.as_seconds(time));
            json!({"task": name, "running": running, "ready": ready, "waiting": waiting})
        });
        json!({"seconds": self.as_seconds(self.stats.sampled.get()), "tasks": Vec::from_iter(tasks)})
    }

    /// Notes that `SetMethod` is about to change the slot at `address`, which holds `old`.
    pub fn note_patch(&self, address: u32, old: u32) {
        self.stats.slots.borrow_mut().entry(address).or_insert(old);
    }

    /// Notes that the profiler is making a page of protected code writable.
    pub fn note_unprotected(&self, number: u32) {
        let mut pages = self.stats.unprotected.borrow_mut();
        pages.entry(number).or_insert_with(|| {
            self.stats.unprotected_pages.update(|count| count + 1);
            self.words_of_page(number).collect()
        });
    }

    /// Forgets the pages that [`Sim::note_unprotected`] was told of, once they have been freed.
    pub fn forget_unloaded_pages(&self) {
        let mut pages = self.stats.unprotected.borrow_mut();
        pages.retain(|&number, _| self.memory.page(number) & page::FREED == 0);
    }

    fn words_of_page(&self, number: u32) -> impl Iterator<Item = u32> {
        let addresses = (number * PAGE..(number + 1) * PAGE).step_by(4);
        addresses.map(|address| self.memory.load(address, 4))
    }

    /// How many words of the pages that the profiler has unprotected are not as they were.
    fn changed_words(&self) -> usize {
        let changed = |(&number, before): (&u32, &Vec<u32>)| {
            let pairs = self.words_of_page(number).zip(before);
            pairs.filter(|&(now, &before)| now != before).count()
        };
        self.stats.unprotected.borrow().iter().map(changed).sum()
    }

    /// What `--stats` writes.
    pub fn figures(&self) -> Value {
        let stats = &self.stats;
        let stacks = stats.stacks.borrow();
        let tasks = stacks
            .iter()
            .map(|(name, (used, size))| json!({"task": name, "used": used, "size": size}));
        let interrupt_stacks = self.profiler_interrupt_stacks();
        let slots = stats.slots.borrow();
        let is_changed =
            |&(&slot, &old): &(&u32, &u32)| self.read_u32(slot).is_ok_and(|now| now != old);
        json!({
            "seconds": self.as_seconds(self.now()),
            "sampling_seconds": self.as_seconds(stats.sampled.get()),
            "peak_bytes": self.heap.borrow().profiler_peak_bytes,
            "allocations": self.heap.borrow().profiler_allocations,
            "os_calls": stats.os_calls.get(),
            "fallible_calls": stats.fallible_calls.get(),
            "failed_call": stats.failed_call.get(),
            "interrupts": stats.interrupts.get(),
            "instructions": {
                "interrupt": stats.interrupt.get(),
                "profiler": stats.profiler.get(),
                "os": stats.os.get(),
                "others": stats.others.get(),
            },
            "os_instructions_for_profiler": stats.os_for_profiler.get(),
            "instructions_after_break": stats.first_break.get().map(|time| self.now() - time),
            "slots": {"patched": slots.len(), "not_restored": slots.iter().filter(is_changed).count()},
            "code": {"unprotected": stats.unprotected_pages.get(), "not_restored": self.changed_words()},
            "stack": {
                "interrupt": interrupt_stacks.iter().map(|stack| self.stack_use(stack)).max(),
                "tasks": Vec::from_iter(tasks),
            },
        })
    }

    /// What `--truth` writes, or with `own` what `--truth-profiler` does.
    pub fn folded_truth(&self, own: bool) -> String {
        self.trace(|tracer| tracer.folded(own)).unwrap_or_default()
    }

    /// What `--truth-calls` writes.
    pub fn folded_calls(&self) -> String {
        self.trace(|tracer| tracer.folded_calls())
            .unwrap_or_default()
    }

    /// What `--truth-addresses` writes.
    pub fn addresses(&self) -> String {
        self.trace(|tracer| tracer.addresses())
            .flatten()
            .unwrap_or_default()
    }

    /// What `--truth-memory` writes.
    pub fn allocations(&self) -> String {
        self.trace(|tracer| tracer.allocations())
            .flatten()
            .unwrap_or_default()
    }

    /// What `--truth-back-chain` writes.
    pub fn folded_back_chains(&self) -> String {
        self.trace(|tracer| tracer.folded_back_chains())
            .unwrap_or_default()
    }

    /// What `--truth-samples` writes.
    pub fn folded_samples(&self) -> String {
        self.trace(|tracer| tracer.folded_samples())
            .unwrap_or_default()
    }
}
