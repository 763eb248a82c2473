//! The findings, how the samples were taken, and how far to trust them.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use hieronymus_catalogs::Msg;

use super::layout::Layout;
use super::number::{decimal, percent, seconds};
use crate::analysis::query::Query;
use crate::analysis::sampling::{Sampling, source_keyword};
use crate::model::profile::memory::amounts::Figure::{Blocks, GivenBack, Left, Lost, Peak};

const LABELS: [Msg; 8] = [
    Msg::HeaderFinding,
    Msg::HeaderMachine,
    Msg::HeaderSource,
    Msg::HeaderSamples,
    Msg::HeaderEvent,
    Msg::HeaderMemory,
    Msg::HeaderShown,
    Msg::HeaderNote,
];

pub fn print(query: &Query, layout: &mut Layout) -> fmt::Result {
    // The same width for any report, whichever labels it has.
    let widths = LABELS.map(|label| query.text(label, &[]).chars().count());
    let width = widths.into_iter().max().unwrap_or(0) + 2;
    let mut line = |label: &str, text: &str| layout.wrap(&format!("{label:width$}"), text);
    for finding in query.findings() {
        line(&query.text(Msg::HeaderFinding, &[]), &finding.text())?;
    }
    for (label, text) in header(query) {
        line(&label, &text)?;
    }
    let label = query.text(Msg::HeaderNote, &[]);
    (query.notes().iter()).try_for_each(|note| line(&label, &note.text))
}

/// The label and the text of each line that describes the run and the selection. They are not yet
/// safe for a terminal.
pub fn header(query: &Query) -> Vec<(String, String)> {
    let (resolved, profile) = (query.resolved, query.resolved.profile);
    let mut lines = Vec::new();
    let mut add = |label, text| lines.push((query.text(label, &[]), text));
    if let Some(run) = profile.run() {
        let text = query.text(Msg::MachineIs, &[&run.machine, &run.cpu, &run.kernel]);
        add(Msg::HeaderMachine, text);
    }
    let sampling = Sampling::of(profile);
    let source = profile.run().map_or("?", |run| source_keyword(run.source));
    let rate = decimal(sampling.rate_in_tenths(), 10, 1);
    let elapsed = seconds(profile.elapsed());
    let text = query.text(Msg::SourceIs, &[&source, &elapsed, &rate, &profile.rate()]);
    add(Msg::HeaderSource, text);
    let (lost, cost) = (
        profile.status().lost,
        percent(sampling.own_cost, sampling.time),
    );
    let text = query.text(Msg::SamplesAre, &[&profile.samples(), &lost, &cost]);
    add(Msg::HeaderSamples, text);
    if let Some(name) = resolved.unit().filter(|_| resolved.measure().is_none()) {
        let text = query.text(Msg::EventIs, &[&name, &resolved.total()]);
        add(Msg::HeaderEvent, text);
    }
    if profile.memory().span().is_some() {
        add(Msg::HeaderMemory, memory(query));
    }
    let shown = what_is_shown(query);
    if !shown.is_empty() {
        add(Msg::HeaderShown, shown.join("; "));
    }
    lines
}

fn memory(query: &Query) -> String {
    let (resolved, sum) = (query.resolved, query.resolved.memory_total());
    let mut sentences = Vec::from([query.text(Msg::MemoryHeld, &[&sum[Peak], &sum[Left]])]);
    if sum[GivenBack] | sum[Lost] != 0 {
        sentences.push(query.text(Msg::MemoryAtExit, &[&sum[GivenBack], &sum[Lost]]));
    }
    if let count @ 1.. = resolved.system_objects(Blocks) {
        sentences.push(query.text(Msg::MemoryObjects, &[&count]));
    }
    let [first, last] = resolved.profile.memory().system_free;
    sentences.push(query.text(Msg::MemoryFree, &[&first, &last]));
    sentences.join(" ")
}

fn what_is_shown(query: &Query) -> Vec<String> {
    let (resolved, options) = (query.resolved, query.options);
    let mut parts = Vec::new();
    if let before @ 1.. = resolved.profile.forgotten() {
        parts.push(query.text(Msg::ShownLast, &[&seconds(before)]));
    }
    if resolved.profile.clock.is_ranged {
        let (from, until) = (seconds(query.span().start), seconds(query.span().end));
        parts.push(query.text(Msg::ShownRange, &[&from, &until]));
    }
    if let Some(figure) = options.measure {
        let message = if figure.is_bytes() {
            Msg::ShownBytes
        } else {
            Msg::ShownAllocations
        };
        parts.push(query.text(message, &[&figure.id(), &resolved.total()]));
    }
    let focus = options.focus.as_ref().map(|name| format!("FOCUS={name}"));
    let filters = format!("{} {}", resolved.filter, focus.unwrap_or_default());
    let filters = filters.trim_ascii();
    if let Some(state) = options.state.filter(|state| state.needs_waits()) {
        let given = format!("{filters} STATE={}", state.keyword());
        let all = query.seconds(resolved.total());
        parts.push(query.text(Msg::ShownState, &[&given.trim_ascii(), &all]));
    } else if !filters.is_empty() {
        let share = percent(resolved.total(), resolved.unfiltered_total());
        parts.push(query.text(Msg::ShownFilter, &[&filters, &share]));
    }
    if let Some(name) = &options.hide
        && !resolved.paths.hides_nothing()
    {
        parts.push(query.text(Msg::ShownHidden, &[&format!("HIDE={name}")]));
    }
    parts
}
