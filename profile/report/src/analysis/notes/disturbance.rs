//! Notes on times by the clock that the profiler itself has changed.

use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::{Source, TaskId};

use crate::analysis::frames::FrameReport;
use crate::analysis::query::Query;
use crate::analysis::row::{Name, Note};
use crate::model::profile::zones::ZoneSum;
use crate::text::list;
use crate::text::number::duration;

/// How many tasks or zones a note lists.
const LISTED: usize = 4;

/// A note for a task's game frames or zones, if the profiler's wakes have ended its turns or may have.
pub fn lost_turns(query: &Query, task: TaskId) -> Option<Note> {
    match query.resolved.has_unknown_times(task) {
        true => about_equals(query, task, Msg::NoteTurnsCut),
        false => longer_ready(query, task),
    }
}

/// The same for a task's ready time, which is true of this run in any case.
pub fn longer_ready(query: &Query, task: TaskId) -> Option<Note> {
    let run = (query.resolved.profile.run()).filter(|run| run.keeps_turns != Some(true))?;
    let mut note = about_equals(query, task, Msg::NoteEquals)?;
    if run.waits || run.source == Source::Timer {
        note.text = note.text + " " + &query.text(Msg::NoteWakesOften, &[]);
    }
    Some(note)
}

fn about_equals(query: &Query, task: TaskId, message: Msg) -> Option<Note> {
    let name = |id| query.short_task(&Name::Task(id));
    let names = Vec::from_iter(query.resolved.busy_equals(task).into_iter().map(name));
    let priority = query.resolved.profile.task(task).priority;
    (!names.is_empty())
        .then(|| query.note(message, &[&name(task), &priority, &listed(query, &names)]))
}

fn listed(query: &Query, names: &[String]) -> String {
    let names = Vec::from_iter(names.iter().map(String::as_str));
    list(&names, LISTED, query.catalog)
}

pub fn frames_lengthened(query: &Query, report: &FrameReport) -> Option<Note> {
    let most = report.lengthened.iter().map(|frame| frame.by).max()?;
    let (count, among, most) = (
        report.lengthened.len(),
        report.slowest.len(),
        duration(most * 1000),
    );
    let mut note = query.note(Msg::NoteFramesLengthened, &[&count, &among, &most]);
    if among <= 1 {
        note.text = query.text(Msg::WorstFrameLengthened, &[&most]);
    }
    Some(note)
}

pub fn zones_lengthened(query: &Query, zones: &[ZoneSum]) -> Option<Note> {
    let most = zones
        .iter()
        .filter_map(|zone| zone.max_lengthened_by)
        .max()?;
    let lengthened = zones.iter().filter(|zone| zone.max_lengthened_by.is_some());
    let names = Vec::from_iter(lengthened.filter_map(|zone| zone.path.last().cloned()));
    let (names, most) = (listed(query, &names), duration(most * 1000));
    Some(query.note(Msg::NoteZonesLengthened, &[&names, &most]))
}
