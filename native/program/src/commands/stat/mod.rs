//! `hieronymus stat`

mod events;
mod result;
mod subject;

use amiga::clock::Clock;
use amiga::dos::tracking::ProcessNews;
use amiga::monitor::Freeze;
use amiga::thread::Priority;
use amiga::timer::Timer;
use hieronymus_catalogs::Msg;
use hieronymus_counters::{Counters, CpuMeter};
use hieronymus_recording::Micros;
use hieronymus_report::number::scale;

use self::events::EVENT;
use self::result::Totals;
use self::subject::{RUN, Subject, TASK, TaskMarker};
use crate::arguments::{Arguments, Keyword};
use crate::command::Command;
use crate::failure::{Failure, Outcome};
use crate::output;
use crate::run_command::{self, RunCommand, STACK};
use crate::shell::Shell;

const DURATION: Keyword = Keyword::new("DURATION/K", "DURATION=10", Msg::StatHelpDuration);
const MODE: Keyword = Keyword::new("MODE/K", "MODE=user", Msg::StatHelpMode);
const FORMAT: Keyword = Keyword::new("FORMAT/K", "FORMAT=csv", Msg::StatHelpFormat);
const LIST: Keyword = Keyword::new("LIST/S", "LIST", Msg::StatHelpList);

pub const COMMAND: Command = Command {
    name: "stat",
    summary: Msg::StatSummary,
    keywords: &[&[EVENT, RUN, STACK, TASK, DURATION, MODE, FORMAT, LIST]],
    run,
};

/// What freezes the counters in a mode, and the mode in words.
type Mode = (Freeze, Msg);
const BOTH: Mode = (Freeze::empty(), Msg::StatModeBoth);
const MODES: [(&str, Mode); 3] = [
    ("user", (Freeze::SUPERVISOR, Msg::StatModeUser)),
    ("supervisor", (Freeze::USER, Msg::StatModeSupervisor)),
    ("both", BOTH),
];

const DEFAULT_DURATION: Micros = 30_000_000;
/// Our priority while counting. It is above every program's threads, so that a new one is marked
/// before it runs.
const PRIORITY: i8 = 100;
/// A counter takes about a second to overflow at the fastest.
const POLL: Micros = 100_000;

fn run(shell: &Shell, arguments: &Arguments) -> Outcome {
    if arguments.has(&LIST) {
        return events::list(shell);
    }
    let asked = events::asked(shell, arguments)?;
    let (freeze, mode) = arguments.choice(&MODE, &MODES)?.unwrap_or(BOTH);
    let is_csv = arguments.choice(&FORMAT, &[("text", false), ("csv", true)])? == Some(true);
    let subject = Subject::read(shell, arguments)?;
    let stack = run_command::stack(shell, arguments, matches!(subject, Subject::Command(_)))?;
    let duration = match (arguments.seconds(&DURATION)?, &subject) {
        (None | Some(0), Subject::Command(_)) | (Some(0), _) => Micros::MAX,
        (duration, _) => duration.unwrap_or(DEFAULT_DURATION),
    };

    let opened = events::open(shell, asked.as_deref(), freeze | subject.freeze())?;
    let counters = opened.as_ref().ok().map(|(counters, _)| counters);
    let (elapsed, cpu) = measure(shell, &subject, stack, counters, duration)?;
    let counts = opened.and_then(|(counters, set)| match counters.poll() {
        true => Ok((set, counters.read())),
        false => Err(text!(shell, StatTaken)),
    });
    if let Err(reason) = &counts {
        note!(shell, StatNoEvents, reason);
    }
    let totals = Totals {
        elapsed,
        cpu,
        counts: counts.ok(),
    };
    let text = match is_csv {
        true => totals.csv(),
        false => totals.text(shell, &subject.describe(shell), mode),
    };
    output::print_text(shell, &text)
}

/// Runs the counters until the subject or the duration ends, or Ctrl-C comes. Returns the elapsed
/// time and the subject's CPU time.
fn measure(
    shell: &Shell,
    subject: &Subject,
    stack: Option<u32>,
    counters: Option<&Counters>,
    duration: Micros,
) -> Outcome<(Micros, Micros)> {
    let is_system = matches!(subject, Subject::System);
    let (timer, news) = (Timer::new()?, ProcessNews::new()?);
    // Interrupts count as part of the whole system, so there the meter samples less often.
    let mut meter = CpuMeter::new(if is_system { 4000 } else { 1000 })?;
    let mut marker = TaskMarker::new(subject, counters.and_then(|counters| counters.claim()))?;
    let clock = Clock::new(&timer);
    note!(shell, StatCounting, subject.describe(shell));

    let priority = Priority::at_least(PRIORITY)?;
    marker.update(&meter);
    meter.start()?;
    counters.inspect(|counters| counters.run(true));
    let start = clock.now();
    let command = match subject {
        Subject::Command(line) => Some(RunCommand::start(shell, line, priority.before, stack)?),
        _ => None,
    };
    if let Some(command) = &command {
        marker.set_shell(command.child.process_id);
    }
    let elapsed = loop {
        let elapsed = clock.micros(clock.now() - start);
        let is_over = !marker.update(&meter) || command.as_ref().is_some_and(RunCommand::is_over);
        if is_over || elapsed >= duration || shell.breaks() != 0 {
            break elapsed;
        }
        if timer.keep_running((duration - elapsed).min(POLL) as u32) {
            counters.inspect(|counters| _ = counters.poll());
        }
        shell.wait(timer.signals() | news.signals() | meter.signals());
    };
    counters.inspect(|counters| counters.run(false));
    let (hits, samples) = meter.stop();
    drop(priority);
    if let Some((command, trouble)) = command.as_ref().and_then(|it| Some((it, it.trouble()?))) {
        shell.note(&command.describe(&trouble));
    }

    if let (Subject::Task(filter, _), false) = (subject, marker.has_found) {
        return Err(Failure::NoSamples(text!(shell, StatNoTask, filter)));
    }
    let busy = if is_system { samples - hits } else { hits };
    Ok((elapsed, scale(elapsed, busy, samples)))
}
