//! Why runs must not be compared at all: a run that has failed is not a fast one.

use hieronymus_report::number::seconds;
use hieronymus_report::text::safe;

use super::job::{Job, Sides};

/// A return code from this one up would end a script of AmigaDOS.
const RETURN_ERROR: i64 = 10;

/// The cause and its fix, in sentences.
#[derive(Debug)]
pub struct Invalid(pub String);

impl std::fmt::Display for Invalid {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "The comparison is invalid: {}", self.0)
    }
}

impl std::error::Error for Invalid {}

pub fn check(sides: &Sides) -> Result<(), Invalid> {
    let jobs = sides.iter().flatten();
    if let Some(cause) = jobs.clone().find_map(failure) {
        return Err(Invalid(cause));
    }
    // If none is whole, the user has no better ones, and gets a warning.
    if jobs.clone().any(|job| gap(job).is_none())
        && let Some((name, gap)) = jobs.clone().find_map(|job| Some((job.name(), gap(job)?)))
    {
        return Err(Invalid(format!(
            "{name} {gap}, so its amounts are too low. Record it again."
        )));
    }
    let mut codes = jobs
        .clone()
        .filter_map(|job| Some((job.name(), return_code(job)?)));
    if let Some((first, code)) = codes.next()
        && let Some((other, its_code)) = codes.find(|it| it.1 != code)
    {
        return Err(Invalid(format!(
            "the command's return code is {code} in {first} and {its_code} in {other}, so it has not \
             done the same work."
        )));
    }
    let ended = jobs.clone().find(|job| job.end.is_some());
    match ended.zip(jobs.clone().find(|job| job.goes_on)) {
        Some((ended, other)) if jobs.clone().any(|job| job.framer.is_none()) => {
            Err(Invalid(format!(
                "the job ran to its end in {} but not in {}, and has no frames to compare by. If it did not \
             hang, record it with RUN= and no DURATION.",
                ended.name(),
                other.name()
            )))
        }
        _ => Ok(()),
    }
}

/// The command's return code, if it has returned within the range.
pub fn return_code(job: &Job) -> Option<i64> {
    let end = job.run.timeline.command_end?;
    end.return_code
        .filter(|_| job.is_of_command() && !job.is_cut_short())
}

/// What went wrong within a job's range.
fn failure(job: &Job) -> Option<String> {
    let (name, profile) = (job.name(), job.run.resolved.profile);
    let advice = "To compare the time before that, give --until.";
    let is_its = |process| job.tasks().any(|task| task.process_id == process);
    if let Some((_, crash)) = profile.crashes().find(|it| is_its(it.1.process_id)) {
        let (task, place) = (safe(&crash.task), safe(&crash.place));
        return Some(format!(
            "in {name}, {task} has crashed in {place}. {advice}"
        ));
    }
    let (end, is_within) = (job.run.timeline.command_end, !job.is_cut_short());
    if is_within && job.is_of_command() && end.is_some_and(|end| end.has_crashed) {
        return Some(format!("in {name}, the command has crashed. {advice}"));
    }
    let resolved = &job.run.resolved;
    if let Some((time, _)) = resolved.measure().and_then(|_| resolved.memory_end()) {
        let time = seconds(time);
        return Some(format!(
            "in {name}, memory is known only until {time} s. To compare it that far, give --until."
        ));
    }
    if let Some(code) = return_code(job).filter(|&code| code >= RETURN_ERROR) {
        return Some(format!(
            "in {name}, the command has failed with return code {code}. {advice}"
        ));
    }
    None
}

/// Why a recording lacks a part of the range.
pub fn gap(job: &Job) -> Option<&'static str> {
    match job.run.recording.is_damaged {
        true => Some("is damaged"),
        false if job.run.resolved.profile.is_complete() || job.is_cut_short() => None,
        false => Some("is cut off, as when the machine has crashed"),
    }
}
