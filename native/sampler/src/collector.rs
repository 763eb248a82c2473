//! The collector process: it owns the source, and does no I/O, so that nothing can stall it.
//!
//! Each of its wakes costs two task switches. So it sleeps for a whole round, unless a ring fills,
//! a new task runs, a program starts or ends, or `WAITS` needs a stack.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use core::ops::RangeInclusive;

use amiga::clock::Clock;
use amiga::debug::Debugger;
use amiga::dos::tracking::ProcessNews;
use amiga::signal::Signals;
use amiga::system::system;
use amiga::task;
use amiga::timer::Timer;
use hieronymus_capture::{
    Accounts, Budget, Counts, Epochs, IntakeSettings, NewEpoch, OwnTasks, Ratio, TaskAddress,
    Tasks, Waits,
};
use hieronymus_recording::{Encoder, Event, MarkKind, Micros, Run, Source, Unit};

use crate::inspector::Inspector;
use crate::link::{Batch, COMMAND, Command, Link};
use crate::listener::Listener;
use crate::os::{CpuClock, ExecTasks, Intake};
use crate::outcome::{Attempts, End, ProbeResult, Refusal, StartError};
use crate::sampler::Sampler;
use crate::settings::Settings;
use crate::source::common::Plan;
use crate::stack_scans::StackScans;
use crate::{loaded_code, probe};

/// How often a batch is sent, and tasks, modules, the source and the cost are checked.
const ROUND: Micros = 250_000;
/// Rounds are in step with the vertical blank, and so would lengthen the same zone of a game every
/// time. So their longest work is done at a random instant, up to so many microseconds before, and they
/// end up to so many after.
const MOST_AHEAD: u32 = 20_000;
const MOST_BEHIND: u32 = 8_000;
/// Beside zones a run takes in samples for about a millisecond, but never so few that waking costs much.
const LONGEST_RUN_NANOS: u32 = 1_000_000;
const FEWEST_TICKS: u32 = 24;
/// A round spends about this many microseconds on asking whether modules are still there.
const CHECKING_MICROS: u32 = 250;
/// A source has fallen silent if its sample is this late.
const SILENCE: Micros = 100_000;
/// A run of the collector is marked in the recording if it takes as long as so many interrupts.
const LONG_RUN: u64 = 32;
const SOURCES: [Source; 3] = [Source::Monitor, Source::Timer, Source::Stack];

/// What the main process finds out for the collector.
pub struct Surroundings {
    pub main_task: u32,
    pub machine: String,
}

/// The outcome of a piece of the collector's work: `Err` if sampling ends.
type Step = Result<(), End>;

/// The sampler comes first, so that its interrupts go first.
struct Collector<'a> {
    sampler: Sampler,
    listener: Listener,
    intake: Intake,
    waits: Option<Waits>,
    stack_scans: Option<StackScans>,
    /// `None` without `LAST`.
    epochs: Option<Epochs>,
    /// With `WAITS`, the checksum of the tasks at the last refresh.
    task_checksum: u32,
    /// Their checksum when one had ended since then, and none had come.
    checksum_after_end: Option<u32>,
    timer: Timer,
    /// Has most of a round's samples taken in before it ends, while programs time zones.
    early_timer: Timer,
    news: ProcessNews,
    link: &'a Link<'a>,
    event: Option<u32>,
    run: Run,
    probed: ProbeResult,
    budget: Budget,
    accounts: Accounts,
    /// The ticks that our tasks had run for when sampling began.
    busy_before: Option<u64>,
    /// When the source was last started.
    started: Micros,
    /// When the rings were last looked at. Reading new code can make that long ago.
    drained: Micros,
}

/// The collector's whole life.
pub fn run(link: &Link, settings: Settings, surroundings: Surroundings) {
    match Collector::open(link, settings, surroundings) {
        Ok((mut collector, attempts)) => {
            link.opened(Ok(attempts));
            let end = collector.collect().unwrap_or_else(|end| end);
            link.finish(collector.finish(), end);
        }
        Err(error) => link.opened(Err(error)),
    }
}

/// Takes in the records up to this reading of the time base.
#[inline(never)]
fn add_records(sampler: &Sampler, latest: u64, intake: &mut Intake) {
    intake.follow_commands();
    sampler.drain(latest, |record| intake.add(record));
}

