//! Page faults that wait for the disk, with the quirk `page-fault-waits`.
//!
//! Only the profiler's tasks take them, and only on other tasks' stacks: that is where a broken
//! `Forbid()` matters.

use super::tasks::{State, Task};
use super::{Owner, Sim};
use crate::Quirk;
use crate::abi::field;
use crate::memory::{PAGE, pages_of};
use crate::rule::Result;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// How long the disk takes to bring a page in.
const FAULT_SECONDS: f64 = 0.003;
/// How long the page then stays.
const RESIDENT_SECONDS: f64 = 0.1;

/// The time until which each page that has been brought in stays, by its number.
#[derive(Default)]
struct Resident(FxHashMap<u32, u64>);

impl Sim {
    /// Decides which pages are on the disk while `next` runs.
    pub(super) fn page_out_for(&self, next: &Task) {
        if !self.has_quirk(Quirk::PageFaultWaits) {
            return;
        }
        let mut paged_out = self.memory.paged_out.borrow_mut();
        paged_out.clear();
        if next.owner.get() != Owner::Profiler {
            return;
        }
        let resident = self.state::<Resident>();
        let is_resident = |page| (resident.borrow().0.get(&page)).is_some_and(|&t| t > self.now());
        for task in self.tasks() {
            if task.owner.get() == Owner::Profiler {
                continue;
            }
            let stack = self.stack_bounds(task.address);
            // A task that has only lost the CPU was just using the page of its r1.
            let in_use = (task.state() == State::Ready)
                .then(|| self.memory.peek(task.address, field!(Task.tc_SPReg)) / PAGE);
            paged_out.extend(pages_of(stack.start, stack.len() as u32).filter(|&page| {
                self.memory.is_pageable(page) && Some(page) != in_use && !is_resident(page)
            }));
        }
        self.memory.stale_pages.set(true);
    }

    /// Makes the running task wait for a page, even inside `Forbid()`. The task then tries the same
    /// instruction again, and meanwhile the page's owner may have freed it.
    pub(super) fn wait_for_page(&self, page: u32) -> Result<()> {
        let (task, arrival) = (self.task(), self.now() + self.seconds(FAULT_SECONDS));
        let waiter = Rc::downgrade(&task);
        self.at(arrival, move |sim| {
            let until = sim.now() + sim.seconds(RESIDENT_SECONDS);
            sim.with(|resident: &mut Resident| resident.0.insert(page, until));
            match waiter.upgrade() {
                Some(task) if task.state() == State::Waiting => sim.set_state(&task, State::Ready),
                _ => Ok(()),
            }
        });
        self.set_state(&task, State::Waiting)
    }
}
