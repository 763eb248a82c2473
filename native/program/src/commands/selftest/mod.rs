//! `hieronymus selftest`: how the owner of a real machine finds out what holds there.

mod questions;
mod transcript;
mod trial;
mod workload;

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use amiga::Error;
use amiga::thread::Priority;
use amiga::timer::Timer;
use hieronymus_catalogs::Msg;
use hieronymus_recording::{MarkKind, ProbeNote, Source};
use hieronymus_report::number::decimal;
use hieronymus_report::text::safe;
use hieronymus_report::{Options, probe_notes};
use hieronymus_sampler::{CountingTrial, StartError, try_function, try_slot};

use self::transcript::Transcript;
use self::trial::{Finding, Trial};
use crate::arguments::{Arguments, Keyword};
use crate::command::Command;
use crate::failure::{Failure, Outcome};
use crate::output_file::OutputFile;
use crate::recorder::{self, Recorder};
use crate::shell::Shell;
use crate::sources;

const TO: Keyword = Keyword::new("TO/K", "TO=RAM:selftest.rec", Msg::SelftestHelpTo);
const COUNT: Keyword = Keyword::new("COUNT/S", "COUNT", Msg::SelftestHelpCount);

/// How often a patched function is called.
const CALLS: u32 = 1000;

pub const COMMAND: Command = Command {
    name: "selftest",
    summary: Msg::SummarySelftest,
    keywords: &[&[TO, COUNT]],
    run,
};

fn run(shell: &Shell, arguments: &Arguments) -> Outcome {
    let prepare =
        |path: String| -> Outcome<_> { Ok((safe(&path), OutputFile::prepare(shell, &path, &[])?)) };
    let file = arguments.name(&TO)?.map(prepare).transpose()?;
    shell.abandon_at_any_break();
    let _priority = Priority::at_least(recorder::PRIORITY)?;
    let (mut transcript, timer) = (Transcript::new(shell), Timer::new()?);
    let tested = test(&mut transcript, &timer);
    let counts = match tested.is_ok() && arguments.has(&COUNT) {
        true => test_counting(&mut transcript).unwrap_or(true),
        false => true,
    };
    transcript.out.finish()?;
    let Ok((trial, best)) = tested else {
        return Ok(());
    };
    match (file, best) {
        (_, Some((_, Finding::NoMemory))) => return Err(Error::Memory.into()),
        (Some((name, mut output)), Some((source, _))) => {
            note!(shell, SelftestSaving, name);
            let mut recorder = Recorder::open(shell, trial::settings(source), &Options::default())?;
            recorder.send_to(output.hand_over());
            trial.sample(&mut recorder);
            add_marks(&mut recorder, transcript.lines);
            recorder.finish(&Options::default(), Some(output), &|_| Ok(()))?;
        }
        (Some((name, ..)), None) => note!(shell, SelftestNotSaved, name),
        (None, _) => {}
    }
    match best {
        Some((_, Finding::Right)) if counts => Ok(()),
        _ => Err(Failure::Explained),
    }
}

/// Asks every question and tries every source. Also returns the source that `auto` takes, and what
/// its trial has found.
fn test(
    out: &mut Transcript,
    timer: &Timer,
) -> Result<(Trial, Option<(Source, Finding)>), fmt::Error> {
    let clock = questions::ask(out, timer)?;
    let (trial, mut best) = (Trial::new(out, clock)?, None);
    for source in [Source::Monitor, Source::Timer, Source::Stack] {
        match trial.try_source(out, source)? {
            Finding::NoMemory => return Ok((trial, Some((source, Finding::NoMemory)))),
            Finding::Unusable => {}
            finding => best = best.or(Some((source, finding))),
        }
    }
    let shell = out.shell;
    out.say(&match best {
        None => text!(shell, SelftestBad),
        Some((source, Finding::Wrong)) => text!(shell, SelftestDoubtful, sources::keyword(source)),
        Some((Source::Stack, _)) => text!(shell, SelftestWeak),
        Some((source, _)) => text!(shell, SelftestGood, sources::keyword(source)),
    })?;
    Ok((trial, best))
}

/// The only steps that patch the system. Returns whether they have worked.
fn test_counting(out: &mut Transcript) -> Result<bool, fmt::Error> {
    let shell = out.shell;
    let refusal = |error| match error {
        StartError::System(error) => Failure::System(error).text(shell),
        _ => text!(shell, CountBusy),
    };
    out.step(&text!(shell, SelftestCounting))?;
    let slot_works = tell_of_trial(out, try_slot(CALLS).map_err(refusal), Msg::SelftestRestored)?;
    out.step(&text!(shell, SelftestPatchingCode))?;
    let trial = match try_function(workload::counted, CALLS) {
        Ok((distance, trial)) => {
            let megabytes = decimal(distance.into(), 1 << 20, 1);
            out.found(&text!(shell, SelftestDistance, megabytes))?;
            trial.map_err(|fact| {
                let (file, function) = ("hieronymus".into(), "selftest".into());
                let note = ProbeNote {
                    fact,
                    file,
                    function,
                    time: 0,
                };
                probe_notes(&[note], shell.catalog()).remove(0).text
            })
        }
        Err(error) => Err(refusal(error)),
    };
    Ok(tell_of_trial(out, trial, Msg::SelftestCodeRestored)? && slot_works)
}

/// An error is the reason why nothing was patched. Returns whether all was right.
fn tell_of_trial(
    out: &mut Transcript,
    trial: Result<CountingTrial, String>,
    restored: Msg,
) -> Result<bool, fmt::Error> {
    let shell = out.shell;
    match trial {
        Ok(CountingTrial {
            counted,
            is_restored,
        }) => {
            out.found(&text!(shell, SelftestCounted, counted, CALLS))?;
            out.answer(&shell.catalog().format(restored, &[]), is_restored)?;
            Ok(counted == CALLS && is_restored)
        }
        Err(why) => out.found(&why).map(|()| false),
    }
}

/// Puts the output into the recording, so that a bug report needs only the one file.
fn add_marks(recorder: &mut Recorder, lines: Vec<String>) {
    for line in lines {
        let (task, text) = (None, line.into());
        recorder.mark(recorder.time, MarkKind::Label { task, text });
    }
}
