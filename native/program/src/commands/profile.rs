//! `hieronymus profile`

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;

use amiga::dos::command;
use amiga::dos::tracking::ProcessNews;
use amiga::event::HardwareEvent;
use amiga::hotkey::Hotkey;
use amiga::signal::Signals;
use amiga::text;
use amiga::thread::Priority;
use amiga::timer::Timer;
use hieronymus_catalogs::Msg;
use hieronymus_recording::{MarkKind, Micros, Source};
use hieronymus_report::number::millis;
use hieronymus_report::text::safe;
use hieronymus_report::{Filter, Options};
use hieronymus_sampler::{Chooser, Settings};

use crate::arguments::{self, Arguments, Keyword};
use crate::command::Command;
use crate::counting::{self, COUNT, FILES, FRAME, LOCKS, MEMORY};
use crate::crashes::{self, CrashWatch};
use crate::failure::{Failure, Outcome};
use crate::flight::{self, Flight, LAST, TRIGGER};
use crate::outlet::Destination;
use crate::output_file::OutputFile;
use crate::recorder::{self, DEPTH, Recorder, SAMPLES};
use crate::reporting;
use crate::run_command::{self, RunCommand, STACK, Trouble};
use crate::shell::Shell;
use crate::sources;

const DURATION: Keyword = Keyword::new("DURATION/K", "DURATION=60", Msg::HelpDuration);
const DELAY: Keyword = Keyword::new("DELAY/K", "DELAY=10", Msg::HelpDelay);
const HOTKEY: Keyword = Keyword::new("HOTKEY/K", "HOTKEY=\"ctrl alt p\"", Msg::HelpHotkey);
const RUN: Keyword = Keyword::new("RUN/K", "RUN=\"game level2\"", Msg::HelpRun);
const WAITS: Keyword = Keyword::new("WAITS/S", "WAITS", Msg::HelpWaits);
const SOURCE: Keyword = Keyword::new("SOURCE/K", "SOURCE=timer", Msg::HelpSource);
const EVENT: Keyword = Keyword::new("EVENT/K", "EVENT=l1d-misses", Msg::HelpEvent);
const TO: Keyword = Keyword::new("TO/K", "TO=RAM:game.rec", Msg::HelpTo);
const STREAM: Keyword = Keyword::new("STREAM/K", "STREAM=mypc:7450", Msg::HelpStream);

const DEFAULT_DURATION: Micros = 30_000_000;
/// A command that fails within this time, having done no work, gets no report.
const SHORT_RUN: Micros = 1_000_000;

pub const COMMAND: Command = Command {
    name: "profile",
    summary: Msg::SummaryProfile,
    keywords: &[
        &[
            DURATION, SAMPLES, DELAY, HOTKEY, RUN, STACK, WAITS, SOURCE, EVENT, DEPTH, TO, STREAM,
        ],
        &[COUNT, FILES, FRAME, MEMORY, LOCKS],
        &[LAST, TRIGGER],
        reporting::KEYWORDS,
    ],
    run,
};

/// When sampling begins and ends.
struct Plan {
    delay: Micros,
    hotkey: Option<Hotkey>,
    /// The values of `LAST` and `TRIGGER`.
    last: Option<(Micros, Option<Micros>)>,
    duration: Option<Micros>,
    command: Option<String>,
    stack: Option<u32>,
    ends_with_command: bool,
}

impl Plan {
    fn read(shell: &Shell, arguments: &Arguments) -> Outcome<Self> {
        let (asked, command) = (arguments.seconds(&DURATION)?, arguments.name(&RUN)?);
        let last = flight::read(shell, arguments)?;
        if last.is_none() {
            arguments.refuse_both(&DELAY, &HOTKEY)?;
        }
        let claim = |key: &str| Hotkey::new(key, &text!(shell, HotkeyPurpose)).transpose();
        let hotkey = arguments
            .parse(&HOTKEY, claim, || text!(shell, ExpectKey))?
            .transpose()?;
        let duration = match asked {
            None if command.is_none() && hotkey.is_none() && last.is_none() => {
                Some(DEFAULT_DURATION)
            }
            _ => asked.filter(|&duration| duration != 0),
        };
        if let Some(line) = &command {
            run_command::check(shell, line)?;
        }
        let ends_with_command = command.is_some() && asked != Some(0);
        Ok(Self {
            delay: arguments.seconds(&DELAY)?.unwrap_or(0),
            hotkey,
            last,
            duration,
            stack: run_command::stack(shell, arguments, command.is_some())?,
            command,
            ends_with_command,
        })
    }

