//! The time for which a segment is known to have been at its addresses.
//!
//! A sample is resolved up to a quarter of a second after it was taken, and DOS never announces an
//! unloading. So a sample belongs to a segment only if it falls within the segment's [`Lifetime`],
//! which follows from three kinds of evidence:
//!
//! - The same loading is still there afterwards.
//! - DOS gives the time of a loading, in fiftieths of a second.
//! - DOS announces when a program starts or ends, and from version 54.50 each `LoadSeg`. It does not
//!   announce a shared object.
//!
//! All times are those of [`System::now`](crate::System::now).

use alloc::vec::Vec;
use core::ops::Range;

use hieronymus_recording::Micros;

use crate::system::{Load, LoadDate, Loading, Seglist};

/// No file can be unloaded, and another loaded in its place, in less than this.
const FASTEST_SWAP: Micros = 250;
/// After code has come or gone unannounced, only the first two kinds of evidence count for so long.
const DISTRUST: Micros = 1_000_000;
/// Meanwhile each further change costs the samples of about one batch, so batches are this short.
const LONGEST_WARY_DELAY: Micros = 4000;
/// A program's first sample makes a batch, and so does its end. Those between are no nearer than this.
const SHORTEST_PROGRAM_DELAY: Micros = 8000;
/// A program starts, and DOS tells of that, within so long of its loading.
const LATEST_NEWS: Micros = 50_000;

pub struct Lifetime {
    pub since: Micros,
    /// `None` until it is found to have gone.
    pub until: Option<Micros>,
    /// When it was last seen in memory.
    pub checked: Micros,
    /// The first `LoadSeg` after that, which may have taken its place.
    next_load: Option<Micros>,
    /// When it was loaded, by its date. Any loading after that has another date.
    loaded: Range<Micros>,
    pub is_announced: bool,
    /// It was there when a program started, and so may be part of that program.
    pub came_with_program: bool,
    /// It was a command's before this batch, so the tasks will show whether it is still there.
    pub is_vouched_for: bool,
    /// It is known to have been a command's file.
    pub was_a_command: bool,
}

impl Lifetime {
    pub fn into_successor(self) -> Successor {
        match self.is_announced {
            true => Successor::Announced,
            false => Successor::Unannounced(self.loaded),
        }
    }

    pub fn note_load(&mut self, time: Micros) {
        self.next_load.get_or_insert(time);
    }

    /// Whether a file has been loaded since it was last seen.
    pub fn may_be_replaced(&self) -> bool {
        self.next_load.is_some()
    }
}

/// What is known of a segment that has gone.
pub struct Departure {
    pub is_library: bool,
    /// A program has just ended, and this was one of the files that were loaded with it.
    pub left_with_its_program: bool,
    pub successor: Successor,
}

/// What is in the place of a segment that has gone.
pub enum Successor {
    Nothing,
    Announced,
    /// A file that was loaded within these times.
    Unannounced(Range<Micros>),
}

/// The recent changes among the loaded files, from which lifetimes follow.
#[derive(Default)]
pub struct Changes {
    /// When the samples that are being resolved were collected.
    pub now: Micros,
    pub announces_loads: bool,
    /// When the first of those announcements could have come.
    pub began: Micros,
    /// Without announcements: the files of the commands that ran after the last program change.
    pub commands: Vec<Seglist>,
    /// A program has started or ended after those samples were taken.
    pub programs_have_changed: bool,
    /// The latest announcements, oldest first, each with the loading that it was found to be of.
    loads: heapless::Deque<(Load, Option<Loading>), 32>,
    last_program_change: Micros,
    /// The date when a program last started, or later.
    date_of_start: LoadDate,
    /// Until then, a shared object that a program opens has the date of those that it is linked with. It would get the
    /// samples of any that it has replaced since the last batch.
    starting_until: Micros,
    /// When a segment was last found to have gone.
    last_departure: Micros,
    /// When code was last found to have come or gone unannounced.
    last_surprise: Option<Micros>,
    /// When code was last found to have gone by itself, and not with its program.
    last_unloading: Option<Micros>,
    /// The last of a load, a program change and a surprise.
    last_change: Micros,
    /// Until then, a segment may be loaded again with the date that it has now.
    ambiguous_until: Micros,
}

