//! Simulated time, which is the count of instructions since the profiler started, and the things
//! that are to happen later.

use super::Sim;
use crate::rule::Result;
use crate::{Options, Quirk};
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

/// 2026-01-01, in seconds since the Amiga's epoch, 1978-01-01.
const START_DATE: u64 = 17_532 * 86_400;
pub const MICROSECONDS: u64 = 1_000_000;

/// A handle to a scheduled action, by which it can be cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Alarm {
    pub time: u64,
    serial: u64,
}

type Action = Box<dyn FnOnce(&Sim) -> Result<()>>;

pub struct Clock {
    pub(super) now: Cell<u64>,
    per_second: u64,
    /// How long the machine had been up at the start, in instructions.
    booted: u64,
    /// What the time base read at the start.
    time_base: u64,
    alarms: RefCell<BTreeMap<Alarm, Action>>,
    /// The time of the first alarm.
    pub(super) next: Cell<u64>,
    serial: Cell<u64>,
}

impl Clock {
    pub(super) fn new(options: &Options) -> Self {
        let per_second = u64::from(options.mips) * 1_000_000;
        let hertz = options.machine.time_base_hz();
        let scattered = options.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 16;
        let booted = 20 * per_second + scattered % (10 * per_second);
        let time_base = match options.quirks.contains(&Quirk::TimeBaseWrap) {
            true => (1 << 32) - hertz,
            false => scale(booted, hertz, per_second),
        };
        Self {
            now: Cell::new(0),
            per_second,
            booted,
            time_base,
            alarms: RefCell::default(),
            next: Cell::new(u64::MAX),
            serial: Cell::new(0),
        }
    }

    fn change<T>(&self, change: impl FnOnce(&mut BTreeMap<Alarm, Action>) -> T) -> T {
        let mut alarms = self.alarms.borrow_mut();
        let result = change(&mut alarms);
        let first = alarms.first_key_value();
        self.next
            .set(first.map_or(u64::MAX, |(alarm, _)| alarm.time));
        result
    }

    pub(super) fn take_due(&self) -> Option<Action> {
        let due = self.next.get() <= self.now.get();
        let (_, action) = due.then(|| self.change(BTreeMap::pop_first))??;
        Some(action)
    }

    pub(super) fn alarm_count(&self) -> usize {
        self.alarms.borrow().len()
    }

    pub(super) fn clear(&self) {
        drop(self.change(std::mem::take));
    }
}

fn scale(value: u64, times: u64, over: u64) -> u64 {
    (u128::from(value) * u128::from(times) / u128::from(over)) as u64
}

fn scale_up(value: u64, times: u64, over: u64) -> u64 {
    let scaled = (u128::from(value) * u128::from(times)).div_ceil(over.into());
    scaled.min(u128::from(u64::MAX / 2)) as u64
}

impl Sim {
    /// Instructions since the profiler started.
    pub fn now(&self) -> u64 {
        self.clock.now.get()
    }

    /// How many instructions take this many seconds.
    pub fn seconds(&self, seconds: f64) -> u64 {
        (seconds * self.clock.per_second as f64).round() as u64
    }

    /// How many instructions take this many microseconds.
    pub fn microseconds(&self, microseconds: u64) -> u64 {
        scale_up(microseconds, self.clock.per_second, MICROSECONDS)
    }

    /// How many seconds this many instructions take.
    pub fn as_seconds(&self, instructions: u64) -> f64 {
        instructions as f64 / self.clock.per_second as f64
    }

    /// The CPU's time base at a time, which is also the E-clock.
    pub fn time_base_at(&self, time: u64) -> u64 {
        let hertz = self.options.machine.time_base_hz();
        self.clock.time_base + scale(time, hertz, self.clock.per_second)
    }

    /// The first time at which the time base has reached `ticks`.
    pub fn time_of_time_base(&self, ticks: u64) -> u64 {
        let (ticks, machine) = (
            ticks.saturating_sub(self.clock.time_base),
            self.options.machine,
        );
        scale_up(ticks, self.clock.per_second, machine.time_base_hz())
    }

    /// Microseconds since the machine started.
    pub fn up_time(&self) -> u64 {
        scale(
            self.clock.booted + self.now(),
            MICROSECONDS,
            self.clock.per_second,
        )
    }

    /// The date and time of day, in microseconds since 1978.
    pub fn system_time(&self) -> u64 {
        let set_back = self.has_quirk(Quirk::ClockSetBack) && self.now() >= self.clock.per_second;
        (START_DATE - if set_back { 3600 } else { 0 }) * MICROSECONDS + self.up_time()
    }

    /// Schedules `action` for `time`. It runs in an interrupt, so it is late if those are disabled.
    pub fn at(&self, time: u64, action: impl FnOnce(&Sim) -> Result<()> + 'static) -> Alarm {
        let serial = self.clock.serial.replace(self.clock.serial.get() + 1);
        let alarm = Alarm { time, serial };
        self.clock
            .change(|alarms| alarms.insert(alarm, Box::new(action)));
        alarm
    }

    /// Cancels an alarm, if it has not gone off.
    pub fn cancel(&self, alarm: Alarm) {
        self.clock.change(|alarms| alarms.remove(&alarm));
    }

    /// Blocks the running task for as long as this many instructions take.
    pub async fn sleep(&self, instructions: u64) -> Result<()> {
        let (end, task) = (self.now() + instructions, Rc::downgrade(&self.task()));
        self.at(end, move |sim| {
            task.upgrade().map_or(Ok(()), |task| sim.wake(task.address))
        });
        while self.now() < end {
            self.block().await?;
        }
        Ok(())
    }
}
