//! Frame times, and `SPIKES`.

use alloc::format;
use alloc::string::String;
use core::fmt;

use hieronymus_catalogs::{Catalog, Msg};

use crate::analysis::culprits::Culprit;
use crate::analysis::notes::print_disturbance;
use crate::analysis::spikes::FEWEST_WINDOWS;
use crate::model::resolved::Resolved;
use crate::model::resolved::labels::Labels;
use crate::model::state::State;
use crate::text::grid::Align;
use crate::text::layout::Layout;
use crate::text::number::{compact, decimal, millis, seconds};

pub fn frames(page: &mut Layout) -> fmt::Result {
    for report in page.resolved.frames() {
        let times = report.times;
        let rate = decimal(1_000_000, times.mean, 1);
        page.paragraph(
            Msg::FramesAre,
            &[&page.task(times.task), &times.frames, &rate],
        )?;
        let [median, p99, worst] = [times.median, times.p99, times.worst].map(millis);
        let at = seconds(times.worst_at);
        page.say(Msg::FrameTimesAre, &[&median, &p99, &worst, &at])?;
        print_disturbance(page, times.task)?;
        let count = report.slowest.len() as u64;
        let sum: u64 = report.slowest.iter().map(|frame| frame.1).sum();
        let Some(mean) = sum.checked_div(count) else {
            page.say(Msg::FramesEven, &[])?;
            continue;
        };
        if report.culprits.is_empty() {
            page.say(Msg::FramesUnexplained, &[])?;
            continue;
        }
        let message = if counts_events(page) {
            Msg::SlowFramesInEvents
        } else {
            Msg::SlowFramesAre
        };
        page.paragraph(message, &[&count, &millis(mean)])?;
        let [slow, usual] =
            [Msg::ColumnSlow, Msg::ColumnUsual].map(|title| (title, Align::Right(7)));
        page.titles(&[slow, usual, (Msg::ColumnCulprit, Align::Rest)])?;
        let labels = labels_of(page, &mut report.culprits.iter());
        for culprit in &report.culprits {
            let [slow, usual] =
                [culprit.amount, culprit.usual].map(|value| amount(page, culprit, value));
            page.row(&[&slow, &usual, &describe(page, &labels, culprit)])?;
        }
    }
    Ok(())
}

pub fn spikes(page: &mut Layout) -> fmt::Result {
    let Some(spikes) = page.resolved.spikes(page.options.top) else {
        let window = page.resolved.profile.series().map_or(0, |it| it.window);
        // The windows at both ends of a run are only partly filled.
        let least = (window * (FEWEST_WINDOWS as u64 + 2)).div_ceil(1_000_000);
        return page.paragraph(Msg::SpikesTooShort, &[&least]);
    };
    if spikes.found == 0 {
        return page.paragraph(Msg::SpikesNone, &[&(spikes.window / 1000)]);
    }
    page.paragraph(Msg::SpikesAre, &[&spikes.found])?;
    let extra = if counts_events(page) {
        Msg::ColumnExtraEvents
    } else {
        Msg::ColumnExtraMillis
    };
    let [at, length, extra] =
        [Msg::ColumnSecond, Msg::ColumnLength, extra].map(|title| (title, Align::Right(7)));
    page.titles(&[at, length, extra, (Msg::ColumnCulprit, Align::Rest)])?;
    let labels = labels_of(page, &mut spikes.longest.iter().flat_map(|it| &it.culprits));
    for spike in &spikes.longest {
        let mut lead = [
            seconds(spike.start),
            format!("{} ms", (spike.length + 500) / 1000),
        ];
        if spike.culprits.is_empty() {
            page.row(&[&lead[0], &lead[1]])?;
        }
        for culprit in &spike.culprits {
            let [at, length] = core::mem::take(&mut lead);
            let extra = amount(page, culprit, culprit.amount - culprit.usual);
            page.row(&[&at, &length, &extra, &describe(page, &labels, culprit)])?;
        }
    }
    page.more(spikes.longest.len(), spikes.found)
}

fn counts_events(page: &Layout) -> bool {
    page.resolved.profile.event().is_some()
}

fn amount(page: &Layout, culprit: &Culprit, value: u64) -> String {
    match culprit.state {
        _ if !counts_events(page) => millis(value),
        State::Running => compact(value),
        _ => millis(value) + " ms",
    }
}

fn labels_of<'a>(page: &Layout<'a>, culprits: &mut dyn Iterator<Item = &Culprit>) -> Labels<'a> {
    let mut ids = culprits.flat_map(|culprit| culprit.path.iter().copied());
    page.resolved.labels(&mut ids)
}

/// A culprit's task and functions, for a view that is printed elsewhere. It is not yet safe for a
/// terminal.
pub fn culprit_text(resolved: &Resolved, culprit: &Culprit, catalog: &dyn Catalog) -> String {
    let mut unused = String::new();
    let page = &Layout::new(resolved, catalog, &mut unused);
    describe(page, &labels_of(page, &mut [culprit].into_iter()), culprit)
}

fn describe(page: &Layout, labels: &Labels, culprit: &Culprit) -> String {
    let task = page.short_task(culprit.task);
    let lead = match culprit.state {
        _ if page.resolved.is_idle(culprit.task) => {
            return match page.resolved.profile.has_waits() {
                true => page.text(Msg::CulpritIdleWithWaits, &[]),
                false => page.text(Msg::CulpritIdle, &[]),
            };
        }
        State::Ready => return page.text(Msg::CulpritReady, &[&task]),
        State::Running => format!("{task}: "),
        State::Waiting => page.text(Msg::CulpritWaits, &[&task]) + " ",
    };
    let room = page.room().saturating_sub(lead.len());
    lead + &labels.chain(&culprit.path, None, None, room)
}
