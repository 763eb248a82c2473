//! `COUNT`: the calls of each public function, and who made them.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use hieronymus_catalogs::Msg;
use hieronymus_recording::CountedFrames;

use crate::analysis::counts::CountedFunction;
use crate::model::filter;
use crate::model::resolved::Resolved;
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::lookup::functions_named;
use crate::pattern;
use crate::text::grid::Align;
use crate::text::layout::Layout;
use crate::text::number::{decimal, duration, scale, seconds};

/// How many callers stand under a function in the overview, unless `TOP` is 0.
const CALLERS: usize = 3;
/// A mean time from fewer samples would be mostly chance.
const FEWEST_SAMPLES: u64 = 10;

pub fn print(page: &mut Layout) -> fmt::Result {
    let asked = page.resolved.profile.counts().asked.as_deref();
    if asked.is_none_or(|asked| asked.count.is_empty()) || page.options.focus.is_some() {
        return Ok(());
    }
    match &page.resolved.counted_functions()[..] {
        [] => page.paragraph(Msg::NoCalls, &[]),
        functions => table(page, functions, page.most(CALLERS)),
    }
}

/// For `CALLERS`: the counted functions that `name` means, or else the calls that it makes.
pub fn named(page: &Layout, name: &str) -> Vec<CountedFunction> {
    let (resolved, counts) = (page.resolved, page.resolved.profile.counts());
    let mut functions = resolved.counted_functions();
    let (module, function) = name.rsplit_once(['/', '`']).unwrap_or(("", name));
    let is_meant = |it: &CountedFunction| {
        let (library, own_name) = counts.function(it.id);
        let is_in = |module| filter::names_file(module, library);
        is_in(name.trim_end_matches(['/', '`']))
            || (module.is_empty() || is_in(module)) && pattern::matches(function, own_name)
    };
    if functions.iter().any(is_meant) {
        functions.retain(is_meant);
        return functions;
    }
    let callers = functions.iter().flat_map(|it| &it.callers);
    let callers: Vec<FunctionId> = callers.map(|caller| caller.function).collect();
    let found = functions_named(&resolved.functions, &callers, name, &resolved.cancel);
    let best = found.iter().map(|found| found.0).min();
    functions.retain_mut(|it| {
        it.callers
            .retain(|caller| best.is_some_and(|best| found.contains(&(best, caller.function))));
        !it.callers.is_empty()
    });
    functions
}

pub fn table(page: &mut Layout, functions: &[CountedFunction], most_callers: usize) -> fmt::Result {
    let (resolved, counts) = (page.resolved, page.resolved.profile.counts());
    let frames = counted_frames(resolved);
    let message = match () {
        _ if resolved.profile.event().is_some() => Msg::CallsAreWithoutTime,
        _ if resolved.profile.has_waits() => Msg::CallsAreWithWaits,
        _ => Msg::CallsAre,
    };
    let span = counts.span();
    page.paragraph(message, &[&seconds(span.start), &seconds(span.end)])?;
    let mut columns = Vec::from([(Msg::ColumnZoneCalls, Align::Right(8))]);
    match frames {
        Some(_) => {
            columns.extend([Msg::ColumnAFrame, Msg::ColumnMost].map(|it| (it, Align::Right(5))))
        }
        None => columns.push((Msg::ColumnASecond, Align::Right(8))),
    }
    columns.extend([Msg::ColumnSeconds, Msg::ColumnACall].map(|it| (it, Align::Right(7))));
    columns.push((Msg::ColumnCounted, Align::Rest));
    page.titles(&columns)?;

    let shown = page.top(functions);
    for function in shown {
        let (library, name) = counts.function(function.id);
        let cells = call_figures(resolved, Some(function.id), function.calls, function.weight);
        page.row_of(&cells, &[&format!("{library}`{name}")])?;
        let callers = &function.callers[..function.callers.len().min(most_callers)];
        let labels = resolved.labels(&mut callers.iter().map(|caller| caller.function));
        for caller in callers {
            let cells = call_figures(resolved, None, caller.calls, caller.weight);
            page.row_of(&cells, &[&format!("  < {}", labels.alone(caller.function))])?;
        }
        page.more_callers(function.callers.len() - callers.len())?;
    }
    page.more(shown.len(), functions.len())
}

/// Those of the task that is shown and has ended the most frames.
pub fn counted_frames<'a>(resolved: &Resolved<'a>) -> Option<&'a CountedFrames> {
    let frames = resolved.profile.counts().frames.iter();
    let frames = frames.filter(|it| it.frames != 0 && resolved.concerns(it.task));
    frames.max_by_key(|it| it.frames)
}

/// The calls; those of a mean and of the busiest frame, or else those of a second; their seconds;
/// and the time of one. Calls by frame are known for a `function`, and not for each of its callers.
pub fn call_figures(
    resolved: &Resolved,
    function: Option<u32>,
    calls: u64,
    weight: u64,
) -> Vec<String> {
    let (profile, mut cells) = (resolved.profile, Vec::from([calls.to_string()]));
    let counts = profile.counts();
    match (counted_frames(resolved), function) {
        (Some(frames), Some(function)) => {
            let of_it = frames
                .calls
                .get(function as usize)
                .copied()
                .unwrap_or_default();
            cells.extend([
                decimal(of_it.calls, frames.frames, 1),
                of_it.most.to_string(),
            ]);
        }
        (Some(_), None) => cells.extend([String::new(), String::new()]),
        (None, _) => cells.push(scale(calls, 1_000_000, counts.elapsed).to_string()),
    }
    let mean = || duration(scale(profile.micros(weight), 1000, calls));
    cells.push(
        profile
            .event()
            .map_or_else(|| seconds(profile.micros(weight)), |_| "-".into()),
    );
    cells.push(if weight < FEWEST_SAMPLES {
        "-".into()
    } else {
        mean()
    });
    cells
}

/// What the counts lack, and what has ended the frames.
pub fn notes(page: &Layout) -> Vec<String> {
    let (counts, mut notes) = (page.resolved.profile.counts(), Vec::new());
    let Some(asked) = &counts.asked else {
        return notes;
    };
    let ends = counts
        .frames
        .iter()
        .filter(|it| page.resolved.concerns(it.task));
    for (task, function) in ends.filter_map(|it| Some((it.task, it.ended_by?))) {
        let (library, name) = counts.function(function);
        notes.push(page.text(
            Msg::NoteFrameEnd,
            &[&page.short_task(task), &library, &name],
        ));
    }
    if notes.is_empty() && !asked.frame.is_empty() {
        notes.push(page.text(Msg::NoteNoFrameEnd, &[&asked.frame]));
    }
    if page.options.focus.is_some() && (asked.files || !asked.count.is_empty()) {
        notes.push(page.text(Msg::NoteCountsWithoutFocus, &[]));
    }
    for (count, message) in [
        (counts.lost, Msg::NoteCallsLost),
        (counts.displaced.into(), Msg::NoteDisplaced),
    ] {
        notes.extend((count != 0).then(|| page.text(message, &[&count])));
    }
    notes
}