impl<'a> Collector<'a> {
    fn open(
        link: &'a Link<'a>,
        mut settings: Settings,
        surroundings: Surroundings,
    ) -> Result<(Self, Attempts), StartError> {
        let (timer, news, debugger) = (Timer::new()?, ProcessNews::new()?, Debugger::open()?);
        let clock = Clock::new(&timer);
        let is_counting = settings.counting.is_some();
        let follows_chosen = settings.waits || is_counting;
        let mut listener = Listener::new(clock, settings.counting.take(), settings.depth)?;
        let mut sampler = Sampler::new(&settings, surroundings.main_task, clock, &debugger)?;
        let event = settings.event.map(|event| event.item);
        let asked = event.map(|_| Source::Monitor).or(settings.source);
        let sources = asked.as_ref().map_or(&SOURCES[..], core::slice::from_ref);
        let attempts = probe::choose(&mut sampler, sources, event);
        let Some(&(source, Ok(probed))) = attempts.last() else {
            return Err(StartError::NoSource(attempts));
        };

        let own = OwnTasks {
            main: TaskAddress(surroundings.main_task),
            collector: TaskAddress(system().this_task() as u32),
            sampler: TaskAddress(sampler.task()),
        };
        let list = ExecTasks::following(news.signals(), sampler.shared());
        let tasks = Tasks::new(list, own, follows_chosen);
        let inspector = Inspector::new(&debugger, settings.depth).with_zones(sampler.shared());
        let stack_scans = (settings.memory).then(|| StackScans::new(Inspector::new(&debugger, 0)));
        // Only patches must be made before a new file runs. A command's start wakes us anyway.
        let shared = sampler.shared();
        let reminder = (!is_counting).then(|| Box::new(move || shared.wake_after(Some(1))) as _);
        let resolver = loaded_code::resolver(debugger, settings.depth, Some(clock), reminder);
        let wanted = IntakeSettings {
            end: settings.duration.unwrap_or(Micros::MAX),
            chooser: settings.chooser,
            notes_switches: settings.depth != 0,
            takes_own_stacks: settings.own_stacks,
            enable: loaded_code::enable_code(),
        };
        let mut intake = Intake::new(wanted, resolver, tasks, CpuClock(clock), inspector);
        if settings.window.is_some() {
            intake.stream.out = Encoder::continuing();
        }
        let (version, revision) = system().version();
        let run = Run {
            machine: surroundings.machine,
            cpu: amiga::machine::cpu(),
            kernel: format!("{version}.{revision}"),
            date: 0,
            source,
            unit: (settings.event).map_or(Unit::Time, |event| Unit::Event(event.name.into())),
            rate: settings.rate,
            depth: settings.depth,
            command: settings.command,
            waits: settings.waits,
            block_aligned: probed.is_block_aligned,
            keeps_turns: Some(sampler.keeps_turns()),
            forgotten: 0,
        };
        listener.patch_slots()?;
        let collector = Self {
            sampler,
            listener,
            intake,
            waits: run.waits.then(|| Waits::new(run.rate)),
            stack_scans,
            epochs: settings.window.map(Epochs::new),
            task_checksum: 0,
            checksum_after_end: None,
            timer,
            early_timer: Timer::new()?,
            news,
            link,
            event,
            budget: Budget::new(run.rate),
            run,
            probed,
            accounts: Accounts::default(),
            busy_before: None,
            started: 0,
            drained: 0,
        };
        Ok((collector, attempts))
    }

