//! Every call stack that has been seen, as a tree, with the instructions run in each.

use super::symbols::{Function, Role};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

pub type NodeId = u32;
pub type FunctionId = u32;

struct Node {
    parent: Option<NodeId>,
    function: FunctionId,
    /// Whether this is the profiler's task, or a stack that passes through its code.
    own: bool,
    instructions: u64,
    entries: u64,
}

#[derive(Default)]
pub struct Tree {
    nodes: Vec<Node>,
    children: FxHashMap<(Option<NodeId>, FunctionId), NodeId>,
    functions: Vec<Function>,
    function_ids: FxHashMap<Function, FunctionId>,
}

impl Tree {
    pub fn intern(&mut self, function: Function) -> FunctionId {
        *self
            .function_ids
            .entry(function)
            .or_insert_with_key(|function| {
                self.functions.push(function.clone());
                self.functions.len() as FunctionId - 1
            })
    }

    /// The stack of `function` called from `parent`. A root's function is the name of a task.
    pub fn child(&mut self, parent: Option<NodeId>, function: FunctionId) -> NodeId {
        *self.children.entry((parent, function)).or_insert_with(|| {
            let inherited = parent.is_some_and(|parent| self.nodes[parent as usize].own);
            self.nodes.push(Node {
                parent,
                function,
                own: inherited || self.functions[function as usize].own,
                instructions: 0,
                entries: 0,
            });
            self.nodes.len() as NodeId - 1
        })
    }

    /// Counts instructions: the profiler's always, the others' while it is sampling.
    #[inline]
    pub fn count(&mut self, node: NodeId, instructions: u64, sampling: bool) {
        let node = &mut self.nodes[node as usize];
        if sampling || node.own {
            node.instructions += instructions;
        }
    }

    #[inline]
    pub fn is_own(&self, node: NodeId) -> bool {
        self.nodes[node as usize].own
    }

    /// A stack's innermost frame.
    pub fn frame(&self, node: NodeId) -> &str {
        &self.functions[self.nodes[node as usize].function as usize].frame
    }

    /// The module of the nearest caller that is in any.
    pub fn callers_module(&self, node: NodeId) -> Option<&str> {
        let parent = |&node: &NodeId| self.nodes[node as usize].parent;
        let callers = std::iter::successors(parent(&node), parent);
        let mut modules = callers.filter_map(|it| Some(self.frame(it).split_once('`')?.0));
        modules.find(|&it| it != "?")
    }

    /// Counts a call of a stack's innermost function, or a jump to its start.
    pub fn enter(&mut self, node: NodeId) {
        self.nodes[node as usize].entries += 1;
    }

    /// A stack as in a folded file, outermost frame first.
    pub fn line(&self, leaf: NodeId) -> String {
        let node = |id: NodeId| &self.nodes[id as usize];
        let mut frames = Vec::new();
        let mut inside = false;
        for node in std::iter::successors(Some(node(leaf)), |at| at.parent.map(node)) {
            let function = &self.functions[node.function as usize];
            let hidden = inside || function.role == Role::Launcher && !frames.is_empty();
            if !hidden {
                let frame = function.frame.replace(';', ":");
                frames.push(frame.replace(char::is_control, "?"));
            }
            inside = function.role == Role::Inside;
        }
        frames.reverse();
        frames.join(";")
    }

    /// The folded stacks of the profiler, or of everything else.
    pub fn folded_instructions(&self, own: bool) -> String {
        self.folded(own, |node| node.instructions)
    }

    pub fn folded_entries(&self) -> String {
        self.folded(false, |node| node.entries)
    }

    fn folded(&self, own: bool, count: fn(&Node) -> u64) -> String {
        let mut lines = BTreeMap::<String, u64>::new();
        for (id, node) in self.nodes.iter().enumerate() {
            if node.own == own && count(node) > 0 {
                *lines.entry(self.line(id as NodeId)).or_default() += count(node);
            }
        }
        lines
            .iter()
            .map(|(line, count)| format!("{line} {count}\n"))
            .collect()
    }
}
