//! Takes a session's events to the profile, and to wherever else they are to go.

use alloc::vec::Vec;

use amiga::heap;
use hieronymus_catalogs::Msg;
use hieronymus_recording::{Event, Mark, MarkKind, Micros, Stack};
use hieronymus_report::{Options, Profile};
use hieronymus_sampler::{End, Session, Settings, StartError};

use crate::arguments::{Arguments, Keyword};
use crate::failure::{Failure, Outcome};
use crate::outlet::{Destination, Outlet};
use crate::shell::Shell;
use crate::{naming, reporting, sources};

/// Above the programs that are profiled, so that the events are taken and Ctrl-C is heard.
pub const PRIORITY: i8 = 5;

pub const SAMPLES: Keyword = Keyword::new("SAMPLES/K", "SAMPLES=5000", Msg::HelpSamples);
pub const DEPTH: Keyword = Keyword::new("DEPTH/K", "DEPTH=200", Msg::HelpDepth);

/// Stands where an event has been taken out of its batch.
const TAKEN: Event = Event::Mark(Mark {
    time: 0,
    kind: MarkKind::VerticalBlank,
});

pub fn rate(arguments: &Arguments) -> Outcome<u32> {
    Ok(arguments.number(&SAMPLES, 10..=20_000)?.unwrap_or(1000))
}

pub fn depth(arguments: &Arguments) -> Outcome<u32> {
    Ok(arguments.number(&DEPTH, 1..=1000)?.unwrap_or(64))
}

/// Hands a batch to `taker`. `samples` takes as many of the first events as it can, which must be
/// samples, and one of the other two the next. An event is large, so samples and stacks are not
/// moved or dropped.
#[inline(always)]
pub fn consume<T>(
    taker: &mut T,
    mut events: Vec<Event>,
    samples: impl Fn(&mut T, &[Event]) -> usize,
    stack: impl Fn(&mut T, &Stack),
    other: impl Fn(&mut T, Event),
) {
    let mut at = 0;
    while let Some(rest @ [first, ..]) = events.get(at..) {
        if matches!(first, Event::Sample(_)) {
            at += samples(taker, rest);
        }
        match events.get_mut(at) {
            Some(Event::Stack(new)) => stack(taker, new),
            Some(event) => other(taker, core::mem::replace(event, TAKEN)),
            None => {}
        }
        at += 1;
    }
    events.into_iter().for_each(core::mem::forget);
}

pub struct Recorder<'a> {
    shell: &'a Shell,
    pub session: Session,
    pub profile: Profile,
    /// How long sampling has gone on, to within a quarter of a second.
    pub time: Micros,
    outlets: Vec<Outlet>,
    rate: u32,
    end: Option<End>,
    is_short_of_memory: bool,
}

impl<'a> Recorder<'a> {
    /// Finds a source. Sampling begins when the session is resumed.
    pub fn open(shell: &'a Shell, settings: Settings, options: &Options) -> Outcome<Self> {
        let (rate, event) = (settings.rate, settings.event.map(|event| event.name));
        let session = Session::open(settings).map_err(|error| match error {
            StartError::System(error) => Failure::System(error),
            StartError::NoSource(attempts) => {
                sources::log(shell, &attempts);
                sources::failure(shell, &attempts, event)
            }
        })?;
        sources::log(shell, &session.attempts);
        if session.paged {
            verbose!(shell, StacksPaged);
        }
        Ok(Self::new(shell, session, rate, options))
    }

    /// `rate` is what the session was asked for.
    pub fn new(shell: &'a Shell, session: Session, rate: u32, options: &Options) -> Self {
        Self {
            shell,
            session,
            profile: Profile::new(options),
            time: 0,
            outlets: Vec::new(),
            rate,
            end: None,
            is_short_of_memory: false,
        }
    }

    /// Only before the first [`pump`](Self::pump). A destination that fails costs only itself.
    pub fn send_to(&mut self, destination: Destination) {
        self.outlets.extend(Outlet::open(self.shell, destination));
    }

    /// Takes the events that have come. Returns `false` once sampling has ended.
    pub fn pump(&mut self) -> bool {
        while let Some(events) = self.session.take() {
            self.outlets
                .iter_mut()
                .for_each(|outlet| outlet.add_all(&events));
            consume(
                self,
                events,
                |this, events| this.profile.add_usual_samples(events),
                |this, stack| this.profile.add_stack(*stack),
                |this, event| match event {
                    Event::Sample(sample) => this.profile.add_sample(&sample),
                    rare => this.add(rare),
                },
            );
        }
        self.outlets
            .retain_mut(|outlet| outlet.tend(self.shell, self.time));
        if heap::is_low() && !self.is_short_of_memory {
            self.is_short_of_memory = true;
            self.session.stop();
            note!(self.shell, LowMemory);
        }
        self.end = self.end.take().or_else(|| self.session.end());
        self.end.is_none()
    }

    #[inline(never)]
    fn add(&mut self, event: Event) {
        match (&event, self.profile.run()) {
            (Event::Status(status), _) => {
                self.time = status.time;
                if status.rate != 0 && status.rate < self.rate {
                    self.rate = status.rate;
                    note!(self.shell, RateLowered, status.rate);
                }
            }
            (Event::Run(run), Some(before)) => note!(
                self.shell,
                SourceChanged,
                sources::keyword(before.source),
                sources::keyword(run.source)
            ),
            _ => {}
        }
        // They go out at once, so that the recording of a machine that crashes has them.
        let slots = naming::slots_after(&event, &self.profile);
        self.outlets
            .iter_mut()
            .for_each(|outlet| outlet.add_all(&slots));
        self.profile.add(event);
        slots.into_iter().for_each(|slots| self.profile.add(slots));
    }

    /// Ends sampling, and gives the profile as it is, without names, and why it has ended.
    pub fn stop(mut self) -> (Profile, Option<End>) {
        self.session.stop();
        while self.pump() {
            self.session.signals().wait();
        }
        (self.profile, self.end)
    }

    /// Once sampling has ended: names the profile, finishes the recordings, and prints the report.
    pub fn report(self, options: &Options) -> Outcome {
        let Self {
            shell,
            session,
            mut profile,
            mut outlets,
            time,
            end,
            ..
        } = self;
        drop(session);
        let trouble = end.and_then(|end| sources::trouble(shell, end, profile.event()));
        // With no samples it is the last word.
        if let Some(trouble) = trouble.as_ref().filter(|_| profile.samples() != 0) {
            note!(shell, EndedBy, trouble.text(shell));
        }
        outlets.retain_mut(|outlet| outlet.tend(shell, time + 1_000_000));
        naming::name_modules(shell, &mut profile, options, &mut |names| {
            outlets
                .iter_mut()
                .for_each(|outlet| outlet.add_all(core::slice::from_ref(names)));
        });
        outlets.iter_mut().for_each(Outlet::close);
        let printed = reporting::print(shell, &profile, options);
        outlets.into_iter().for_each(|outlet| outlet.finish(shell));
        match (printed, trouble) {
            (Err(Failure::NoSamples(_)), Some(trouble)) => Err(trouble),
            (printed, _) => printed,
        }
    }
}
