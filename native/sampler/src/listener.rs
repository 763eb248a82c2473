//! Takes into the stream what is counted and not sampled: calls, and what programs say through
//! `hieronymus.library`.
//!
//! Calls and zones are recorded in intervals, which end at each round and at each label. The
//! library sends a mark together with the figures of its instant, and the collector takes its own
//! readings at a known place among those messages. So all are added in the order of their times,
//! however late the collector runs.

use alloc::boxed::Box;
use alloc::format;
use alloc::vec::Vec;
use core::mem;

use amiga::clock::Clock;
use amiga::event::HardwareEvent;
use amiga::signal::Signals;
use amiga::system::Forbid;
use amiga::text;
use hieronymus_capture::{ZoneKey, ZoneLog};
use hieronymus_channel::ring::{Position, Receiver};
use hieronymus_channel::{self as channel, Counters, Kind, Mark, Message, ZoneReport, reporter};
use hieronymus_recording::{CallTimes, Count, Event, MarkKind, Micros, StraddlingCall, ZoneTimes};

use crate::chosen::Chosen;
use crate::counting::reader::CallReader;
use crate::intake::Intake;

/// How often the ring is emptied for one report of the zones. Another profiler that does not run
/// can keep its own ring full for ever.
const MOST_ATTEMPTS: usize = 32;

/// What is known at one instant.
#[derive(Clone, Copy)]
struct Instant {
    time: Micros,
    /// Whether the calls up to it, and no later ones, have been added; and likewise the zones.
    has_calls: bool,
    has_zones: bool,
}

/// The collector's own reading of the present.
struct Reading {
    ticks: u64,
    has_zones: bool,
}

pub struct Listener {
    clock: Clock,
    /// `None` if the library is not listened to.
    ring: Option<Receiver>,
    pub calls: Option<CallReader>,
    zones: ZoneLog,
    counters: Option<Counters>,
    /// The values of `counters` at a mark, and at the collector's own reading.
    at_mark: Vec<u32>,
    at_reading: Vec<u32>,
    /// When an interval last ended.
    last_end: Micros,
    /// While the user has paused, a program cannot resume.
    has_user_paused: bool,
}

impl Listener {
    pub fn new(clock: Clock, calls: Option<CallReader>) -> Self {
        let counters = calls.as_ref().map(CallReader::counters);
        Self {
            clock,
            ring: None,
            calls,
            zones: ZoneLog::default(),
            counters,
            at_mark: Vec::new(),
            at_reading: Vec::with_capacity(counters.map_or(0, |it| it.capacity())),
            last_end: 0,
            has_user_paused: false,
        }
    }

    /// Begins to count and, if it `listens`, to hear the library. Time begins here: what zones have
    /// done before is left out.
    pub fn start(&mut self, listens: bool, chosen: &mut Chosen, intake: &mut Intake) {
        // A profile is whole without the library's marks.
        self.ring = (listens.then(|| Receiver::open(self.counters))).and_then(Result::ok);
        self.look_for_other_library();
        if let Some(calls) = &mut self.calls {
            calls.start(intake);
        }
        let reading = self.read_present(true, &mut |this, end| {
            let ring = this.ring.as_ref();
            while ring.is_some_and(|ring| ring.take(end, &mut this.at_mark).is_some()) {}
        });
        intake.begin(reading.ticks);
        if let Some(calls) = &mut self.calls {
            calls.skip(&self.at_reading, chosen, intake);
        }
    }

    pub fn signals(&self) -> Signals {
        let ring = self.ring.as_ref().map(Receiver::signals);
        let calls = self.calls.as_ref().map(CallReader::signals);
        ring.unwrap_or_default() | calls.unwrap_or_default()
    }

    /// Takes the library's messages. They must come before the samples of the same time.
    pub fn drain(&mut self, chosen: &mut Chosen, intake: &mut Intake) {
        if let Some(ring) = &self.ring {
            self.take_messages(ring.end(), chosen, intake);
        }
    }

