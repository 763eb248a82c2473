//! All that happened, in order: which stack ran for how long, and the events in between.
//!
//! The other files of the truth are sums. From this one a reader can make any sum of any part of a
//! run. `docs/simulator.md` describes its lines.

use super::tree::{NodeId, Tree};
use rustc_hash::FxHashSet;
use std::fmt::{Arguments, Write};

/// How the file begins.
pub const HEADER: &str = "timeline ";

#[derive(Default)]
pub struct Timeline {
    text: String,
    /// The stack whose line has not been written yet, and its instructions so far.
    open: Option<(NodeId, u64)>,
    /// Whether that stack's innermost function has just been called.
    is_entry: bool,
    described: FxHashSet<NodeId>,
    /// The profiler's instructions that have not been written yet. Its stacks are left out.
    own: u64,
}

impl Timeline {
    #[inline(always)]
    pub fn spend(&mut self, tree: &Tree, node: NodeId, instructions: u64) {
        match &mut self.open {
            Some((open, count)) if *open == node => *count += instructions,
            None if tree.is_own(node) => self.own += instructions,
            _ => self.change(tree, node, instructions),
        }
    }

    /// Notes a call of a stack's innermost function, or a jump to its start.
    pub fn enter(&mut self, tree: &Tree, node: NodeId) {
        if !tree.is_own(node) {
            self.change(tree, node, 0);
            self.is_entry = true;
        }
    }

    #[inline(never)]
    fn change(&mut self, tree: &Tree, node: NodeId, instructions: u64) {
        self.flush();
        if tree.is_own(node) {
            self.own = instructions;
            return;
        }
        if self.described.insert(node) {
            _ = writeln!(self.text, "stack {node} {}", tree.line(node));
        }
        self.open = Some((node, instructions));
    }

    fn flush(&mut self) {
        if let Some((node, count)) = self.open.take() {
            let is_entry = std::mem::take(&mut self.is_entry);
            let word = if is_entry { "enter" } else { "run" };
            _ = writeln!(self.text, "{word} {node} {count}");
        }
        if self.own > 0 {
            _ = writeln!(self.text, "own {}", std::mem::take(&mut self.own));
        }
    }

    /// Adds a line for something that happens now.
    pub fn note(&mut self, event: Arguments) {
        self.flush();
        _ = writeln!(self.text, "{event}");
    }

    pub fn finish(mut self) -> String {
        self.flush();
        self.text
    }
}