    /// The key that begins sampling. With `LAST` it only ends it.
    fn starting_key(&self) -> Option<&Hotkey> {
        self.hotkey.as_ref().filter(|_| self.last.is_none())
    }
}

fn run(shell: &Shell, arguments: &Arguments) -> Outcome {
    // This comes first, since a busy program of higher priority may start while files are being read.
    let priority = Priority::at_least(recorder::PRIORITY)?;
    let options = reporting::options(shell, arguments)?;
    let plan = Plan::read(shell, arguments)?;
    let mut settings = settings(shell, arguments, &plan, &options)?;
    let (counting, _libraries) =
        counting::plan(shell, arguments, &options, plan.command.as_deref())?.unzip();
    settings.counting = counting;
    let (path, inputs) = (arguments.name(&TO)?, inputs(&plan, &options));
    let prepare = |path: &String| OutputFile::prepare(shell, path, &inputs);
    // `LAST` writes nothing to the disk until sampling has ended.
    let later = path.as_ref().filter(|_| plan.last.is_some());
    (later.iter()).try_for_each(|path| OutputFile::check(shell, path, &inputs))?;
    let mut output = (path.as_ref().filter(|_| later.is_none()))
        .map(prepare)
        .transpose()?;
    let socket = arguments.parse(&STREAM, Destination::socket, || text!(shell, ExpectAddress))?;

    let news = plan.ends_with_command.then(ProcessNews::new).transpose()?;
    let mut recorder = Recorder::open(shell, settings, &options)?;
    recorder.session.listen();
    let mut watch = CrashWatch::new(&options);
    let chosen = || chooser(&options, plan.command.as_deref());
    recorder.flight = (plan.last).map(|last| Flight::new(shell, arguments, last, chosen()));
    let has_start = plan.delay == 0 && plan.starting_key().is_none();
    if has_start {
        begin(shell, &recorder, &plan)?;
    }
    let start = |line| RunCommand::start(shell, line, priority.before, plan.stack);
    let command = plan.command.as_deref().map(start).transpose()?;
    // The command whose end also ends the run.
    let awaited = command.as_ref().filter(|_| plan.ends_with_command);
    let news = news.as_ref().map_or(Signals::empty(), ProcessNews::signals);
    if plan.delay != 0 {
        wait_for_delay(shell, plan.delay, news, awaited)?;
        begin(shell, &recorder, &plan)?;
    } else if let Some(hotkey) = plan.starting_key() {
        note!(
            shell,
            AwaitingHotkey,
            safe(arguments.text(&HOTKEY).unwrap_or_default())
        );
        wait_for_hotkey(shell, hotkey, news, awaited)?;
        begin(shell, &recorder, &plan)?;
    }
    for destination in output.iter_mut().map(OutputFile::hand_over).chain(socket) {
        recorder.send_to(destination);
    }

    sample(shell, &mut recorder, &plan, awaited, &mut watch);
    // The report is still printed if the file has become impossible meanwhile.
    match later.map(prepare) {
        Some(Ok(file)) => recorder.send_to(output.insert(file).hand_over()),
        Some(Err(failure)) => shell.note(&failure.text(shell)),
        None => {}
    }
    recorder.land();
    if let Some(command) = &command {
        let kind = MarkKind::CommandEnd(command.end(has_start).into());
        recorder.mark(recorder.time, kind);
    }
    let crashed = report_crashes(&mut recorder, watch);
    let is_whole_run = plan.ends_with_command && has_start;
    if let Some((command, trouble)) = command.as_ref().and_then(|it| Some((it, it.trouble()?)))
        && !matches!(trouble, Trouble::Crashed(id) if crashed.contains(&id))
    {
        if let Trouble::Failed(exit) = trouble
            && is_whole_run
            && !command.has_worked(recorder.profile())
        {
            if recorder.time < SHORT_RUN {
                return Err(command.failed_at_start(exit));
            }
            // It may have waited for its work, or only for the user to close an error requester.
            output.iter_mut().for_each(OutputFile::keep_earlier);
        }
        let time = recorder.time;
        tell(&mut recorder, time, command.describe(&trouble));
    }
    recorder.finish(&options, output, &|profile| {
        reporting::print(shell, profile, &options)
    })
}

/// Prints a note, and makes it a mark so that the report and the recording tell it too.
fn tell(recorder: &mut Recorder, time: Micros, text: String) {
    recorder.shell.note(&text);
    let (task, text) = (None, text.into());
    let kind = MarkKind::Label { task, text };
    recorder.mark(time, kind);
}

