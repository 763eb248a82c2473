//! `TREE`: the calls from the top down.

use alloc::collections::BinaryHeap;
use alloc::format;
use core::fmt;

use hieronymus_catalogs::Msg;

use crate::analysis::tree::{CallTree, Label};
use crate::model::resolved::paths::Inlining;
use crate::text::grid::Align;
use crate::text::layout::{Layout, SELF, STATES, TOTAL};
use crate::text::number::{least_visible, percent};

/// A tree needs more rows than a table to say as much.
const ROWS_PER_TOP: usize = 2;
/// Deeper rows are indented no further, and give their depth as a number.
const DEEPEST_INDENT: usize = 16;

pub fn print(page: &mut Layout) -> fmt::Result {
    let (resolved, states) = (page.resolved, page.resolved.shown_states());
    let tree = CallTree::new(resolved, Inlining::Shown, &|row| {
        (resolved.weight_in(states, row) != 0).then_some(row.task)
    });
    let weights = (page.shows_states()).then(|| tree.weights(&resolved.cancel));
    let whole = weights
        .as_ref()
        .map_or(resolved.total(), |_| tree.total(CallTree::ROOT));
    let (least, left_out) = match page.options.top {
        0 => (0, 0),
        top => cut(
            &tree,
            top.saturating_mul(ROWS_PER_TOP),
            least_visible(whole),
        ),
    };
    let nodes = resolved.cancel.steps(tree.depth_first(least));
    let labels = resolved.labels(&mut nodes.filter_map(|(node, _)| match tree.label(node) {
        Label::Function(id) => Some(id),
        _ => None,
    }));

    let calls = (Msg::ColumnTree, Align::Rest);
    match weights {
        Some(_) => page.table(&[&STATES[..], &[calls]].concat())?,
        None => page.table(&[TOTAL, SELF, calls])?,
    }
    for (node, depth) in tree.depth_first(least) {
        let name = match tree.label(node) {
            Label::Task(task) => page.short_task(task),
            Label::Function(id) => labels.in_task(id),
            Label::State(_) => continue,
        };
        let indent = 2 * depth.min(DEEPEST_INDENT);
        let name = match depth {
            ..=DEEPEST_INDENT => format!("{:indent$}{name}", ""),
            _ => format!("{:indent$}[{depth}] {name}", ""),
        };
        if let Some(weights) = &weights {
            page.weighed_row(weights(node), &[&name])?;
        } else {
            let own = Some(tree.own(node, false)).filter(|&own| own != 0);
            let own = own.map(|own| page.share(own)).unwrap_or_default();
            page.row(&[&page.share(tree.total(node)), &own, &name])?;
        }
    }
    match (left_out, &weights) {
        (0, _) => Ok(()),
        (_, Some(_)) => page.remark(Msg::TreeLeftOut, &[&(page.seconds(left_out) + " s")]),
        (_, None) => page.remark(Msg::TreeLeftOut, &[&percent(left_out, whole)]),
    }
}

/// The least total that is shown, and the greatest that is not.
///
/// The `rows` heaviest branches are shown, but none below `floor`. No node outweighs its parent, so
/// they make a tree. An only child is no branch, or a deep chain would use up the rows.
fn cut(tree: &CallTree, rows: usize, floor: u64) -> (u64, u64) {
    let mut heaviest = BinaryHeap::from([(u64::MAX, CallTree::ROOT, false)]);
    let (mut least, mut branches) = (floor, 0);
    while let Some((total, node, is_branch)) = heaviest.pop() {
        if total < least {
            return (least, total);
        }
        branches += usize::from(is_branch);
        if branches == rows {
            least = total;
        }
        for child in tree.children(node) {
            if !matches!(tree.label(child), Label::State(_)) {
                heaviest.push((tree.total(child), child, tree.total(child) != total));
            }
        }
    }
    (least, 0)
}
