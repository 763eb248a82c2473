//! A differential flame graph: the later run's stacks, coloured by what the table has found.

use anyhow::Result;
use hieronymus_report::text::{folded_frame, folded_task};
use inferno::flamegraph::{Options, from_lines};

use super::{ComparedPath, Side, Verdict};
use crate::privacy::brief;

/// Noise and moved time get no colour.
pub fn draw(sides: &[Side; 2], paths: &[ComparedPath]) -> Result<Vec<u8>> {
    // XML has no way to write these two.
    let fit_for_xml = |text: String| text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    let line = |path: &ComparedPath| {
        let [before, after] = path.samples.map(|samples| samples.round() as u64);
        let after = after.max(u64::from(path.samples[1] > 0.0));
        let before = match path.verdict {
            Some(Verdict::Slower) => before.min(after),
            Some(Verdict::Faster) => before.max(after),
            _ => after,
        };
        let frames = path.functions.iter().map(|name| folded_frame(name));
        let frames = Vec::from_iter([folded_task(&path.task)].into_iter().chain(frames)).join(";");
        (after != 0).then(|| fit_for_xml(format!("{frames} {before} {after}")))
    };
    let lines = Vec::from_iter(paths.iter().filter_map(line));

    let [before, after] = sides.each_ref().map(|side| &side.recording.name);
    let (before, after) = (brief(before, Some(after)), brief(after, Some(before)));
    let mut options = Options::default();
    options.title = fit_for_xml(format!("From {before} to {after}"));
    options.subtitle =
        Some("Widths are from after. Red is slower, blue faster, white noise or moved.".into());
    let mut svg = Vec::new();
    from_lines(&mut options, lines.iter().map(String::as_str), &mut svg)?;
    Ok(svg)
}
