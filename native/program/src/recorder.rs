//! Takes a session's recording to the profile, and to wherever else it is to go.
//!
//! While sampling goes on, the bytes are only kept: summing them would add to what is measured.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use amiga::heap;
use hieronymus_catalogs::Msg;
use hieronymus_recording::{Decoder, Encoder, Event, Mark, MarkKind, Micros, Sink, Source};
use hieronymus_report::{Options, Profile, Resolved};
use hieronymus_sampler::{Batch, End, Origin, Session, Settings, StartError, USUAL_RATE};

use crate::arguments::{Arguments, Keyword};
use crate::failure::{Failure, Outcome};
use crate::flight::Flight;
use crate::outlet::{Destination, Outlet};
use crate::output_file::OutputFile;
use crate::shell::Shell;
use crate::{naming, sources};

/// The main process's priority while sampling. It is above the programs that are profiled, so that
/// the batches are taken and Ctrl-C is heard.
pub const PRIORITY: i8 = 5;

pub const SAMPLES: Keyword = Keyword::new("SAMPLES/K", "SAMPLES=5000", Msg::HelpSamples);
pub const DEPTH: Keyword = Keyword::new("DEPTH/K", "DEPTH=200", Msg::HelpDepth);

/// How many bytes of the recording may wait to be summed. This bounds both memory and the wait for
/// the report.
const MOST_UNSUMMED: usize = 768 * 1024;
const FIRST_BATCH: Micros = 250_000;

pub fn rate(arguments: &Arguments) -> Outcome<u32> {
    Ok(arguments
        .number(&SAMPLES, 10..=20_000)?
        .unwrap_or(USUAL_RATE))
}

pub fn depth(arguments: &Arguments) -> Outcome<u32> {
    Ok(arguments.number(&DEPTH, 1..=1000)?.unwrap_or(64))
}

/// Gives `sink` the events in a batch of our own.
pub fn decode(decoder: &mut Decoder, bytes: &[u8], sink: &mut dyn Sink) {
    let decoded = decoder.feed(bytes, sink);
    assert!(decoded.is_ok(), "our own recording cannot be read");
}

/// Encodes one event as chunks that go on with a recording.
fn encode(event: &Event) -> Vec<u8> {
    let mut encoder = Encoder::continuing();
    encoder.add(event);
    encoder.take()
}

pub struct Recorder<'a> {
    pub shell: &'a Shell,
    pub session: Session,
    /// How long sampling has gone on, to within a quarter of a second.
    pub time: Micros,
    /// With `LAST` this takes the batches, until it [lands](Self::land).
    pub flight: Option<Flight<'a>>,
    /// Where the recording begins.
    origin: Origin,
    profile: Profile,
    decoder: Decoder,
    /// The batches that the profile does not have yet, and their size.
    unsummed: VecDeque<Vec<u8>>,
    unsummed_bytes: usize,
    most_unsummed: usize,
    outlets: Vec<Outlet>,
    rate: u32,
    source: Option<Source>,
    end: Option<End>,
    is_short_of_memory: bool,
}

