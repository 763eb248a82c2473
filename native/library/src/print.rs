//! The table of zones, for a console and for a spreadsheet.

use hieronymus_channel::text;

use crate::figures::Figures;
use crate::program::Program;
use crate::table::{Table, Zone};
use crate::writer::Writer;

pub const CSV_HEADER: &[u8] = b"task,zone,calls,self_ns,total_ns,min_ns,mean_ns,max_ns";

/// Self, total, minimum, mean and maximum.
fn times(figures: &Figures) -> [u64; 5] {
    let mean = figures.total_nanos.checked_div(figures.calls).unwrap_or(0);
    [
        figures.self_nanos,
        figures.total_nanos,
        figures.min_nanos,
        mean,
        figures.max_nanos,
    ]
}

pub fn table(program: &Program, out: &mut Writer) {
    let now = program.clock.now();
    let is_used = |table: &&'static Table| {
        table.zones().next().is_some() || table.unmatched_exits.since_reset.get() != 0
    };
    for (index, table) in program.tables().filter(is_used).enumerate() {
        out.put(if index == 0 { b"" } else { b"\n" });
        out.put(b"Zones of ");
        out.name(text(&table.name), false);
        out.put(b":\n     Calls     Self    Total      Min     Mean      Max  Zone\n");
        for zone in table.zones() {
            row(program, table, zone, now, out);
        }
        for (count, note) in [
            (
                table.open_zones().count() as u64,
                &b"Zones still open: "[..],
            ),
            (
                table.unmatched_exits.since_reset.get(),
                b"Ends without a beginning: ",
            ),
            (
                table.unmeasured.since_reset.get(),
                b"Calls past the limits, counted in the zone around them: ",
            ),
        ] {
            if count != 0 {
                out.put(note);
                out.number(count, 0, 0);
                out.put(b"\n");
            }
        }
    }
}

fn row(program: &Program, table: &Table, zone: &Zone, now: u64, out: &mut Writer) {
    let (figures, indent) = (program.figures(table, zone, now), 2 * zone.depth.min(9));
    out.number(figures.calls, 0, 10);
    for nanos in times(&figures) {
        out.duration(nanos);
    }
    out.spaces(indent);
    out.name(text(&zone.name), false);
    out.put(b"\n");
    if program.counting.has_counted(table) {
        for (event, count) in program.counting.events().events().zip(figures.counts) {
            out.number(count, 0, 28);
            out.spaces(29 + indent);
            for part in ["(", event.name, ")\n"] {
                out.put(part.as_bytes());
            }
        }
    }
}

pub fn csv(program: &Program, out: &mut Writer) {
    let (events, now) = (program.counting.events(), program.clock.now());
    out.put(CSV_HEADER);
    for event in events.events() {
        out.put(b",");
        out.put(event.name.as_bytes());
    }
    out.put(b"\n");
    for table in program.tables() {
        for zone in table.zones() {
            let figures = program.figures(table, zone, now);
            out.put(b"\"");
            first_name(text(&table.name), out);
            out.put(b"\",\"");
            path(zone, out);
            out.put(b"\"");
            for number in [figures.calls].into_iter().chain(times(&figures)) {
                out.put(b",");
                out.number(number, 0, 0);
            }
            for (_, count) in events.events().zip(figures.counts) {
                out.put(b",");
                if program.counting.has_counted(table) {
                    out.number(count, 0, 0);
                }
            }
            out.put(b"\n");
        }
    }
}

/// Writes a zone's path, such as `frame/draw`.
fn path(zone: &Zone, out: &mut Writer) {
    for depth in 1..=zone.depth {
        let mut outwards = core::iter::successors(Some(zone), |zone| zone.parent.get());
        let name = outwards.find(|zone| zone.depth == depth);
        let name = name.map_or(&[][..], |zone| text(&zone.name));
        if depth == 1 {
            first_name(name, out);
        } else {
            out.put(b"/");
            out.name(name, true);
        }
    }
}

/// The start of a cell. An apostrophe keeps a spreadsheet from taking it for a formula.
fn first_name(name: &[u8], out: &mut Writer) {
    if let [b'=' | b'+' | b'-' | b'@', ..] = name.trim_ascii_start() {
        out.put(b"'");
    }
    out.name(name, true);
}