    /// Adds the calls so far, while their tasks and their code are still there.
    pub fn read_calls(&mut self, chosen: &mut Chosen, intake: &mut Intake) {
        if self.calls.is_some() {
            self.catch_up(false, chosen, intake);
        }
    }

    /// Where the main process is behind, an interval gets longer instead, and nothing is lost.
    pub fn end_interval(&mut self, chosen: &mut Chosen, intake: &mut Intake) {
        let now = self.catch_up(true, chosen, intake);
        if !intake.stream.is_full() {
            self.write_intervals(now, intake);
        }
    }

    /// Sets a mark of the user's, at the present.
    pub fn mark(&mut self, kind: MarkKind, chosen: &mut Chosen, intake: &mut Intake) {
        let is_label = matches!(kind, MarkKind::Label { .. });
        let now = self.catch_up(is_label, chosen, intake);
        if !is_label {
            self.has_user_paused = kind == MarkKind::Pause;
        }
        self.add_mark(kind, now, intake);
    }

    /// Writes the last intervals, and restores the slots.
    pub fn finish(&mut self, chosen: &mut Chosen, intake: &mut Intake) {
        let mut now = self.catch_up(true, chosen, intake);
        // No later interval could take the zones that have had room.
        now.has_zones = true;
        self.look_for_other_library();
        if let Some(calls) = &mut self.calls {
            calls.note_displaced();
        }
        self.write_intervals(now, intake);
        (self.ring, self.calls) = (None, None);
    }

    fn look_for_other_library(&mut self) {
        if let Some((version, revision)) =
            self.ring.as_ref().and_then(|_| reporter::other_library())
        {
            self.zones
                .note_other_library(format!("{version}.{revision}"));
        }
    }

    /// Adds all that has happened up to the present, of the zones too if it `wants_zones`.
    fn catch_up(&mut self, wants_zones: bool, chosen: &mut Chosen, intake: &mut Intake) -> Instant {
        let reading = self.read_present(wants_zones, &mut |this, end| {
            this.take_messages(end, chosen, intake);
        });
        let time = intake.time_of(reading.ticks).unwrap_or(0);
        if let Some(calls) = &mut self.calls {
            calls.read(&self.at_reading, chosen, intake);
            calls.close_frames();
        }
        Instant {
            time,
            has_calls: true,
            has_zones: reading.has_zones,
        }
    }

    /// Reads the counters and has the zones reported at one instant. `take` is to take the ring's
    /// messages up to that.
    fn read_present(
        &mut self,
        wants_zones: bool,
        take: &mut dyn FnMut(&mut Self, Position),
    ) -> Reading {
        let (mut first, mut attempts) = (None, 0);
        loop {
            let forbid = Forbid::new();
            let ticks = self.clock.now();
            let asks = wants_zones && self.ring.is_some();
            let has_zones =
                asks && reporter::report_zones(&forbid, *first.get_or_insert(ticks), ticks);
            if let Some(counters) = &self.counters {
                // It has the capacity, and so nothing is allocated under `Forbid()`.
                let (singles, rows) = counters.read(&forbid);
                self.at_reading.clear();
                self.at_reading.extend(singles.into_iter().chain(rows));
            }
            let end = self.ring.as_ref().map(Receiver::end);
            drop(forbid);
            end.into_iter().for_each(|end| take(self, end));
            attempts += 1;
            if has_zones || !asks || attempts == MOST_ATTEMPTS {
                return Reading { ticks, has_zones };
            }
        }
    }

    fn take_messages(&mut self, end: Position, chosen: &mut Chosen, intake: &mut Intake) {
        let mut has_counters = false;
        while let Some(message) =
            (self.ring.as_ref()).and_then(|it| it.take(end, &mut self.at_mark))
        {
            match message {
                Message::Counters => has_counters = true,
                Message::Zone(report) => self.add_zone(&report, intake),
                Message::Mark(mark) => {
                    self.take_mark(&mark, mem::take(&mut has_counters), chosen, intake);
                }
            }
        }
        if let Some(lost @ 1..) = self.ring.as_ref().map(Receiver::take_lost) {
            let text = format!("?lost {lost}").into();
            (intake.stream).mark(intake.now(), MarkKind::Label { task: None, text });
        }
    }