    fn collect(&mut self) -> Result<End, End> {
        let of_contexts = self.listener.context_signals();
        while self.link.command().is_none() {
            let got = (COMMAND | Signals::CTRL_C | of_contexts).wait();
            self.listener.patch_context();
            if got.contains(Signals::CTRL_C) {
                self.intake.begin(self.sampler.clock().now());
                self.announce();
                return Ok(End::Stopped);
            }
        }
        self.run.date = self.timer.date();
        self.announce();
        self.intake.resolver.map.begin_batch();
        self.intake.resolver.map.check_programs();
        self.describe_system();
        self.refresh_tasks();
        (self.intake.resolver.map).note_commands(self.intake.tasks.list.commands());
        self.sampler.forget_tasks();
        self.scan_all_stacks(0);
        let shared = self.link.listens().then(|| self.sampler.shared());
        self.listener.start(shared, &mut self.intake);
        self.accounts.skip_to(self.sampler.counts());
        self.busy_before = Some(self.sampler.own_time().busy());
        self.start()?;
        self.start_round();
        self.link.started();
        let signals = self.timer.signals()
            | self.early_timer.signals()
            | self.listener.signals()
            | of_contexts
            | self.news.signals()
            | self.intake.resolver.map.system.signals()
            | self.sampler.signals()
            | self.sampler.watch_signals()
            | COMMAND
            | Signals::CTRL_C;
        loop {
            let (got, woken, has_slept) = self.sampler.wait(signals);
            self.intake.tasks.list.note_wake(got, has_slept);
            self.intake.follow_commands();
            self.intake.tasks.list.glimpse();
            if got.contains(Signals::CTRL_C) {
                return Ok(End::Stopped);
            }
            if got.intersects(of_contexts) {
                self.listener.patch_context();
            }
            let got = got - self.sampler.watch_signals();
            let is_full = self.read_waits();
            let has_new_tasks = self.waits.is_some() && self.has_new_tasks();
            if is_full || has_new_tasks || !got.is_empty() {
                self.work(got, has_slept, has_new_tasks)?;
            }
            if let Some(waits) = &mut self.waits {
                waits.rest(self.sampler.watch(), self.sampler.watched_switches());
            }
            self.mark_long_run(woken);
        }
    }

    /// Every stack leads through exec and DOS, and listing their functions is the longest run of all.
    /// So it comes before sampling, where it lengthens nothing.
    fn describe_system(&mut self) {
        let (map, out) = (&mut self.intake.resolver.map, &mut self.intake.stream.out);
        for address in loaded_code::launchers().filter(|_| self.run.depth != 0) {
            map.resolve(address, out);
        }
        map.end_batch(out);
        out.end_chunk();
    }

    /// Copies the stacks that `WAITS` needs. Returns whether they call for a batch.
    fn read_waits(&mut self) -> bool {
        let sampler = &self.sampler;
        self.waits.as_mut().is_some_and(|waits| {
            waits.read(
                sampler.watch(),
                &|| sampler.watched_switches(),
                &mut self.intake,
            );
            waits.is_full()
        })
    }

    /// A new task may wait long before a sample or a round would find it. But one that is ready may not
    /// have reached its own code yet, which alone tells whose it is.
    ///
    /// A task that has ended calls for no refresh until another comes, which may have its address.
    fn has_new_tasks(&mut self) -> bool {
        let checksum = task::checksum();
        let knows = |address| self.intake.tasks.knows(TaskAddress(address));
        if checksum == self.checksum_after_end.unwrap_or(self.task_checksum)
            || !task::all_ready(knows)
        {
            return false;
        }
        let has_only_ended = self.checksum_after_end.is_none() && task::all_waiting(knows);
        self.checksum_after_end = has_only_ended.then_some(checksum);
        !has_only_ended
    }

    /// A long run may show in a game frame or a zone, so the recording tells of it.
    fn mark_long_run(&mut self, woken: u64) {
        let clock = self.sampler.clock();
        let micros = clock.micros(clock.now() - woken);
        if micros * 1000 >= LONG_RUN * u64::from(self.probed.nanos_per_sample)
            && self.run.depth != 0
        {
            let kind = MarkKind::Collected(micros);
            self.intake.stream.mark(self.intake.now(), kind);
        }
    }

    fn announce(&mut self) {
        (self.intake.stream.out).add(&Event::Run(Box::new(self.run.clone())));
    }

    fn plan(&self) -> Plan {
        let (stride, nanos) = (self.budget.stride, self.probed.nanos_per_sample);
        Plan {
            pace: self.sampler.pace(self.run.rate, stride, nanos),
            weight: stride,
            event: self.event,
            trusts_stack_pointer: self.probed.has_callers,
            watches: self.waits.is_some(),
        }
    }

    /// Starts the source, at the rate that the budget now allows, or else a later source.
    fn start(&mut self) -> Step {
        self.budget.expect(self.probed.nanos_per_sample);
        self.intake.stride = self.budget.stride;
        let started = self.sampler.start(self.run.source, self.plan());
        self.started = self.intake.now();
        started.or_else(|why| self.fall_back(End::Refused(self.run.source, why)))
    }

