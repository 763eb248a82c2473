//! The caveats of a report, each with what to do about it.

pub mod names;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use hieronymus_catalogs::Msg;
use hieronymus_recording::{NoModule, Source, TaskId};

use super::tables::counts;
use crate::analysis::shares::Shares;
use crate::model::resolved::functions::Functions;
use crate::model::state::State;
use crate::pattern;
use crate::text::layout::Layout;
use crate::text::list;
use crate::text::number::{least_visible, percent, seconds};
use names::names;

/// The greatest `DEPTH`.
const DEEPEST: u32 = 1000;
/// How many tasks a note lists.
const LISTED: usize = 4;

/// Prints each note after `lead`.
pub fn print(page: &mut Layout, shares: &Shares, lead: &str) -> fmt::Result {
    let mut notes = sampling(page);
    notes.extend(stacks(page, shares));
    notes.extend(names(page, shares).into_iter().map(|(_, note)| note));
    notes.extend(waiting(page, shares));
    notes.extend(counts::notes(page));
    if let Some(name) = &page.options.hide
        && page.resolved.paths.hides_nothing()
    {
        notes.push(page.text(Msg::NoteNothingHidden, &[&format!("HIDE={name}")]));
    }
    notes.iter().try_for_each(|note| page.wrap(lead, note))
}

/// Prints only why names are missing. That system libraries have only public ones is no news.
pub fn print_missing_names(page: &mut Layout, shares: &Shares) -> fmt::Result {
    let notes = names(page, shares);
    let mut news = notes.iter().filter(|note| note.0 != Msg::NamesPublicOnly);
    news.try_for_each(|(_, note)| page.wrap("", note))
}

/// Whether a share would be printed as more than 0.0%.
fn shows(part: u64, whole: u64) -> bool {
    part >= least_visible(whole)
}

fn sampling(page: &Layout) -> Vec<String> {
    let (resolved, profile) = (page.resolved, page.resolved.profile);
    let status = profile.status();
    let source = profile.run().map(|run| run.source);
    let mut notes = Vec::new();
    match source {
        None => notes.push(page.text(Msg::NoteNoRun, &[&profile.rate()])),
        Some(Source::Stack) => notes.push(page.text(Msg::NoteStackSource, &[])),
        _ => {}
    }
    if profile.run().is_some_and(|run| run.block_aligned) {
        notes.push(page.text(Msg::NoteBlockAligned, &[]));
    }
    if (1..profile.rate()).contains(&status.rate) {
        notes.push(page.text(Msg::NoteLowered, &[&status.rate]));
    }
    if resolved.counted().contains(State::Running) && shows(resolved.forbid(), resolved.total()) {
        let exact = source != Some(Source::Timer);
        let message = if exact {
            Msg::NoteForbid
        } else {
            Msg::NoteForbidDeferred
        };
        notes.push(page.text(message, &[&page.share(resolved.forbid())]));
    }
    let slots = status.ticks.saturating_add(status.missed);
    if shows(status.missed, slots) {
        notes.push(page.text(Msg::NoteMissed, &[&percent(status.missed, slots)]));
    }
    for (count, message) in [
        (status.lost, Msg::NoteLost),
        (profile.refused, Msg::NoteRefused),
        (profile.zones.lost, Msg::NoteZonesLost),
    ] {
        notes.extend((count != 0).then(|| page.text(message, &[&count])));
    }
    if let Some(version) = &profile.zones.other_library {
        notes.push(page.text(Msg::NoteOtherLibrary, &[version]));
    }
    if profile.paused() != 0 {
        notes.push(page.text(Msg::NotePaused, &[&seconds(profile.paused())]));
    }
    notes
}

fn stacks(page: &Layout, shares: &Shares) -> Vec<String> {
    let depth = page.resolved.profile.run().map(|run| run.depth);
    if depth == Some(0) {
        return Vec::from([page.text(Msg::NoteNoCallers, &[])]);
    }
    let depth = depth.unwrap_or(0);
    let total = |reason| {
        let mut shares = shares.functions.iter();
        let share = shares.find(|share| share.id == Functions::no_module(reason));
        share.map_or(0, |share| share.total)
    };
    let too_deep = match depth {
        DEEPEST.. => Msg::NoteCutAtLimit,
        _ => Msg::NoteCut,
    };
    let notes = [
        (total(NoModule::Cut), too_deep),
        (total(NoModule::Merged), Msg::NoteMerged),
        (total(NoModule::BadStack), Msg::NoteBadStack),
        (total(NoModule::Lost), Msg::NoteLostStacks),
        (total(NoModule::Untracked), Msg::NoteUntracked),
        (total(NoModule::M68k), Msg::Note68k),
        (total(NoModule::Counting), Msg::NoteCounting),
    ];
    let shown = notes.iter().filter(|it| shows(it.0, page.resolved.total()));
    shown
        .map(|&(weight, message)| page.text(message, &[&page.share(weight), &depth]))
        .collect()
}

/// Suggests `WAITS` where the CPU cannot be what made the program slow.
fn waiting(page: &Layout, shares: &Shares) -> Option<String> {
    let (resolved, profile) = (page.resolved, page.resolved.profile);
    (profile.run()).filter(|run| !run.waits && profile.event().is_none())?;
    let (tasks, all) = (resolved.subject(), resolved.unfiltered_total());
    let Some(busiest) = tasks.first() else {
        let is_whole = resolved.filter.is_empty() && page.options.focus.is_none();
        let is_idle = is_whole && resolved.idle() > all - all / 4;
        return is_idle.then(|| page.text(Msg::NoteMostlyIdle, &[]));
    };
    let ran: u64 = tasks.iter().map(|it| resolved.unfiltered(it.task)).sum();
    // The plain tasks that a program starts have no parent, and are known only by their code.
    let is_program = |id| pattern::same(resolved.functions.module_name(id), resolved.command());
    let in_program = shares.modules.iter().find(|share| is_program(share.id));
    let ran = ran.max(in_program.map_or(0, |share| share.total));
    // Only of the `RUN` command is it known that it was there from start to end.
    let message = match resolved.is_command(busiest.task) {
        true => Msg::NoteMostlyWaited,
        false => Msg::NoteRanLittle,
    };
    (ran < all / 2 && page.options.focus.is_none()).then(|| {
        page.text(
            message,
            &[&page.short_task(busiest.task), &percent(ran, all)],
        )
    })
}

/// Says under a task's zones, game frames or ready time if sampling may have made them longer.
pub fn print_disturbance(page: &mut Layout, task: TaskId) -> fmt::Result {
    let profile = page.resolved.profile;
    let equals = page.resolved.busy_equals(task);
    if equals.is_empty() {
        return Ok(());
    }
    let names: Vec<String> = equals.iter().map(|&id| page.short_task(id)).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let (priority, names) = (
        profile.task(task).priority,
        list(&names, LISTED, page.catalog),
    );
    let mut note = page.text(
        Msg::NoteEquals,
        &[&page.short_task(task), &priority, &names],
    );
    if profile
        .run()
        .is_some_and(|run| run.waits || run.source == Source::Timer)
    {
        note = note + " " + &page.text(Msg::NoteWakesOften, &[]);
    }
    page.wrap("", &note)
}
