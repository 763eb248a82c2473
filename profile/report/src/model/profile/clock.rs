//! Which time counts: that between `FROM` and `UNTIL`, less the pauses.

use core::ops::Range;

use hieronymus_recording::{Micros, Status, limits};

use crate::options::Options;

/// A status, and how long sampling had gone on by then.
#[derive(Clone, Default)]
struct Reading {
    status: Status,
    active: Micros,
}

pub struct Clock {
    pub from: Micros,
    pub until: Micros,
    /// Whether the range leaves anything out.
    pub is_ranged: bool,
    /// Whether the status that ends a recording has come, within the range or not.
    pub has_finished: bool,
    latest: Micros,
    paused_since: Option<Micros>,
    /// The pauses that are over: all of them, and their part within the range.
    paused: Micros,
    paused_within: Micros,
    /// The readings that enclose the range most closely.
    first: Reading,
    last: Reading,
}

impl Clock {
    pub fn new(options: &Options) -> Self {
        let until = options.until.unwrap_or(limits::TIME);
        Self::between(options.from.unwrap_or(0), until)
    }

    pub fn between(from: Micros, until: Micros) -> Self {
        let (from, until) = (from.min(limits::TIME), until.min(limits::TIME));
        Self {
            from,
            until,
            is_ranged: from != 0 || until != limits::TIME,
            has_finished: false,
            latest: 0,
            paused_since: None,
            paused: 0,
            paused_within: 0,
            first: Reading::default(),
            last: Reading::default(),
        }
    }

    pub fn saw(&mut self, time: Micros) {
        self.latest = self.latest.max(time);
    }

    /// The latest time in any event.
    pub fn end(&self) -> Micros {
        self.latest.min(limits::TIME)
    }

    pub fn range(&self) -> Range<Micros> {
        self.from..self.until
    }

    /// Whether something that ended at `time` lies within the range.
    pub fn contains(&self, time: Micros) -> bool {
        (time > self.from || self.from == 0) && time <= self.until
    }

    /// Whether something that ended at `time` lies in the pause that is under way.
    pub fn is_paused(&self, time: Micros) -> bool {
        self.paused_since.is_some_and(|since| time > since)
    }

    /// How much of `start..end` lies within the range.
    pub fn within(&self, start: Micros, end: Micros) -> Micros {
        end.min(self.until).saturating_sub(start.max(self.from))
    }

    pub fn pause(&mut self, time: Micros) {
        self.paused_since.get_or_insert(time);
    }

    pub fn resume(&mut self, time: Micros) {
        if let Some(since) = self.paused_since.take() {
            self.paused = self.paused.saturating_add(time.saturating_sub(since));
            self.paused_within = self.paused_within.saturating_add(self.within(since, time));
        }
    }

    pub fn paused(&self) -> Micros {
        let open = self
            .paused_since
            .map_or(0, |since| self.within(since, self.end()));
        self.paused_within.saturating_add(open)
    }

    /// All time that was paused before `time`, which is not before the last pause or resumption.
    pub fn paused_before(&self, time: Micros) -> Micros {
        let open = self
            .paused_since
            .map_or(0, |since| time.saturating_sub(since));
        self.paused.saturating_add(open)
    }

    pub fn elapsed(&self) -> Micros {
        self.within(0, self.end()).saturating_sub(self.paused())
    }

    pub fn read(&mut self, status: Status) {
        self.saw(status.time);
        self.has_finished |= status.finished;
        let unpaused = status.time.min(self.paused_since.unwrap_or(Micros::MAX));
        let reading = Reading {
            active: unpaused.saturating_sub(self.paused),
            status,
        };
        if self.from != 0 && reading.status.time <= self.from {
            self.first = reading.clone();
        }
        if self.last.status.time < self.until {
            self.last = reading;
        }
    }

    /// The sampler's counts within the range. `time` is the unpaused time that they cover.
    pub fn counts(&self) -> Status {
        let (first, last) = (&self.first.status, &self.last.status);
        Status {
            time: self.last.active.saturating_sub(self.first.active),
            ticks: last.ticks.saturating_sub(first.ticks),
            missed: last.missed.saturating_sub(first.missed),
            lost: last.lost.saturating_sub(first.lost),
            merged: last.merged.saturating_sub(first.merged),
            switches: last.switches.saturating_sub(first.switches),
            own_cost: last.own_cost.saturating_sub(first.own_cost),
            ..*last
        }
    }
}
