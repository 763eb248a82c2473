//! A differential flame graph as SVG.

use std::io::Write;

use anyhow::Result;
use hieronymus_report::text::{folded_frame, folded_task};
use inferno::flamegraph::color::{Color, PaletteMap};
use inferno::flamegraph::{Options, TextTruncateDirection};

use super::table::number;
use super::{Comparison, Verdict};
use crate::flame_graph::{self, FlameBox, fit_for_xml};
use crate::privacy::brief;
use crate::stack_tree::{self, Node};

const GREY: Color = Color::new(222, 222, 222);

/// The drawing code takes a colour for each name, so a box has its figures in its name.
pub fn draw(comparison: &Comparison, out: &mut dyn Write) -> Result<()> {
    // The drawing code has a root of its own.
    let (compared, unit) = (&comparison.boxes()[1..], comparison.unit());
    let mut palette = PaletteMap::default();
    palette.insert("", GREY);
    let names = Vec::from_iter(compared.iter().map(|Node { parent, item }| {
        let name = match parent {
            Some(0) => folded_task(item.name),
            _ => folded_frame(item.name),
        };
        let ([before, after], change) = (item.totals.map(number), item.change());
        let remark = match item.verdict {
            Verdict::Moved => ", moved",
            Verdict::Noise => ", noise",
            _ => "",
        };
        let name = fit_for_xml(&format!(
            "{name} ({change}{remark}: {before} to {after} {unit})"
        ));
        palette.insert(&name, colour(item.shade()));
        name
    }));

    // Widths must be whole numbers, and no box's may be less than the sum of its children's.
    let quantum = comparison.sample_in_boxes();
    let mut own = Vec::from_iter(compared.iter().map(|it| it.item.width / quantum));
    let boxes = compared.iter().zip(&names).map(|(node, name)| Node {
        parent: node.parent.and_then(|parent| parent.checked_sub(1)),
        item: FlameBox { name, total: 0 },
    });
    let mut boxes = Vec::from_iter(boxes);
    for (node, compared) in boxes.iter().zip(compared) {
        node.parent
            .inspect(|&parent| own[parent as usize] -= compared.item.width / quantum);
    }
    let totals = stack_tree::totals(&boxes, own.iter().map(|it| it.round() as u64).collect());
    (boxes.iter_mut().zip(totals)).for_each(|(node, total)| node.item.total = total);
    if boxes.iter().all(|it| it.item.total == 0) {
        anyhow::bail!("The job has no samples to draw. Leave out --flamegraph.");
    }

    let [before, after] = (comparison.basis.sides.each_ref()).map(|jobs| jobs[0].name());
    let (before, after) = (brief(before, Some(after)), brief(after, Some(before)));
    let mut options = Options::default();
    options.title = fit_for_xml(&format!("From {before} to {after}"));
    let scaled = if comparison.scales_frames() {
        " Both have the later number of frames."
    } else {
        ""
    };
    options.subtitle = Some(format!(
        "Widths are from the slower side. A red total has grown, and a blue one has shrunk or gone.{scaled}"
    ));
    options.text_truncate_direction = TextTruncateDirection::Right;
    options.count_name = "samples wide".into();
    options.palette_map = Some(&mut palette);
    flame_graph::draw(&boxes, &mut options, out)
}

fn colour(shade: f64) -> Color {
    let pale = (235.0 - 125.0 * shade.abs()) as u8;
    match shade {
        0.0 => GREY,
        0.0.. => Color::new(255, pale, pale),
        _ => Color::new(pale, pale / 2 + 115, 255),
    }
}