    fn take_mark(
        &mut self,
        mark: &Mark,
        has_calls: bool,
        chosen: &mut Chosen,
        intake: &mut Intake,
    ) {
        let mut task = || intake.tasks.at(mark.task, &mut intake.stream.out).id;
        let kind = match mark.kind {
            Kind::LABEL => MarkKind::Label {
                task: Some(task()),
                text: text::decode(channel::text(&mark.text)).into(),
            },
            Kind::FRAME_END => MarkKind::FrameEnd(task()),
            Kind::PAUSE => MarkKind::Pause,
            Kind::RESUME if !self.has_user_paused => MarkKind::Resume,
            Kind::NEW_TABLE => {
                self.zones.task_of(mark.time, task);
                return;
            }
            _ => return,
        };
        let Some(time) = intake.time_of(mark.time) else {
            return;
        };
        if let Some(calls) = self.calls.as_mut().filter(|_| has_calls) {
            calls.read(&self.at_mark, chosen, intake);
        }
        let now = Instant {
            time,
            has_calls,
            has_zones: mark.follows_all_zones != 0,
        };
        self.add_mark(kind, now, intake);
    }

    fn add_mark(&mut self, kind: MarkKind, mut now: Instant, intake: &mut Intake) {
        let calls = self.calls.as_mut();
        if !calls.is_none_or(|calls| calls.take_mark(&kind, now.time, now.has_calls)) {
            return;
        }
        if matches!(kind, MarkKind::Label { .. }) && !intake.stream.is_full() {
            now.time = self.write_intervals(now, intake);
        }
        intake.stream.mark(now.time, kind);
    }

    /// Ends the intervals whose figures are known up to `now`, and returns when they end. That is
    /// always later than the last time, so that a range can tell two labels apart.
    fn write_intervals(&mut self, now: Instant, intake: &mut Intake) -> Micros {
        let until = now.time.max(self.last_end + 1);
        self.last_end = until;
        if let Some(calls) = self.calls.as_mut().filter(|_| now.has_calls) {
            (intake.stream).add_at(until, Event::Calls(Box::new(calls.take(until))));
        }
        if let Some(zones) = now.has_zones.then(|| self.zones.take(until)).flatten() {
            intake.stream.add_at(until, Event::Zones(Box::new(zones)));
        }
        until
    }

    fn add_zone(&mut self, report: &ZoneReport, intake: &mut Intake) {
        let net = |ticks, calls: u64| {
            (self.clock.nanos(ticks)).saturating_sub(calls * u64::from(report.overhead_nanos))
        };
        let count = |(&item, &count): (&u8, &u64)| {
            let event = HardwareEvent::of(item.into())?.name.into();
            Some(Count { event, count })
        };
        let items = report.items.iter().take_while(|&&item| item != 0);
        let start = Some(report.straddling_start).filter(|&start| start != 0);
        let times = ZoneTimes {
            calls: report.calls,
            total_nanos: net(report.ticks, report.calls),
            whole: CallTimes {
                calls: report.whole_calls,
                nanos: net(report.whole_ticks, report.whole_calls),
                min_nanos: net(report.min_ticks, 1),
                max_nanos: net(report.max_ticks, 1),
            },
            straddling: start
                .and_then(|start| intake.time_of(start))
                .map(|began| StraddlingCall {
                    began,
                    nanos: net(report.straddling_ticks, 1),
                }),
            counts: items.zip(&report.counts).filter_map(count).collect(),
            ..ZoneTimes::default()
        };
        let (table, number) = (report.table, report.number);
        let task = || intake.tasks.at(report.task, &mut intake.stream.out).id;
        let task = self.zones.task_of(table, task);
        let parent = Some(report.parent).filter(|&parent| parent != 0);
        let name = || text::decode(channel::text(&report.name));
        (self.zones).add(ZoneKey { table, number }, parent, task, name, &times);
    }
}
