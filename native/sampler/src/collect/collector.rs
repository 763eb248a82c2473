//! The collector process: it owns the source, and does no I/O, so that nothing can stall it.

use alloc::boxed::Box;
use alloc::format;
use alloc::vec::Vec;

use amiga::clock::Clock;
use amiga::debug::Debugger;
use amiga::dos::tracking::ProcessNews;
use amiga::signal::Signals;
use amiga::system::system;
use amiga::task::Census;
use amiga::timer::Timer;
use hieronymus_recording::{Event, MarkKind, Micros, Run, Source, Status, Unit};

use super::accounts::{Accounts, Costs};
use super::budget::Budget;
use super::listener::Listener;
use super::resolver::Resolver;
use super::stream::Stream;
use super::tasks::Tasks;
use super::waits::Waits;
use crate::capture::Sampler;
use crate::session::{COMMAND, Command, End, Link, Surroundings};
use crate::{Attempts, Proof, Refusal, Settings, StartError};

const POLL: u32 = 50_000;
/// How often the books are sent, and tasks and modules are checked without cause.
const ROUND: Micros = 250_000;
const SOURCES: [Source; 3] = [Source::Monitor, Source::Timer, Source::Stack];

/// Whether sampling goes on, or why it ends.
type Going = Result<(), End>;

/// The sampler comes first, so that its interrupts go first.
struct Collector<'a> {
    sampler: Sampler,
    stream: Stream,
    waits: Option<Waits>,
    listener: Option<Listener>,
    timer: Timer,
    news: ProcessNews,
    link: &'a Link<'a>,
    clock: Clock,
    settings: Settings,
    run: Run,
    proof: Proof,
    budget: Budget,
    accounts: Accounts,
    /// Polls since the last sample.
    silence: u32,
    rounds: u32,
}

/// The collector's whole life.
pub fn run(link: &Link, settings: Settings, surroundings: Surroundings) {
    match Collector::open(link, settings, surroundings) {
        Ok((mut collector, attempts)) => {
            link.opened(Ok(attempts));
            let end = collector.collect();
            let events = collector.finish();
            link.finish(events, end);
        }
        Err(error) => link.opened(Err(error)),
    }
}

/// Finds the first of `sources` that works.
fn choose(sampler: &mut Sampler, sources: &[Source], settings: &Settings) -> Attempts {
    let mut attempts = Attempts::new();
    for &source in sources {
        let outcome = sampler.probe(source).and_then(|proof| {
            let counts = settings.event.map_or(Ok(()), |event| {
                sampler.start_event(event.item, settings.rate)
            });
            sampler.stop();
            counts.map(|()| proof)
        });
        if attempts.push((source, outcome)).is_err() || outcome.is_ok() {
            break;
        }
    }
    attempts
}

impl<'a> Collector<'a> {
    fn open(
        link: &'a Link<'a>,
        mut settings: Settings,
        surroundings: Surroundings,
    ) -> Result<(Self, Attempts), StartError> {
        let (timer, news, debugger) = (Timer::new()?, ProcessNews::new()?, Debugger::open()?);
        let clock = Clock::new(&timer);
        let mut sampler = Sampler::new(&settings, clock, &debugger, surroundings.paged)?;
        let asked = settings.event.map(|_| Source::Monitor).or(settings.source);
        let attempts = choose(
            &mut sampler,
            asked.as_ref().map_or(&SOURCES, core::slice::from_ref),
            &settings,
        );
        let Some(&(source, Ok(proof))) = attempts.last() else {
            return Err(StartError::NoSource(attempts));
        };

        let own = [
            surroundings.main_task,
            system().this_task() as u32,
            sampler.task(),
        ];
        let (resolver, tasks) = (
            Resolver::new(debugger, settings.depth),
            Tasks::new(Census::default(), own),
        );
        let mut stream = Stream::new(
            resolver,
            tasks,
            clock,
            settings.duration.unwrap_or(Micros::MAX),
            [own[1], own[2]],
        );
        stream.notes_switches = settings.depth != 0;
        stream.takes_own_stacks = settings.own_stacks;
        let waits = settings
            .waits
            .take()
            .map(|chooser| Waits::new(chooser, settings.depth, &mut stream));
        let (version, revision) = system().version();
        let run = Run {
            machine: surroundings.machine,
            cpu: amiga::machine::cpu(),
            kernel: format!("{version}.{revision}"),
            date: 0,
            source,
            unit: settings
                .event
                .map_or(Unit::Time, |event| Unit::Event(event.name.into())),
            rate: settings.rate,
            depth: settings.depth,
            command: core::mem::take(&mut settings.command),
            waits: waits.is_some(),
        };
        let budget = Budget::new(settings.rate);
        let collector = Self {
            sampler,
            stream,
            waits,
            listener: None,
            timer,
            news,
            link,
            clock,
            settings,
            run,
            proof,
            budget,
            accounts: Accounts::default(),
            silence: 0,
            rounds: 0,
        };
        Ok((collector, attempts))
    }