impl Changes {
    pub fn add_load(&mut self, load: Load) {
        if self.loads.is_full() {
            self.loads.pop_front();
        }
        _ = self.loads.push_back((load, None));
        self.last_change = self.now;
    }

    /// All samples from before a program's start or end have been resolved.
    pub fn finish_program_change(&mut self, today: impl FnOnce() -> LoadDate) {
        let is_new = |it: &(Load, _)| it.0.time >= self.last_program_change;
        // A program with files of its own has been loaded first.
        let may_have_started = !self.announces_loads || self.loads.back().is_some_and(is_new);
        if may_have_started || !self.programs_have_changed {
            self.date_of_start = today();
        }
        if may_have_started && self.programs_have_changed {
            self.starting_until = self.now + LoadDate::TICK;
        }
        self.programs_have_changed = false;
        (self.last_program_change, self.last_change) = (self.now, self.now);
    }

    /// DOS may tell of a program's start only after its first instructions, in which its file may have been seen.
    pub fn note_start(&self, lifetime: &mut Lifetime) {
        lifetime.came_with_program |=
            lifetime.is_announced && self.now < lifetime.since + LATEST_NEWS;
    }

    /// The program that has just started had no other files when it last ran.
    pub fn expect_no_other_files(&mut self) {
        self.starting_until = 0;
    }

    pub fn era(&self) -> Option<(Micros, Micros)> {
        (!self.is_distrustful()).then_some((self.last_change, self.last_departure))
    }

    fn time_since_last(&self) -> Micros {
        self.now.saturating_sub(self.last_change)
    }

    /// How long the next sample may wait to be resolved. Code that has just come may soon be gone,
    /// and the samples since it was last seen may then belong to no module.
    pub fn longest_delay(&self) -> Micros {
        match self.is_distrustful() {
            true if self.now < self.ambiguous_until => 0,
            true => LONGEST_WARY_DELAY.min(self.time_since_last() / 16),
            false if self.now < self.starting_until => FASTEST_SWAP,
            false if self.last_change == self.last_program_change => {
                SHORTEST_PROGRAM_DELAY.max(self.time_since_last() / 4)
            }
            false if self.is_recent(self.last_unloading) => self.time_since_last() / 16,
            false => self.time_since_last() / 4,
        }
    }

    fn is_distrustful(&self) -> bool {
        self.is_recent(self.last_surprise)
    }

    fn is_recent(&self, time: Option<Micros>) -> bool {
        time.is_some_and(|time| self.now < time + DISTRUST)
    }

    fn surprise(&mut self) {
        (self.last_surprise, self.last_change) = (Some(self.now), self.now);
    }

