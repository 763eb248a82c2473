//! What programs and the user have added to a run: marks and zones.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use hieronymus_catalogs::Msg;
use hieronymus_recording::MarkKind;

use crate::analysis::notes::print_disturbance;
use crate::model::profile::zones::ZoneSum;
use crate::text::grid::Align;
use crate::text::layout::Layout;
use crate::text::number::{compact, duration, seconds};

/// Deeper zones are indented no further.
const DEEPEST_INDENT: usize = 8;

pub fn labels(page: &mut Layout) -> fmt::Result {
    let (resolved, profile) = (page.resolved, page.resolved.profile);
    let mut rows = Vec::new();
    for mark in profile.labels() {
        match &mark.kind {
            MarkKind::Label { task: None, text } => rows.push((mark.time, text.to_string())),
            MarkKind::Label {
                task: Some(task),
                text,
            } if resolved.concerns(*task) => {
                rows.push((mark.time, format!("{}: {text}", page.short_task(*task))));
            }
            _ => {}
        }
    }
    if rows.is_empty() {
        return Ok(());
    }
    page.table(&[
        (Msg::ColumnSecond, Align::Right(7)),
        (Msg::ColumnMark, Align::Rest),
    ])?;
    for (time, text) in page.top(&rows) {
        page.row(&[&seconds(*time), text])?;
    }
    page.more(page.top(&rows).len(), rows.len())?;
    match profile.more_labels {
        0 => Ok(()),
        more => page.remark(Msg::MarksNotKept, &[&more]),
    }
}

pub fn zones(page: &mut Layout) -> fmt::Result {
    let resolved = page.resolved;
    for zones in resolved.profile.zones().chunk_by(|a, b| a.task == b.task) {
        if resolved.concerns(zones[0].task) {
            let (profile, task) = (resolved.profile, page.task(zones[0].task));
            let span = profile.zone_span();
            let (start, end) = (seconds(span.start), seconds(span.end));
            match profile.clock.is_ranged {
                true => page.paragraph(Msg::ZonesInRange, &[&task, &start, &end])?,
                false => page.paragraph(Msg::ZonesAre, &[&task])?,
            }
            zone_table(page, zones)?;
            print_disturbance(page, zones[0].task)?;
        }
    }
    Ok(())
}

fn zone_table(page: &mut Layout, zones: &[ZoneSum]) -> fmt::Result {
    let times = [
        Msg::ColumnSelf,
        Msg::ColumnTotal,
        Msg::ColumnMin,
        Msg::ColumnMean,
        Msg::ColumnMax,
    ];
    let mut columns = Vec::from([(Msg::ColumnZoneCalls, Align::Right(6))]);
    columns.extend(times.map(|title| (title, Align::Right(7))));
    columns.push((Msg::ColumnZone, Align::Rest));
    page.titles(&columns)?;
    let mut above: &[_] = &[];
    for zone in zones {
        // A zone that has not ended yet has no row, so those inside it spell it out.
        let shared = above
            .iter()
            .zip(&zone.path)
            .take_while(|(a, b)| a == b)
            .count();
        above = &zone.path;
        let indent = 2 * shared.min(DEEPEST_INDENT);
        let name = format!("{:indent$}{}", "", zone.path[shared..].join(" / "));
        page.row_of(&zone_figures(zone), &[&name])?;
        for count in &zone.counts {
            let event = format!("{:indent$}  ({})", "", count.event);
            page.row(&["", "", &compact(count.count), "", "", "", &event])?;
        }
    }
    Ok(())
}

/// Its calls, and its self, total, least, mean and greatest time.
pub fn zone_figures(zone: &ZoneSum) -> [String; 6] {
    let [own, total] = [zone.self_nanos, zone.total_nanos].map(duration);
    let [min, mean, max] = [zone.min_nanos, zone.mean_nanos, zone.max_nanos]
        .map(|nanos| nanos.map_or("?".into(), duration));
    [compact(zone.calls), own, total, min, mean, max]
}
