//! A program's counters, and their share in its zones. Any of its tasks may call, under `Forbid()`.

use core::cell::Cell;
use core::{array, ptr};

use amiga::event::HardwareEvent;
use amiga::monitor::{Freeze, Resource, Unavailable};
use amiga::system::Forbid;
use hieronymus_counters::{Bank, Counts, EventSet, Misfit, Refusal, event_names};

use crate::calibrate::{self, Cost};
use crate::resident::{Base, This};
use crate::table::{Link, Table, Zone};
use crate::{Error, Result};

/// The flags of `OpenCounters`, as in the C header.
const USER: u32 = 1;
const SUPERVISOR: u32 = 2;
const ALL_TASKS: u32 = 4;

/// Zero bytes are closed counters.
pub struct Counting {
    bank: Bank,
    /// These two stay after closing, for the counts that the zones have.
    set: Cell<EventSet>,
    table: Link<Table>,
    /// What the bank read at the last reset. It never goes back itself, so zones need not care.
    origin: Cell<Counts>,
    cost: Cell<Cost>,
    /// What the zones that have ended have cost.
    debt: Cell<Counts>,
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Unavailable(Unavailable::Absent) => Self::NoMonitor,
            Refusal::Unavailable(Unavailable::Busy) => Self::Busy,
            Refusal::Unavailable(Unavailable::Memory) => Self::Memory,
            Refusal::Silent => Self::Silent,
        }
    }
}

#[inline(never)]
fn less(counts: &Counts, other: &Counts) -> Counts {
    array::from_fn(|at| counts[at].saturating_sub(other[at]))
}

#[inline(never)]
fn add(counts: &Cell<Counts>, more: &Counts) {
    let old = counts.get();
    counts.set(array::from_fn(|at| old[at] + more[at]));
}

/// A misspelt name is reported on every machine, also on one with no monitor.
fn choose(names: &[u8]) -> Result<(Resource, EventSet)> {
    let items = || event_names(names).map(|name| Some(HardwareEvent::named(name)?.item));
    items().next().ok_or(Error::Argument)?;
    if items().any(|item| item.is_none()) {
        return Err(Error::UnknownEvent);
    }
    let monitor = Resource::open().map_err(Refusal::from)?;
    let mut set = EventSet::default();
    for item in items().flatten() {
        set.add(monitor, item).map_err(|misfit| match misfit {
            Misfit::NotHere => Error::EventNotHere,
            Misfit::NoRoom => Error::NoRoom,
        })?;
    }
    Ok((monitor, set))
}

fn scope(flags: u32) -> Result<Freeze> {
    let mode = match flags & !ALL_TASKS {
        USER => Freeze::SUPERVISOR,
        SUPERVISOR => Freeze::USER,
        both if both & !(USER | SUPERVISOR) == 0 => Freeze::empty(),
        _ => return Err(Error::Argument),
    };
    Ok(match flags & ALL_TASKS {
        0 => mode | Freeze::UNMARKED,
        _ => mode,
    })
}

impl Counting {
    pub fn open(&self, this: This, names: &[u8], flags: u32) -> Result {
        let (scope, (monitor, set)) = (scope(flags)?, choose(names)?);
        let table = Base::of(this).program.own_or_new_table(this);
        let table = table
            .filter(|_| amiga::memory::lock_program())
            .ok_or(Error::Memory)?;
        let alone = Forbid::new();
        let opened = match self.bank.claim() {
            Some(_) => Err(Error::Busy),
            // SAFETY: the bank is closed and in locked memory, and `close` unlocks the code.
            None => unsafe { self.bank.open(monitor, set, scope) }.map_err(Error::from),
        };
        let Some(claim) = self.bank.claim().filter(|_| opened.is_ok()) else {
            // SAFETY: it was locked above.
            unsafe { amiga::memory::unlock_program() };
            return opened;
        };
        claim.mark(table.task, true);
        for zone in table.zones() {
            zone.start_counts.set(None);
            zone.counts.take();
        }
        self.set.set(set);
        self.table.set(Some(table));
        table.gate.task.set(0);

        self.cost.take();
        self.debt.take();
        self.bank.run(true);
        let cost = calibrate::counts(&alone, this, table, &|| self.bank.read());
        self.bank.run(false);
        self.cost.set(cost);
        self.reset();
        Ok(())
    }

    pub fn close(&self) {
        let _alone = Forbid::new();
        if let Some((claim, table)) = self.bank.claim().zip(self.table.get()) {
            claim.mark(table.task, false);
            self.bank.close();
            // SAFETY: `open` locked it, and the handlers are gone.
            unsafe { amiga::memory::unlock_program() };
        }
    }

    pub fn run(&self, running: bool) {
        let _alone = Forbid::new();
        self.bank.run(running);
    }

    pub fn reset(&self) {
        let _alone = Forbid::new();
        self.origin.set(self.bank.read());
    }

    /// The counts since the last reset. With `reset`, no event falls between this and the next.
    pub fn read(&self, reset: bool) -> Result<Counts> {
        let _alone = Forbid::new();
        let (counts, origin) = (self.bank.read(), self.origin.get());
        self.bank.claim().ok_or(Error::NotOpen)?;
        if reset {
            self.origin.set(counts);
        }
        let is_ours = self.bank.tend();
        is_ours.then(|| less(&counts, &origin)).ok_or(Error::Busy)
    }

    /// The events that were opened last.
    pub fn events(&self) -> EventSet {
        self.set.get()
    }

    /// Whether this table's zones have counts of those events.
    pub fn has_counted(&self, table: &Table) -> bool {
        self.table.get().is_some_and(|own| ptr::eq(own, table))
    }

    /// Whether this table's zones are counting now.
    pub fn is_for(&self, table: &Table) -> bool {
        self.bank.claim().is_some() && self.has_counted(table)
    }

    /// The counts as they would be if zones cost nothing.
    fn net(&self) -> Counts {
        let (counts, debt) = (self.bank.read(), self.debt.get());
        array::from_fn(|at| counts[at].wrapping_sub(debt[at]))
    }

    pub fn enter(&self, table: &Table, zone: &Zone) {
        if self.is_for(table) {
            zone.start_counts.set(Some(self.net()));
        }
    }

    /// What an open zone's call has counted so far; zeros if it began before the counters.
    pub fn since_entry(&self, table: &Table, zone: &Zone) -> Counts {
        let start = zone.start_counts.get().filter(|_| self.is_for(table));
        start.map_or_else(Counts::default, |start| {
            let now = self.net();
            array::from_fn(|at| (now[at].wrapping_sub(start[at]) as i64).max(0) as u64)
        })
    }

    pub fn leave(&self, table: &Table, zone: &Zone) {
        if !self.is_for(table) {
            return;
        }
        let grown = self.since_entry(table, zone);
        let cost = match self.bank.is_running() {
            true => self.cost.get(),
            false => Cost::default(),
        };
        zone.start_counts.set(None);
        add(&zone.counts, &less(&grown, &cost.inner));
        add(&self.debt, &cost.pair);
    }
}