    fn collect(&mut self) -> End {
        while self.link.command().is_none() {
            if (COMMAND | Signals::CTRL_C).wait().contains(Signals::CTRL_C) {
                self.stream.begin();
                self.announce();
                return End::Stopped;
            }
        }
        // A profile is whole without the library's marks.
        self.listener = self
            .link
            .listens()
            .then(Listener::open)
            .and_then(Result::ok);
        let library = self.listener.as_ref().map(Listener::signals);
        if let Err(end) = self.begin() {
            return end;
        }
        let signals = self.timer.signals()
            | library.unwrap_or_default()
            | self.news.signals()
            | self.sampler.signals()
            | COMMAND
            | Signals::CTRL_C;
        self.timer.keep_running(POLL);
        loop {
            let got = signals.wait();
            let woken = self.clock.now();
            if let Err(end) = self.work(got) {
                return end;
            }
            self.accounts.busy += self.clock.now() - woken;
            self.accounts.own_switches += 2;
        }
    }

    fn announce(&mut self) {
        let run = Box::new(self.run.clone());
        self.stream.events.push(Event::Run(run));
    }

    fn begin(&mut self) -> Going {
        self.run.date = self.timer.date();
        self.announce();
        self.refresh();
        self.sampler.reset();
        self.sampler.watch_closely();
        self.accounts.open(self.sampler.books());
        self.stream.begin();
        self.start()
    }

    /// Starts the source, or else a later one.
    fn start(&mut self) -> Going {
        let (source, nanos) = (self.run.source, self.proof.nanos_per_sample);
        self.silence = 0;
        self.budget.expect(nanos);
        let (rate, stride) = (self.settings.rate, self.budget.stride);
        let started = match self.settings.event {
            Some(event) => self.sampler.start_event(event.item, self.budget.rate()),
            None => self.sampler.start(source, rate, stride, nanos),
        };
        started.or_else(|why| self.fall_back(End::Refused(source, why)))
    }

    /// Moves on to the next source that works, if time is being sampled. If there is none,
    /// sampling ends with `trouble`, or with a shortage that a later source has met.
    fn fall_back(&mut self, trouble: End) -> Going {
        self.sampler.stop();
        self.drain();
        self.keep_books();
        let mut later = SOURCES.rsplit(|&source| source == self.run.source);
        let later = later.next().filter(|_| self.settings.event.is_none());
        match choose(&mut self.sampler, later.unwrap_or_default(), &self.settings)[..] {
            [.., (source, Ok(proof))] => (self.run.source, self.proof) = (source, proof),
            [.., (source, Err(why @ Refusal::System(_)))] => return Err(End::Refused(source, why)),
            _ => return Err(trouble),
        }
        self.sampler.reset();
        self.accounts.books = self.sampler.books();
        self.announce();
        self.start()
    }

    fn work(&mut self, got: Signals) -> Going {
        if got.contains(Signals::CTRL_C) {
            return Err(End::Stopped);
        }
        let is_news = got.intersects(self.news.signals());
        if is_news {
            self.stream.resolver.trust_known_modules();
        }
        if self.drain() {
            self.silence = 0;
        }
        if is_news {
            self.refresh();
            self.sampler.watch_closely();
        }
        if got.intersects(COMMAND) {
            self.obey()?;
        }
        let left = self.stream.left();
        if left == 0 {
            return Err(End::Duration);
        }
        let is_poll = got.intersects(self.timer.signals())
            && self.timer.keep_running(left.min(POLL.into()) as u32 + 1);
        if is_poll { self.poll() } else { Ok(()) }
    }