/// Names each crash, now that this no longer disturbs sampling. Returns the ids of the processes.
fn report_crashes(recorder: &mut Recorder, mut watch: CrashWatch) -> Vec<u32> {
    watch.look(recorder.time);
    let mut ids = Vec::new();
    for (time, crashed) in watch.found {
        let crash = crashed.locate(recorder.shell);
        ids.push(crash.process_id);
        tell(recorder, time, crashes::describe(recorder.shell, &crash));
        let kind = MarkKind::Crash(crash.into());
        recorder.mark(time, kind);
    }
    ids
}

fn settings(
    shell: &Shell,
    arguments: &Arguments,
    plan: &Plan,
    options: &Options,
) -> Outcome<Settings> {
    let source = arguments.choice(&SOURCE, &sources::CHOICES)?.flatten();
    let events = HardwareEvent::ALL.map(|event| (event.name, event));
    let event = arguments.choice(&EVENT, &events)?;
    arguments.refuse_both(&EVENT, &WAITS)?;
    arguments.refuse_both(&EVENT, &LOCKS)?;
    let waits = arguments.has(&WAITS) || arguments.has(&LOCKS);
    if let Some(state) = options.state.filter(|it| it.needs_waits() && !waits) {
        return Err(Failure::BadInput(text!(
            shell,
            StateNeedsWaits,
            state.keyword()
        )));
    }
    if let Some(figure) = options.measure.filter(|_| !arguments.has(&MEMORY)) {
        return Err(Failure::BadInput(text!(
            shell,
            MeasureNeedsMemory,
            figure.id()
        )));
    }
    if event.is_some() && source.is_some_and(|source| source != Source::Monitor) {
        return Err(Failure::BadInput(text!(shell, EventNeedsMonitor)));
    }
    Ok(Settings {
        rate: recorder::rate(arguments)?,
        depth: recorder::depth(arguments)?,
        source,
        event,
        duration: plan.duration,
        window: plan.last.map(|(length, _)| length),
        waits,
        memory: arguments.has(&MEMORY),
        counting: None,
        chooser: chooser(options, plan.command.as_deref()),
        own_stacks: Filter::new(options).names_profiler(),
        command: plan.command.clone().unwrap_or_default(),
    })
}

/// `WAITS` and counting follow the tasks that the filters choose, or else the `RUN` command, or else all.
fn chooser(options: &Options, command: Option<&str>) -> Chooser {
    let filter = Filter::new(options);
    match command.filter(|_| filter.is_empty()) {
        Some(line) => {
            let name = String::from(text::file_name(command::name(line)));
            Box::new(move |task| text::file_name(&task.program).eq_ignore_ascii_case(&name))
        }
        None => Box::new(move |task| filter.matches(task, false)),
    }
}

/// The files that `TO` must not replace. Any word of `RUN` may name one that the command reads.
fn inputs<'a>(plan: &'a Plan, options: &'a Options) -> Vec<&'a str> {
    let words = arguments::words(plan.command.as_deref().unwrap_or_default());
    let words = words.map(|word| word.trim_start_matches(['<', '>']).trim_matches('"'));
    words.chain(options.symbols.as_deref()).collect()
}

/// The failure for a command that is over before sampling has begun. `text` says that it has ended.
fn ended_early(command: &RunCommand, text: String) -> Failure {
    match command.trouble() {
        Some(trouble @ Trouble::Returned(_)) => {
            Failure::NoSamples(command.describe(&trouble) + " " + &text)
        }
        Some(trouble) => Failure::BadInput(command.describe(&trouble)),
        None => Failure::NoSamples(text),
    }
}

fn begin(shell: &Shell, recorder: &Recorder, plan: &Plan) -> Outcome {
    if shell.breaks() != 0 {
        return Err(Failure::NoSamples(text!(shell, StoppedEarly)));
    } else if amiga::heap::is_low() {
        // Sampling would end at once, and a command would start with no memory left.
        return Err(amiga::Error::Memory.into());
    }
    let until = match (plan.duration, plan.ends_with_command) {
        (Some(duration), _) => text!(shell, ForSeconds, seconds(duration)),
        (None, _) if let Some((_, Some(limit))) = plan.last => {
            text!(shell, UntilSlowFrame, millis(limit))
        }
        (None, _) if plan.starting_key().is_some() => text!(shell, UntilHotkey),
        (None, _) if plan.hotkey.is_some() => text!(shell, UntilKey),
        (None, true) => text!(shell, UntilCommandEnds),
        (None, false) => text!(shell, UntilStopped),
    };
    note!(shell, Sampling, until);
    if let Some((length, _)) = plan.last {
        note!(shell, KeepingLast, seconds(length));
    }
    // Keys that were pressed before now were not meant for this run.
    (Signals::CTRL_D | Signals::CTRL_E | Signals::CTRL_F).take();
    recorder.session.start();
    Ok(())
}

