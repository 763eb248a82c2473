//! Draws an SVG flame graph of a tree, for `export` and `diff`.

use std::fmt::Write as _;
use std::io::Write;

use anyhow::Result;
use inferno::flamegraph::{Options, from_lines};

use crate::output;
use crate::stack_tree::{self, Node};

/// The drawing code takes every stack as a whole line. Beyond so many bytes of lines, the thinnest
/// boxes are left out.
const MOST_BYTES: usize = 64 << 20;

pub struct FlameBox<'a> {
    /// As in a folded stack.
    pub name: &'a str,
    /// With all that it calls.
    pub total: u64,
}

/// XML has no way to write two of the characters that a name may have.
pub fn fit_for_xml(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

pub fn draw(boxes: &[Node<FlameBox>], options: &mut Options, out: &mut dyn Write) -> Result<()> {
    let roots = boxes.iter().filter(|it| it.parent.is_none());
    let whole: u64 = roots.map(|it| it.item.total).sum();
    let lengths = stack_tree::inherit(boxes, |above, it| above.unwrap_or(0) + it.name.len() + 1);
    let usual_width = options.min_width;
    let own = loop {
        let own = own_weights(boxes, whole as f64 * options.min_width / 100.0);
        let lines = own.iter().zip(&lengths).filter(|line| *line.0 != 0);
        if lines.map(|line| line.1).sum::<usize>() <= MOST_BYTES || options.min_width > 10.0 {
            break own;
        }
        options.min_width *= 2.0;
    };
    if options.min_width > usual_width {
        let width = options.min_width;
        output::note(format!(
            "The stacks are deep, so boxes under {width}% are left out."
        ));
    }

    let (mut lines, mut names) = (Vec::new(), Vec::new());
    for (innermost, &own) in boxes.iter().zip(&own).filter(|line| *line.1 != 0) {
        let outwards =
            std::iter::successors(Some(innermost), |it| Some(&boxes[it.parent? as usize]));
        names.clear();
        names.extend(outwards.map(|it| it.item.name));
        names.reverse();
        let mut line = names.join(";");
        line.reserve_exact(21);
        write!(line, " {own}")?;
        lines.push(line);
    }
    Ok(from_lines(options, lines.iter().map(String::as_str), out)?)
}

/// Each box's weight that is in no child, once those thinner than `least` have gone to their parents.
/// A root always stays.
fn own_weights(boxes: &[Node<FlameBox>], least: f64) -> Vec<u64> {
    let mut own = vec![0_u64; boxes.len()];
    for (at, Node { parent, item }) in boxes.iter().enumerate() {
        if parent.is_none() || item.total as f64 >= least {
            own[at] = item.total;
            if let Some(parent) = parent.map(|parent| &mut own[parent as usize]) {
                *parent = parent.saturating_sub(item.total);
            }
        }
    }
    own
}
