//! `TREE`: the calls from the top down.

use alloc::collections::BinaryHeap;
use alloc::string::String;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;

use super::definition::{Definition, View};
use crate::analysis::column::Cells;
use crate::analysis::namer::Namer;
use crate::analysis::query::Query;
use crate::analysis::table::{LeftOut, Name, Row, Table};
use crate::analysis::tree::{CallTree, TreeLabel};
use crate::model::resolved::paths::Inlining;
use crate::text::number::{least_visible, percent};

pub const TREE: Definition = Definition {
    ids: &["tree"],
    views: &[View::Tree],
    build: tree,
};

/// A tree needs more rows than a table to say as much.
const ROWS_PER_TOP: usize = 2;

/// Each row comes before those that it calls, which are one level deeper. A task's row has no function.
fn tree(query: &Query) -> Vec<Table> {
    let (resolved, states) = (query.resolved, query.resolved.shown_states());
    let tree = CallTree::new(resolved, Inlining::Shown, &|samples| {
        let task = || resolved.group(samples.task).unwrap_or(samples.task);
        (resolved.weight_in(states, samples) != 0).then(task)
    });
    let by_state = query.shows_states().then(|| tree.weights(&resolved.cancel));
    let whole = (by_state.as_ref()).map_or(resolved.total(), |_| tree.total(CallTree::ROOT));
    let (least, left_out) = match query.top {
        0 => (0, 0),
        top => cut(
            &tree,
            top.saturating_mul(ROWS_PER_TOP),
            least_visible(whole),
        ),
    };

    let columns = query.with_state_columns(&[
        ("total", Msg::ColumnTotal, Cells::Share),
        ("self", Msg::ColumnSelf, Cells::ShareUnlessZero),
    ]);
    let mut table = (query.new_table("tree", &["task", "module", "function"], columns))
        .with_label(Msg::ColumnTree, label);
    table.is_nested = true;
    // Waiting and ready time hang under a function as leaves, and are its own if they are counted.
    let is_running_only = !resolved.counted().needs_waits();
    let mut task = Name::None;
    for (node, depth) in resolved.cancel.steps(tree.depth_first(least)) {
        let [module, function] = match tree.label(node) {
            TreeLabel::Task(id) => {
                task = resolved.task_key(id);
                [Name::None, Name::None]
            }
            TreeLabel::Function(id) => query.function_key(id),
            TreeLabel::State(_) => continue,
        };
        let own = tree.own(node, is_running_only);
        let of_task = match task {
            Name::Task(id) => resolved.unfiltered_weights(id).sum(),
            _ => 0,
        };
        let values = match &by_state {
            Some(weights) => query.with_state_values(weights(node), of_task, &[own]),
            None => [query.counted(tree.total(node)), query.counted(own)].into(),
        };
        table.rows.push(Row {
            depth: depth.try_into().unwrap_or(u16::MAX),
            ..Row::new([task.clone(), module, function], values)
        });
    }
    let heaviest_left_out = match by_state {
        Some(_) => query.seconds(left_out) + " s",
        None => percent(left_out, whole),
    };
    table.left_out = (left_out != 0).then(|| LeftOut {
        after: table.rows.len(),
        note: query.note(Msg::TreeLeftOut, &[&heaviest_left_out]),
    });
    Vec::from([table])
}

fn label(namer: &Namer, _: &Table, row: &Row) -> String {
    match row.function {
        Some(id) => namer.functions.in_task(id),
        None => namer.name(row.key.part(0)),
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
            if !matches!(tree.label(child), TreeLabel::State(_)) {
                heaviest.push((tree.total(child), child, tree.total(child) != total));
            }
        }
    }
    (least, 0)
}
