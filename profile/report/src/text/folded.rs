//! Folded stacks, for flame graph tools.

use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::fmt::{self, Write};

use hieronymus_recording::TaskId;

use crate::analysis::tree::{CallTree, TreeLabel};
use crate::model::resolved::Resolved;
use crate::model::resolved::paths::Inlining;
use crate::text::{folded_frame, folded_task};

pub fn print(resolved: &Resolved, out: &mut dyn Write) -> fmt::Result {
    let inlining = match resolved.options.inlined {
        true => Inlining::Shown,
        false => Inlining::Hidden,
    };
    let first = first_of_name(resolved);
    let tree = CallTree::new(resolved, inlining, &|row| Some(first[row.task.0 as usize]));
    let mut line = String::new();
    // Where each frame of the line ends.
    let mut ends = Vec::new();
    for (node, depth) in tree.depth_first(0) {
        if !resolved.cancel.allows_long_step() {
            return Err(fmt::Error);
        }
        ends.truncate(depth);
        line.truncate(ends.last().copied().unwrap_or(0));
        if depth != 0 {
            line.push(';');
        }
        line += &match tree.label(node) {
            TreeLabel::Task(task) => folded_task(resolved.profile.task_name(task)),
            TreeLabel::Function(id) => folded_frame(&resolved.functions.qualified_name(id)),
            TreeLabel::State(state) => state.keyword().unwrap_or_default().into(),
        };
        ends.push(line.len());
        let weight = tree.own(node, true);
        if weight != 0 {
            writeln!(out, "{line} {weight}")?;
        }
    }
    Ok(())
}

/// By task id: the first task of the same name. A line has no process id, so they share theirs.
fn first_of_name(resolved: &Resolved) -> Vec<TaskId> {
    let name = |id: usize| resolved.profile.task_name(TaskId(id as u32));
    let count = resolved.selection.task_count();
    let order = sort::order(count, &|a, b| name(a).cmp(name(b)));
    let mut first = vec![TaskId(0); count];
    for namesakes in order.chunk_by(|&a, &b| name(a as usize) == name(b as usize)) {
        for &id in namesakes {
            first[id as usize] = TaskId(namesakes[0]);
        }
    }
    first
}