    /// The lifetime of a segment that is seen for the first time. By its date it was `loaded` then.
    pub fn arrive(
        &mut self,
        loading: Loading,
        loaded: Range<Micros>,
        is_shared_object: bool,
    ) -> Lifetime {
        // A program that has started and just ended may never have been seen. A file that has only now
        // been loaded may then be in its place.
        let started = self.last_program_change;
        let program = self.loads.iter().rev().find(|it| it.0.time <= started);
        let may_be_successor = self.programs_have_changed
            && self.now < loaded.end
            && program.is_some_and(|(load, owner)| owner.is_none() && load.time >= loaded.start);
        // DOS tracks a file before it announces it, and until then the last announcement with its
        // seglist may be its predecessor's.
        let mut loads = self.loads.iter_mut().rev();
        let announced = (loads.find(|(load, _)| load.seglist == loading.seglist))
            .filter(|(load, _)| load.time >= loaded.start)
            .filter(|(load, _)| load.time > started || !may_be_successor)
            .and_then(|(load, owner)| (*owner.get_or_insert(loading) == loading).then_some(*load));
        let came_with_program = match announced {
            Some(load) => load.time <= started,
            None => loaded.start <= started && !loading.date.is_after(self.date_of_start),
        };
        let is_undisputed =
            self.last_departure <= self.last_program_change && !self.is_distrustful();
        // A date is too coarse to tell a program's own files from one that has been loaded just after its start,
        // and perhaps in the place of a plug-in.
        let may_be_part_of_program = match self.announces_loads {
            _ if is_shared_object => true,
            true => loaded.start <= self.began,
            false => self.commands.contains(&loading.seglist),
        };
        // `LoadSeg` tracks a file before it announces it, and none of its code has run until then.
        let is_being_loaded = self.announces_loads && !may_be_part_of_program;
        let since = match announced {
            Some(load) => load.time,
            None if may_be_successor || is_being_loaded => self.now,
            None if came_with_program && may_be_part_of_program && is_undisputed => {
                self.last_program_change
            }
            None => self.now.saturating_sub(FASTEST_SWAP),
        };
        Lifetime {
            since: since.min(loaded.end),
            until: None,
            checked: self.now,
            next_load: None,
            loaded,
            is_announced: announced.is_some(),
            came_with_program,
            is_vouched_for: false,
            was_a_command: false,
        }
    }

    /// Whether a sample at `time` may be the segment's. One from before its lifetime shows that
    /// something else ran there, or that it has come unannounced.
    pub fn admit(&mut self, lifetime: &Lifetime, time: Micros) -> bool {
        if !lifetime.is_announced {
            if time < lifetime.since && !self.programs_have_changed {
                self.surprise();
            }
            self.ambiguous_until = self.ambiguous_until.max(lifetime.loaded.end);
        }
        time >= lifetime.since
    }

    /// A segment with the same date, name and place is there now.
    pub fn confirm(&self, lifetime: &mut Lifetime) {
        let may_be_reloaded = lifetime.checked < lifetime.loaded.end && !lifetime.is_announced;
        if may_be_reloaded && self.is_distrustful() {
            let certain = lifetime
                .loaded
                .end
                .min(self.now.saturating_sub(FASTEST_SWAP));
            lifetime.since = lifetime.since.max(certain);
        }
        (lifetime.checked, lifetime.next_load) = (self.now, None);
    }

    /// A command has run this segment until now. Any loading since the last check leaves that in doubt.
    pub fn vouch_for(&self, lifetime: &mut Lifetime) {
        (lifetime.is_vouched_for, lifetime.was_a_command) = (true, true);
        if !lifetime.may_be_replaced() && !self.is_distrustful() {
            lifetime.checked = self.now;
        }
    }

    pub fn note_departure(&mut self) {
        self.last_departure = self.now;
    }

    /// Ends the lifetime of a segment that has gone. It keeps the samples since it was last seen only
    /// if it has gone just now, with its program. A shared object may have come and gone unseen in the
    /// place of any other.
    pub fn depart(&mut self, lifetime: &mut Lifetime, departure: Departure) {
        let is_announced = match departure.successor {
            Successor::Nothing => {
                lifetime.is_announced || departure.is_library && self.announces_loads
            }
            Successor::Announced => true,
            Successor::Unannounced(_) => false,
        };
        let has_ended = departure.left_with_its_program;
        let until = match departure.successor {
            _ if self.is_distrustful() || !has_ended => None,
            // A successor that has only just been loaded has not started, or DOS would have told.
            Successor::Unannounced(loaded) if loaded.end < self.now => Some(loaded.start),
            _ => Some(self.now),
        };
        self.note_departure();
        if !has_ended {
            self.last_unloading = Some(self.now);
        }
        if !is_announced && !has_ended {
            self.surprise();
        }
        let until = until.map(|until| until.min(lifetime.next_load.unwrap_or(until)));
        lifetime.until = Some(until.unwrap_or(0).max(lifetime.checked));
    }
}