    /// Turns all that has been captured into events. Returns whether there was a sample.
    fn drain(&mut self) -> bool {
        let now = self.stream.now();
        for blank in self.sampler.take_blanks() {
            if let Some(time) = self.stream.time_of(blank) {
                self.stream.mark(time, MarkKind::VerticalBlank);
            }
        }
        if let Some(listener) = &mut self.listener {
            listener.drain(&mut self.stream, self.sampler.is_running());
        }
        let mut any = false;
        self.sampler.drain(&mut |records, before| {
            any = true;
            self.stream.add(records, before);
        });
        self.stream.pass(now);
        if let Some((waits, look)) = self
            .waits
            .as_mut()
            .and_then(|waits| Some((waits, self.sampler.take_look()?)))
        {
            waits.look(&look, &mut self.stream);
        }
        any
    }

    fn refresh(&mut self) {
        self.stream.refresh();
        if let Some(waits) = &mut self.waits {
            waits.update(&mut self.stream);
            self.sampler
                .look_every(self.budget.rate().div_ceil(waits.looks_a_second()));
        }
    }

    fn obey(&mut self) -> Going {
        while let Some(command) = self.link.command() {
            let now = self.stream.now();
            let mark = match command {
                Command::Pause => {
                    self.sampler.stop();
                    MarkKind::Pause
                }
                Command::Resume => {
                    if !self.sampler.is_running() {
                        self.start()?;
                    }
                    MarkKind::Resume
                }
                Command::Mark(text) => MarkKind::Label { task: None, text },
            };
            self.stream.mark(now, mark);
            self.drain();
        }
        Ok(())
    }

    /// Watches the source and the cost, and hands the events over.
    fn poll(&mut self) -> Going {
        self.silence += u32::from(self.sampler.is_running());
        let slots = self.sampler.longest_gap() + 1;
        if self.silence > 3 + slots * (1_000_000 / POLL) / self.budget.rate() {
            self.silence = 0;
            let is_only_rare = self.settings.event.is_some() && self.sampler.shorten_period();
            if !is_only_rare {
                self.fall_back(End::Silent)?;
            }
        }
        if self.stream.now() >= self.accounts.status.time + ROUND {
            self.rounds += 1;
            if self.settings.depth != 0 || self.rounds.is_multiple_of(4) {
                self.refresh();
            }
            self.keep_books();
            if self
                .budget
                .check(self.accounts.status.time, self.accounts.status.own_cost)
            {
                self.sampler.slow_down(
                    self.settings.rate,
                    self.budget.stride,
                    self.proof.nanos_per_sample,
                    self.settings.event.is_none(),
                );
            }
            self.stream
                .events
                .push(Event::Status(Box::new(self.accounts.status.clone())));
        }
        if !self.stream.events.is_empty() && self.link.has_room() {
            let next = Vec::with_capacity(self.stream.events.len().min(2048) * 5 / 4 + 16);
            self.link
                .send(core::mem::replace(&mut self.stream.events, next));
            self.accounts.own_switches += 1;
        }
        Ok(())
    }

    fn keep_books(&mut self) {
        let costs = Costs {
            nanos_per_sample: self.proof.nanos_per_sample,
            rate: (self.run.unit == Unit::Time).then_some(self.settings.rate),
        };
        let books = self.sampler.books();
        (self.accounts).update(books, &mut self.stream, &self.clock, costs);
        self.accounts.status.rate = self.budget.rate();
    }

    /// Returns the last events.
    fn finish(mut self) -> Vec<Event> {
        self.sampler.stop();
        self.keep_books();
        let time = self.accounts.status.time;
        self.drain();
        if let Some(waits) = &mut self.waits {
            waits.flush(&mut self.stream);
        }
        if let Some(listener) = &mut self.listener {
            listener.ask_for_totals(&mut self.stream);
        }
        self.keep_books();
        self.stream.events.push(Event::Status(Box::new(Status {
            time,
            finished: true,
            ..self.accounts.status
        })));
        self.stream.events
    }
}
