//! Tries one source on the workload, and judges the profile that it gives.

use alloc::format;
use core::fmt;

use amiga::clock::Clock;
use amiga::{Error, heap};
use hieronymus_recording::{Micros, NameProblem, Source, TaskRole};
use hieronymus_report::number::{decimal, millis, percent, scale};
use hieronymus_report::{Inlining, Options, Profile, Resolved};
use hieronymus_sampler::{End, Refusal, Session, Settings, StartError, monitor_speed};

use super::transcript::Transcript;
use super::workload;
use crate::recorder::Recorder;
use crate::{naming, sources};

const RATE: u32 = 1000;
/// How far a share may be off. With a thousand samples, chance moves a share by less than a third
/// of this.
const TOLERANCE_PERCENT: u64 = 6;
const BASELINE: Micros = 200_000;
const SAMPLED: Micros = 800_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Finding {
    Unusable,
    Right,
    Wrong,
    /// Memory has run out, which says nothing of the machine.
    NoMemory,
}

pub struct Trial {
    clock: Clock,
    /// How often the workload ran without sampling, and in what time.
    baseline: (u64, Micros),
}

pub fn settings(source: Source) -> Settings {
    Settings {
        source: Some(source),
        own_stacks: true,
        ..Settings::new(RATE, 64)
    }
}

fn unusable(out: &mut Transcript, refusal: Refusal) -> Result<Finding, fmt::Error> {
    if refusal == Refusal::System(Error::Memory) {
        return Ok(Finding::NoMemory);
    }
    let reason = sources::reason(out.shell, refusal);
    out.found(&text!(out.shell, SelftestNotHere, reason))?;
    Ok(Finding::Unusable)
}

impl Trial {
    pub fn new(out: &mut Transcript, clock: Clock) -> Result<Self, fmt::Error> {
        out.step(&text!(out.shell, SelftestBaseline))?;
        let baseline = work(&clock, BASELINE, || !out.shell.is_abandoned());
        out.found(&text!(out.shell, SelftestTook, millis(baseline.1)))?;
        Ok(Self { clock, baseline })
    }

    /// Samples the workload until sampling has ended. Returns how often it ran, and in what time.
    pub fn sample(&self, recorder: &mut Recorder) -> (u64, Micros) {
        recorder.session.resume();
        let mut pump = || recorder.pump() && !recorder.shell.is_abandoned();
        // The first samples cost more, because all their code is new.
        work(&self.clock, BASELINE, &mut pump);
        let timed = work(&self.clock, SAMPLED, pump);
        recorder.end_sampling();
        timed
    }

    pub fn try_source(&self, out: &mut Transcript, source: Source) -> Result<Finding, fmt::Error> {
        let shell = out.shell;
        out.step(&text!(shell, SelftestProbing, sources::keyword(source)))?;
        if source == Source::Monitor
            && let Ok((counts, ticks)) = monitor_speed(&self.clock)
        {
            out.found(&text!(
                shell,
                SelftestTransitions,
                percent(counts.into(), ticks.into())
            ))?;
        }
        let session = match Session::open(settings(source)) {
            Ok(session) => session,
            Err(StartError::System(error)) => return unusable(out, Refusal::System(error)),
            Err(StartError::CountingBusy) => return unusable(out, Refusal::Busy),
            Err(StartError::NoSource(attempts)) => {
                let refusal = attempts.iter().find_map(|(_, outcome)| outcome.err());
                return unusable(out, refusal.unwrap_or(Refusal::Silent));
            }
        };
        let probe = session.probe_result();
        let cost = decimal(probe.nanos_per_sample.into(), 1000, 1);
        out.found(&text!(shell, SelftestProbed, cost))?;
        match source {
            Source::Stack => out.answer(&text!(shell, SelftestFreshStack), probe.has_callers)?,
            _ => out.answer(&text!(shell, SelftestBlockAligned), probe.is_block_aligned)?,
        }

        out.step(&text!(shell, SelftestSampling))?;
        let mut recorder = Recorder::new(shell, session, RATE, &Options::default());
        let (rounds, took) = self.sample(&mut recorder);
        let (mut profile, end) = recorder.stop();
        match end {
            _ if heap::is_low() => return Ok(Finding::NoMemory),
            Some(End::Refused(_, refusal)) => return unusable(out, refusal),
            _ => {}
        }
        let (status, expected) = (
            profile.status(),
            scale(self.baseline.1, rounds, self.baseline.0),
        );
        let rate = scale(status.ticks, 1_000_000, status.time);
        out.found(&text!(
            shell,
            SelftestSampled,
            rate,
            RATE,
            status.lost,
            percent(took.saturating_sub(expected), expected)
        ))?;
        if !probe.has_callers {
            return out
                .found(&text!(shell, SelftestTasksOnly))
                .map(|()| Finding::Right);
        }

        out.step(&text!(shell, SelftestNaming))?;
        naming::name_modules(shell, &mut profile, &Options::default(), &mut |_| ());
        let names = profile.modules().filter_map(|info| info.names.as_ref());
        let mut problems = names.flat_map(|names| &names.problems);
        if problems.any(|problem| matches!(problem, NameProblem::OutOfMemory(_))) {
            return Ok(Finding::NoMemory);
        }
        let [heavy, light, innermost, process] = weights(&profile);
        let all = heavy + light;
        let is_near =
            |weight: u64, share: u64| scale(weight, 100, all).abs_diff(share) <= TOLERANCE_PERCENT;
        let is_right = all > process / 2
            && is_near(heavy, 75)
            && is_near(light, 25)
            && (source == Source::Stack || is_near(innermost, 100));
        let word = if is_right {
            text!(shell, SelftestRight)
        } else {
            text!(shell, SelftestWrong)
        };
        out.found(&text!(
            shell,
            SelftestShares,
            percent(heavy, all),
            percent(light, all),
            percent(innermost, all),
            word
        ))?;
        Ok(if is_right {
            Finding::Right
        } else {
            Finding::Wrong
        })
    }
}

/// Repeats the workload for a while, or until `goes_on` says no. Returns how often, and how long that took.
fn work(clock: &Clock, time: Micros, mut goes_on: impl FnMut() -> bool) -> (u64, Micros) {
    let (start, mut rounds) = (clock.now(), 0);
    loop {
        workload::run();
        rounds += 1;
        let took = clock.micros(clock.now() - start);
        if !goes_on() || took >= time {
            return (rounds, took);
        }
    }
}

/// The total weights of the workload's three functions, and that of the whole process.
fn weights(profile: &Profile) -> [u64; 4] {
    let main = profile
        .tasks()
        .find(|task| task.role == TaskRole::Profiler && !task.program.is_empty());
    let options = Options {
        task: main.map(|task| format!("{}", task.process_id)),
        ..Options::default()
    };
    let resolved = Resolved::new(profile, &options);
    let functions = resolved.shares(Inlining::Hidden).functions;
    let total = |name: &str| {
        functions
            .iter()
            .find(|share| resolved.functions[share.id].name() == name)
            .map_or(0, |share| share.total)
    };
    [
        total(workload::HEAVY),
        total(workload::LIGHT),
        total(workload::INNERMOST),
        resolved.total(),
    ]
}