/// Formats a time in seconds, without trailing zeros.
fn seconds(time: Micros) -> String {
    hieronymus_report::number::decimal(time, 1_000_000, 3)
        .trim_end_matches('0')
        .trim_end_matches('.')
        .into()
}

fn wait_for_delay(
    shell: &Shell,
    delay: Micros,
    news: Signals,
    command: Option<&RunCommand>,
) -> Outcome {
    const STEP: Micros = 500_000;
    let timer = Timer::new()?;
    note!(shell, Delaying, seconds(delay));
    let mut left = delay;
    while shell.breaks() == 0 {
        if let Some(command) = command.filter(|it| it.is_over()) {
            return Err(ended_early(command, text!(shell, EndedEarly)));
        }
        if timer.keep_running(left.clamp(1, STEP) as u32) {
            if left == 0 {
                break;
            }
            shell.progress(|| text!(shell, SecondsToStart, left.div_ceil(1_000_000)));
            left = left.saturating_sub(STEP);
        }
        shell.wait(timer.signals() | news);
    }
    Ok(())
}

fn wait_for_hotkey(
    shell: &Shell,
    hotkey: &Hotkey,
    news: Signals,
    command: Option<&RunCommand>,
) -> Outcome {
    let timer = Timer::new()?;
    while shell.breaks() == 0 && !hotkey.take_press() {
        if let Some(command) = command.filter(|it| it.is_over()) {
            return Err(ended_early(command, text!(shell, EndedBeforeHotkey)));
        }
        if command.is_some() {
            timer.keep_running(1_000_000);
        }
        shell.wait(hotkey.signals() | news | timer.signals());
    }
    Ok(())
}

/// Takes the events and handles the keys until sampling has ended.
fn sample(
    shell: &Shell,
    recorder: &mut Recorder,
    plan: &Plan,
    command: Option<&RunCommand>,
    watch: &mut CrashWatch,
) {
    let keys = Signals::CTRL_D | Signals::CTRL_E | Signals::CTRL_F;
    let (mut marks, mut shown, mut looked) = (0, None, None);
    let hotkey = plan
        .hotkey
        .as_ref()
        .map_or(Signals::empty(), Hotkey::signals);
    if let Some(command) = command {
        recorder.session.tell_of_end(command.process_id());
    }
    let mut got = hotkey;
    while recorder.pump() {
        let is_pressed =
            got.intersects(hotkey) && plan.hotkey.as_ref().is_some_and(Hotkey::take_press);
        let second = recorder.time / 1_000_000;
        let is_new_second = shown.replace(second) != Some(second);
        let is_new_batch = looked.replace(recorder.time) != Some(recorder.time);
        let crashes = if is_new_batch {
            watch.forget_before(recorder.flight.as_ref().map_or(0, |it| it.window.start()));
            watch.look(recorder.time)
        } else {
            &[]
        };
        let is_over = command.is_some_and(RunCommand::is_over);
        for (_, crashed) in crashes.iter().filter(|_| !is_over) {
            note!(shell, CrashSeen, safe(&crashed.state.task.name));
        }
        if is_pressed || shell.breaks() != 0 || is_over {
            recorder.session.stop();
        }
        if got.contains(Signals::CTRL_D) {
            recorder.session.pause();
            note!(shell, Paused);
        }
        if got.contains(Signals::CTRL_E) {
            recorder.session.resume();
            note!(shell, Resumed);
        }
        if got.contains(Signals::CTRL_F) {
            marks += 1;
            recorder.session.mark(&alloc::format!("Ctrl-F {marks}"));
            note!(shell, Marked, marks);
        }
        if is_new_second {
            shell.progress(|| match plan.duration {
                Some(duration) => text!(shell, SecondsLeft, duration.div_ceil(1_000_000) - second),
                None => text!(shell, SecondsSampled, second),
            });
        }
        got = shell.wait(recorder.session.signals() | keys | hotkey);
    }
}