    /// Moves on to the next source that works, if time is being sampled. If there is none,
    /// sampling ends with `trouble`, or with a shortage that a later source has met.
    fn fall_back(&mut self, trouble: End) -> Step {
        self.sampler.stop();
        self.drain();
        self.update_status();
        let mut later = SOURCES.rsplit(|&source| source == self.run.source);
        let later = later.next().filter(|_| self.event.is_none());
        match probe::choose(&mut self.sampler, later.unwrap_or_default(), None)[..] {
            [.., (source, Ok(probed))] => (self.run.source, self.probed) = (source, probed),
            [.., (source, Err(why @ Refusal::System(_)))] => return Err(End::Refused(source, why)),
            _ => return Err(trouble),
        }
        self.run.block_aligned |= self.probed.is_block_aligned;
        self.accounts.skip_to(self.sampler.counts());
        self.announce();
        self.start()
    }

    fn work(&mut self, got: Signals, has_slept: bool, has_new_tasks: bool) -> Step {
        let is_news = got.intersects(self.news.signals());
        if is_news {
            self.intake.resolver.map.expect_new_programs();
        }
        self.intake.resolver.map.begin_batch();
        if is_news && has_slept {
            let tasks = &self.intake.tasks.list;
            (self.intake.resolver.map).vouch_for_commands(|it| tasks.has_command(it));
        }
        // If only samples have woken the collector, the counts can wait.
        if self.intake.time_left() == 0 {
            self.listener.finish(&mut self.intake);
        } else if got.intersects(self.timer.signals()) {
            (self.listener).end_interval(&mut self.intake);
        } else if got != self.sampler.signals() || self.ticks_while_young().is_some() {
            (self.listener).read_calls(&mut self.intake);
        }
        self.drain();
        if is_news {
            self.intake.resolver.map.check_programs();
            self.intake.tasks.expect_command();
            self.refresh_tasks();
            let tasks = &self.intake.tasks.list;
            (self.intake.resolver.map).forget_ended_commands(|it| tasks.has_command(it));
            (self.intake.resolver.map).note_commands(tasks.commands());
            self.await_first_samples();
            let tasks = self.intake.tasks.list.census.last();
            (self.link).tell_of_end(|id| tasks.iter().any(|task| task.process_id == id));
        } else if has_new_tasks {
            self.refresh_tasks();
        }
        // No signal tells of a shared object that a program opens by itself.
        if is_news
            || got.intersects(self.intake.resolver.map.system.signals() | self.timer.signals())
        {
            self.listener.follow_loads(is_news, &mut self.intake);
        }
        // Giving turns back can make a sample half as dear again.
        let nanos = (self.probed.nanos_per_sample / 2).saturating_mul(3);
        let nanos = nanos.saturating_add(self.intake_nanos());
        if self.listener.has_zones() && self.budget.spare_zones(nanos) && self.sampler.is_running()
        {
            self.start()?;
        }
        self.sampler.wake_within(self.next_batch());
        if got.intersects(COMMAND) {
            self.obey()?;
        }
        if self.intake.time_left() == 0 {
            return Err(End::Duration);
        } else if got.intersects(self.timer.signals()) && self.start_round() {
            self.end_round()?;
        } else if let Some(scans) = &mut self.stack_scans {
            scans.look(&mut self.intake);
        }
        Ok(())
    }

    fn scan_all_stacks(&mut self, now: Micros) {
        if let Some(scans) = &mut self.stack_scans {
            scans.look_at_all(&mut self.intake, now);
        }
    }

    fn write_stack_use(&mut self) {
        if let Some(scans) = &mut self.stack_scans {
            scans.begin_round(&self.intake);
            scans.look(&mut self.intake);
        }
        self.intake.deepest.write(&mut self.intake.stream.out);
    }

