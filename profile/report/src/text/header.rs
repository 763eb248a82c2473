//! The findings, how the samples were taken, and how far to trust them.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use hieronymus_catalogs::Msg;
use hieronymus_recording::Source;

use crate::analysis::findings::wording as findings;
use crate::analysis::notes;
use crate::analysis::shares::Shares;
use crate::model::state::{State, States};
use crate::text::layout::Layout;
use crate::text::number::{decimal, percent, scale, seconds};

const LABELS: [Msg; 7] = [
    Msg::HeaderFinding,
    Msg::HeaderMachine,
    Msg::HeaderSource,
    Msg::HeaderSamples,
    Msg::HeaderEvent,
    Msg::HeaderShown,
    Msg::HeaderNote,
];

pub fn print(page: &mut Layout, shares: &Shares) -> fmt::Result {
    let (resolved, profile) = (page.resolved, page.resolved.profile);
    let status = profile.status();
    let labels = LABELS.map(|label| page.text(label, &[]));
    let width = labels
        .iter()
        .map(|label| label.chars().count())
        .max()
        .unwrap_or(0)
        + 2;
    let [finding, machine, source, samples, event, shown, note] =
        labels.map(|label| format!("{label:width$}"));

    findings::print(page, shares, &finding)?;
    let mut keyword = "?";
    if let Some(run) = profile.run() {
        page.wrap(
            &machine,
            &page.text(Msg::MachineIs, &[&run.machine, &run.cpu, &run.kernel]),
        )?;
        keyword = match run.source {
            Source::Monitor => "monitor",
            Source::Timer => "timer",
            Source::Stack => "stack",
        };
    }
    // The sampler's own count has the lost samples too. But it goes on while a program pauses the
    // recording, and then so does its cost.
    let (ticks, time) = match status.ticks {
        1.. if status.time != 0 && profile.paused() == 0 => (status.ticks, status.time),
        _ => (profile.ticks(), profile.elapsed()),
    };
    let own_cost = match status.ticks {
        0 => status.own_cost,
        all => scale(status.own_cost, ticks.min(all), all),
    };
    let rate = decimal(scale(ticks, 10_000_000, time), 10, 1);
    let elapsed = seconds(profile.elapsed());
    page.wrap(
        &source,
        &page.text(Msg::SourceIs, &[&keyword, &elapsed, &rate, &profile.rate()]),
    )?;
    let cost = percent(own_cost, time);
    page.wrap(
        &samples,
        &page.text(Msg::SamplesAre, &[&profile.samples(), &status.lost, &cost]),
    )?;
    if let Some(name) = resolved.event() {
        page.wrap(
            &event,
            &page.text(Msg::EventIs, &[&name, &resolved.total()]),
        )?;
    }

    let parts = what_is_shown(page);
    if !parts.is_empty() {
        page.wrap(&shown, &parts.join("; "))?;
    }
    if resolved.total() != 0 && resolved.counted() == States::Only(State::Running) {
        page.wrap(&note, &page.text(Msg::NoteError, &[&error(page)]))?;
    }
    notes::print(page, shares, &note)
}

fn what_is_shown(page: &Layout) -> Vec<String> {
    let (resolved, options, clock) = (page.resolved, page.options, &page.resolved.profile.clock);
    let mut parts = Vec::new();
    if clock.is_ranged {
        let (from, until) = (seconds(clock.from), seconds(clock.until.min(clock.end())));
        parts.push(page.text(Msg::ShownRange, &[&from, &until]));
    }
    let focus = options.focus.as_ref().map(|name| format!("FOCUS={name}"));
    let filters = format!("{} {}", resolved.filter, focus.unwrap_or_default());
    let filters = filters.trim_ascii();
    if let Some(state) = options.state.filter(|state| state.needs_waits()) {
        let given = format!("{filters} STATE={}", state.keyword());
        let all = page.seconds(resolved.total());
        parts.push(page.text(Msg::ShownState, &[&given.trim_ascii(), &all]));
    } else if !filters.is_empty() {
        let share = percent(resolved.total(), resolved.unfiltered_total());
        parts.push(page.text(Msg::ShownFilter, &[&filters, &share]));
    }
    if let Some(name) = options
        .hide
        .as_ref()
        .filter(|_| !resolved.paths.hides_nothing())
    {
        parts.push(page.text(Msg::ShownHidden, &[&format!("HIDE={name}")]));
    }
    parts
}

/// How far a share may be off, in points.
///
/// Chance is worst for a share of one half: 1.96 * sqrt(0.25 / n). The samples that are missing
/// need not be a fair selection, and at worst all belong to one row, so their share is added whole.
fn error(page: &Layout) -> String {
    let (resolved, profile) = (page.resolved, page.resolved.profile);
    let kept = scale(
        profile.samples(),
        resolved.total(),
        resolved.unfiltered_total(),
    )
    .max(1);
    let lost = profile.missing_samples();
    let by_chance = scale(980, 100, kept.saturating_mul(100).isqrt());
    let by_loss = scale(lost, 10_000, kept.saturating_add(lost));
    decimal((by_chance + by_loss).min(10_000), 100, 1)
}