impl<'a> Recorder<'a> {
    /// Finds a source. Sampling begins when the session is resumed.
    pub fn open(shell: &'a Shell, settings: Settings, options: &Options) -> Outcome<Self> {
        let (rate, event) = (settings.rate, settings.event.map(|event| event.name));
        let session = Session::open(settings).map_err(|error| match error {
            StartError::System(error) => Failure::System(error),
            StartError::CountingBusy => Failure::Missing(text!(shell, CountBusy)),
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
            flight: None,
            origin: Origin::default(),
            decoder: Decoder::new(),
            unsummed: VecDeque::new(),
            unsummed_bytes: 0,
            most_unsummed: MOST_UNSUMMED,
            source: None,
            outlets: Vec::new(),
            rate,
            end: None,
            is_short_of_memory: false,
        }
    }

    /// Also writes the recording to a destination. That is possible only in the first seconds of
    /// sampling, while the recording is still all there; or with `LAST`, until it lands. A destination
    /// that fails costs only itself.
    pub fn send_to(&mut self, destination: Destination) {
        if let Some(mut outlet) = Outlet::open(self.shell, destination, PRIORITY) {
            outlet.may_thin = self.flight.is_none();
            self.unsummed.iter().for_each(|bytes| outlet.add(bytes));
            self.outlets.push(outlet);
        }
    }

    /// Takes the batches that have come. Returns `false` once sampling has ended.
    pub fn pump(&mut self) -> bool {
        while let Some(batch) = self.session.take() {
            self.follow(&batch);
            self.catch_up(&batch);
            match &mut self.flight {
                Some(flight) => flight.add(batch, &self.session),
                None => self.keep(batch.bytes),
            }
        }
        self.outlets.retain_mut(|outlet| outlet.flush(self.shell));
        while self.unsummed_bytes > self.most_unsummed && !heap::is_low() {
            self.sum_oldest();
        }
        if heap::is_low() && !self.is_short_of_memory {
            self.is_short_of_memory = true;
            self.session.stop();
            note!(self.shell, LowMemory);
        }
        self.end = self.end.take().or_else(|| self.session.end());
        self.end.is_none()
    }

    /// Tells the user of changes to the rate and the source.
    fn follow(&mut self, Batch { status, source, .. }: &Batch) {
        self.time = status.time;
        if status.rate != 0 && status.rate < self.rate {
            self.rate = status.rate;
            note!(self.shell, RateLowered, status.rate);
        }
        let mut tried = self.session.attempts.iter().map(|&(source, _)| source);
        let before = self.source.replace(*source).or(tried.next_back());
        if let Some(before) = before.filter(|before| before != source) {
            let [before, now] = [before, *source].map(sources::keyword);
            note!(self.shell, SourceChanged, before, now);
        }
    }

    /// A long run pays for summing anyway. So once that has begun it goes twice as fast as the bytes
    /// come, until none wait, unless that might cost sampling its rate.
    fn catch_up(&mut self, Batch { status, bytes, .. }: &Batch) {
        if self.profile.samples() != 0 && status.own_cost < status.time / 6 {
            self.most_unsummed = self.most_unsummed.saturating_sub(bytes.capacity());
        }
    }

    fn keep(&mut self, bytes: Vec<u8>) {
        (self.outlets.iter_mut()).for_each(|outlet| outlet.add(&bytes));
        self.unsummed_bytes += bytes.capacity();
        self.unsummed.push_back(bytes);
    }

    /// Once sampling has ended: makes the recording of what `LAST` has kept.
    pub fn land(&mut self) {
        if let Some(flight) = self.flight.take() {
            self.origin = flight.window.join(&mut |bytes| self.keep(bytes));
        }
    }

    /// Adds a mark of the main process's own, at a time of the run. Only once sampling has ended.
    pub fn mark(&mut self, time: Micros, kind: MarkKind) {
        if let Some(mark) = self.origin.mark(Mark { time, kind }) {
            self.keep(encode(&Event::Mark(mark)));
        }
    }

    fn sum_oldest(&mut self) {
        if let Some(bytes) = self.unsummed.pop_front() {
            self.unsummed_bytes -= bytes.capacity();
            decode(&mut self.decoder, &bytes, &mut self.profile);
        }
    }

    /// Sums the rest, as far as memory and the user allow.
    fn sum_all(&mut self) {
        while !self.unsummed.is_empty() && !self.shell.is_abandoned() {
            if heap::is_nearly_exhausted() && self.profile.samples() != 0 {
                return note!(self.shell, LowMemoryReading);
            }
            self.sum_oldest();
        }
    }

    /// The profile so far, without names.
    pub fn profile(&mut self) -> &Profile {
        self.sum_all();
        &self.profile
    }

    /// Ends sampling, and takes the last batches.
    pub fn end_sampling(&mut self) {
        self.session.stop();
        while self.pump() {
            self.session.signals().wait();
        }
    }

    /// Ends sampling, and gives the profile as it is, without names, and why it has ended.
    pub fn stop(mut self) -> (Profile, Option<End>) {
        self.end_sampling();
        self.sum_all();
        (self.profile, self.end)
    }

    /// Whether memory has run out before any other program was seen to run. Tables of waits and counts
    /// would then say that nothing happens.
    fn has_had_no_chance(&self) -> bool {
        let tasks = || Resolved::new(&self.profile, &Options::default()).tasks();
        self.is_short_of_memory
            && self.time < FIRST_BATCH
            && tasks().iter().all(|it| it.running == 0)
    }

    /// Once sampling has ended: names the profile, has `print` show it, and finishes the recordings.
    /// `output` is the file among the destinations.
    pub fn finish(
        mut self,
        options: &Options,
        output: Option<OutputFile>,
        print: &dyn Fn(&Profile) -> Outcome,
    ) -> Outcome {
        self.sum_all();
        let has_had_no_chance = self.has_had_no_chance();
        let Self {
            shell,
            session,
            mut profile,
            mut outlets,
            end,
            unsummed,
            ..
        } = self;
        drop((session, unsummed));
        let trouble = end.and_then(|end| sources::trouble(shell, end, profile.event()));
        // With no samples it is the last word.
        if let Some(trouble) = trouble.as_ref().filter(|_| profile.samples() != 0) {
            note!(shell, EndedBy, trouble.text(shell));
        }
        outlets.retain_mut(|outlet| outlet.flush(shell));
        naming::name_modules(shell, &mut profile, options, &mut |names| {
            outlets
                .iter_mut()
                .for_each(|outlet| outlet.add(&encode(names)));
        });
        outlets.iter_mut().for_each(Outlet::close);
        let printed = match has_had_no_chance {
            true => Err(amiga::Error::Memory.into()),
            false => print(&profile),
        };
        let is_saved = (outlets.into_iter()).fold(false, |any, outlet| any | outlet.finish(shell));
        if let Some(mut output) = output {
            if !is_saved || profile.samples() == 0 || has_had_no_chance {
                output.keep_earlier();
            }
            output.commit().inspect(|note| shell.note(note));
        }
        match (printed, trouble) {
            (Err(Failure::NoSamples(_)), Some(trouble)) => Err(trouble),
            (printed, _) => printed,
        }
    }
}