    /// The first sample of a new program must have its code read, before that can go.
    fn await_first_samples(&mut self) {
        let Intake {
            tasks,
            resolver,
            stream,
            ..
        } = &mut self.intake;
        let (count, command) = tasks.take_new_programs();
        let found = command.filter(|(_, name)| resolver.map.find_again(name, &mut stream.out));
        let found = found.map(|(address, _)| address.0);
        if count > found.is_some().into() {
            let all = tasks.list.census.last().iter();
            let programs = all.filter(|it| it.is_command || !it.is_shell);
            programs.for_each(|it| self.sampler.forget_task(it.address));
        }
        found.inspect(|&address| self.sampler.know_task(address));
    }

    /// After how many more samples the next batch is due, at the earliest and the latest.
    fn next_batch(&self) -> Option<RangeInclusive<u32>> {
        let most = match self.intake.resolver.map.system.has_new_files() {
            true => Some(1),
            false => self.ticks_while_young(),
        };
        match (self.ticks_beside_zones(), most) {
            (Some(ticks), Some(most)) => Some(most.min(*ticks.start())..=most.min(*ticks.end())),
            (ticks, most) => ticks.or(most.map(|it| it..=it)),
        }
    }

    /// How many samples may wait to be resolved, while some loaded code is so new that it may soon
    /// be gone.
    fn ticks_while_young(&self) -> Option<u32> {
        let delay = self.intake.resolver.map.longest_delay();
        (delay < ROUND / 2).then(|| delay as u32 * self.budget.rate() / 1_000_000)
    }

    /// How many samples may wait while programs time zones: a long run in one would outweigh many
    /// calls.
    fn ticks_beside_zones(&self) -> Option<RangeInclusive<u32>> {
        let ticks = || {
            let mean = (LONGEST_RUN_NANOS / self.intake_nanos().max(1)).max(FEWEST_TICKS);
            // A fixed number would fall into step with the frames, and lengthen the same zone each time.
            let first = mean / 2 + Ratio::scattered(self.sampler.clock().now() as u32).of(mean / 2);
            first..=first + mean / 2
        };
        self.listener.has_zones().then(ticks)
    }

    /// Taking a sample in costs about as much as three task switches, and twice that with `WAITS`.
    fn intake_nanos(&self) -> u32 {
        self.probed.prices.switch / 1000 * if self.run.waits { 6 } else { 3 }
    }

    /// Takes in the marks and the samples so far.
    fn drain(&mut self) {
        let intake = &mut self.intake;
        self.drained = intake.now();
        for blank in self.sampler.take_blanks() {
            if let Some(time) = intake.time_of(blank) {
                intake.stream.mark(time, MarkKind::VerticalBlank);
            }
        }
        self.listener.drain(intake);
        let sampler = &self.sampler;
        if let Some(waits) = &mut self.waits {
            sampler.finish_snapshots();
            waits.read(sampler.watch(), &|| sampler.watched_switches(), intake);
            waits.add(intake, |latest, intake| {
                add_records(sampler, latest, intake)
            });
        }
        add_records(sampler, u64::MAX, intake);
        intake.resolver.map.end_batch(&mut intake.stream.out);
        // No stretch of waiting goes on across a pause.
        if let (false, Some(waits)) = (intake.stream.advance(self.drained), &mut self.waits) {
            waits.flush(intake);
        }
    }

    fn refresh_tasks(&mut self) {
        self.task_checksum = self.waits.as_ref().map_or(0, |_| task::checksum());
        self.checksum_after_end = None;
        // The next task at the address of one that has ended must be looked at before it ends too.
        let forget = |address: TaskAddress| self.sampler.forget_task(address.0);
        let changed_by = || self.sampler.own_time().others_ran_until();
        self.intake.refresh_tasks(&changed_by, &forget);
        if let Some(waits) = &mut self.waits {
            waits.update(self.sampler.watch(), &mut self.intake);
        }
        self.listener.refresh(&mut self.intake);
    }

    fn obey(&mut self) -> Step {
        while let Some(command) = self.link.command() {
            let mark = match &command {
                Command::Pause => MarkKind::Pause,
                Command::Resume => MarkKind::Resume,
                Command::Mark(text) => MarkKind::Label {
                    task: None,
                    text: text.clone(),
                },
                &Command::EndAt(time) => {
                    // The timer is set for the end of this round.
                    let earliest = (self.intake.now() + 1).next_multiple_of(ROUND);
                    self.intake.stream.end_by(time.max(earliest));
                    continue;
                }
            };
            self.listener.mark(mark, &mut self.intake);
            match command {
                Command::Pause => self.sampler.stop(),
                Command::Resume if !self.sampler.is_running() => self.start()?,
                Command::Resume | Command::Mark(_) | Command::EndAt(_) => {}
            }
            self.drain();
        }
        Ok(())
    }

    /// Sets the timer, unless it is still running. Rounds end at multiples of their length.
    fn start_round(&self) -> bool {
        let (has_zones, seed) = (self.listener.has_zones(), self.sampler.clock().now() as u32);
        let behind = Ratio::scattered(!seed).of(MOST_BEHIND * u32::from(has_zones));
        let micros = ROUND - self.intake.now() % ROUND + Micros::from(behind);
        let micros = micros.min(self.intake.time_left());
        let is_started = self.timer.keep_running(micros as u32 + 1);
        if is_started && has_zones {
            let ahead = Ratio::scattered(seed).of(MOST_AHEAD);
            (self.early_timer).keep_running((micros as u32).saturating_sub(ahead).max(1));
        }
        is_started
    }

    fn end_round(&mut self) -> Step {
        self.check_modules();
        self.refresh_tasks();
        self.write_stack_use();
        self.note_own_time();
        let new = self.update_status();
        let status = self.accounts.status.clone();
        let is_lowered = self.budget.check(status.time, status.own_cost);
        let gap = self.sampler.clock().micros(self.plan().pace.longest_gap());
        let is_silent = self.drained > self.intake.last_time.max(self.started) + gap + SILENCE;
        if !self.sampler.is_running() {
        } else if is_lowered {
            self.start()?;
        } else if is_silent && new.lost == 0 && !self.sampler.revive() {
            self.fall_back(End::Silent)?;
        }
        (self.intake.stream.out).add(&Event::Status(Box::new(status)));
        if self.link.has_room() {
            let mut batch = self.batch();
            batch.next_epoch = self.next_epoch();
            self.link.send(batch);
        }
        Ok(())
    }

    /// Nothing is forgotten while the main process is behind, since `TRIGGER` may yet want it.
    fn next_epoch(&mut self) -> Option<NewEpoch> {
        let epochs = self.epochs.as_mut().filter(|_| self.link.is_empty())?;
        let new = epochs.advance(&mut self.intake)?;
        self.listener
            .forget_unused(epochs.in_window, &mut self.intake);
        self.waits.iter_mut().for_each(Waits::renew);
        Some(new)
    }

    fn check_modules(&mut self) {
        let (map, clock) = (&mut self.intake.resolver.map, self.sampler.clock());
        let deadline = clock.now() + clock.ticks(CHECKING_MICROS);
        map.check_some(|| clock.now() < deadline);
    }

    fn note_own_time(&mut self) {
        let busy = self.sampler.own_time().busy();
        self.accounts.busy = busy - self.busy_before.unwrap_or(busy);
    }

    fn update_status(&mut self) -> Counts {
        let (counts, prices) = (self.sampler.counts(), self.probed.prices);
        let rate = self.event.is_none().then_some(self.run.rate);
        self.accounts.status.rate = self.budget.rate();
        self.accounts.update(counts, &self.intake, prices, rate)
    }

    fn batch(&mut self) -> Batch {
        Batch {
            bytes: self.intake.stream.out.take(),
            status: self.accounts.status.clone(),
            source: self.run.source,
            next_epoch: None,
        }
    }

    /// Stops sampling, and returns the last batch.
    fn finish(mut self) -> Batch {
        self.sampler.stop();
        self.note_own_time();
        let time = self.intake.now();
        self.intake.resolver.map.begin_batch();
        self.listener.finish(&mut self.intake);
        self.drain();
        self.intake.finish_tasks();
        // An interval may end a microsecond after the present.
        self.intake.stream.advance(Micros::MAX);
        if let Some(waits) = &mut self.waits {
            waits.flush(&mut self.intake);
        }
        self.scan_all_stacks(time);
        self.intake.deepest.write(&mut self.intake.stream.out);
        self.update_status();
        (self.accounts.status.time, self.accounts.status.finished) = (time, true);
        let status = Box::new(self.accounts.status.clone());
        self.intake.stream.out.add(&Event::Status(status));
        self.batch()
    }
}
