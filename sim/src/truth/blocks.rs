//! Which stack has allocated each block, and which blocks are still held.
//!
//! It reads the registers where an allocating function is entered and left, whether that is modelled or real code. A
//! block counts at the outermost such call.

use super::allocators::{Deed, Level, deed};
use super::symbols::CodeMap;
use super::timeline::Timeline;
use super::tree::{NodeId, Tree};
use crate::memory::Memory;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::rc::Rc;

const C_LIBRARIES: [&str; 2] = ["newlib.library", "clib4.library"];
/// A program has clib2 if it has a function whose name begins so.
const OF_CLIB2: &str = "__free_memory";
const IN_CLIB2: [&str; 4] = ["malloc", "calloc", "realloc", "free"];

/// The level at which the function of this frame, at this address, allocates or frees.
pub fn level(frame: &str, address: u32, code: &mut CodeMap) -> Option<Level> {
    let (module, name) = frame.split_once('`')?;
    let level = if module == "kernel" {
        Level::Exec
    } else {
        Level::C
    };
    deed(level, name, [0; 3])?;
    let is_in_clib2 = IN_CLIB2.contains(&name) && code.has_function(address, OF_CLIB2);
    (level == Level::Exec || C_LIBRARIES.contains(&module) || is_in_clib2).then_some(level)
}

/// An allocating call that has not returned.
pub struct OpenCall {
    /// How many frames the shadow stack has while it runs.
    pub depth: usize,
    node: NodeId,
    level: Level,
    deed: Deed,
    /// The block that it may move.
    moved: Option<Block>,
}

#[derive(Clone, Copy)]
struct Block {
    number: u64,
    node: NodeId,
    size: u32,
    pool: u32,
}

#[derive(Clone, Copy, Default)]
struct Sums {
    allocations: u64,
    allocated: u64,
    peak: u64,
    left: u64,
}

pub struct Blocks {
    memory: Rc<Memory>,
    live: FxHashMap<(Level, u32), Block>,
    count: u64,
    sums: FxHashMap<NodeId, Sums>,
    held: u64,
    most_held: u64,
    /// Nothing has been freed since `most_held` was reached, so no stack has its `peak` yet.
    is_at_peak: bool,
}

impl Blocks {
    pub fn new(memory: Rc<Memory>) -> Self {
        Self {
            memory,
            live: FxHashMap::default(),
            count: 0,
            sums: FxHashMap::default(),
            held: 0,
            most_held: 0,
            is_at_peak: false,
        }
    }

    /// Follows the entry of a function that has a [`level`]. `open` is the call that it may lie within.
    pub fn enter(
        &mut self,
        (level, node, depth): (Level, NodeId, usize),
        register: &dyn Fn(u32) -> u32,
        open: &mut Option<OpenCall>,
        (tree, timeline): (&Tree, &mut Option<Timeline>),
    ) -> Option<()> {
        let (module, name) = tree.frame(node).split_once('`')?;
        let first = if level == Level::Exec { 4 } else { 3 };
        let deed = deed(level, name, [0, 1, 2].map(|it| register(first + it)))?;
        let in_pool = |_: &_, block: &mut Block| block.pool == deed.empties;
        let mut gone = Vec::from_iter(self.live.remove(&(level, deed.frees)));
        if deed.empties != 0 {
            gone.extend(self.live.extract_if(in_pool).map(|it| it.1));
        }
        gone.into_iter().for_each(|it| self.free(it, timeline));
        // What a C library takes for itself is seen where it takes that from exec.
        let is_its_own = C_LIBRARIES.contains(&module) && tree.callers_module(node) == Some(module);
        if deed.gives.is_some() && open.is_none() && !is_its_own && !tree.is_own(node) {
            *open = Some(OpenCall {
                depth,
                node,
                level,
                moved: self.live.remove(&(level, deed.moves)),
                deed,
            });
        }
        Some(())
    }

    pub fn leave(
        &mut self,
        call: OpenCall,
        result: u32,
        timeline: &mut Option<Timeline>,
    ) -> Option<()> {
        let (address, size) = call.deed.gives?.block(result, &self.memory);
        match call.moved {
            Some(old) if address != 0 || size == 0 => self.free(old, timeline),
            Some(old) => _ = self.live.insert((call.level, call.deed.moves), old),
            None => {}
        }
        (address != 0).then_some(())?;
        self.count += 1;
        let (number, node, pool) = (self.count, call.node, call.deed.pool);
        self.live.insert(
            (call.level, address),
            Block {
                number,
                node,
                size,
                pool,
            },
        );
        let sums = self.sums.entry(node).or_default();
        sums.allocations += 1;
        sums.allocated += u64::from(size);
        sums.left += u64::from(size);
        self.held += u64::from(size);
        if self.held > self.most_held {
            (self.most_held, self.is_at_peak) = (self.held, true);
        }
        let level = if call.level == Level::C { "c" } else { "exec" };
        timeline
            .as_mut()?
            .note(format_args!("block {number} {node} {size} {level}"));
        Some(())
    }

    fn free(&mut self, block: Block, timeline: &mut Option<Timeline>) {
        self.note_peak();
        self.sums.entry(block.node).or_default().left -= u64::from(block.size);
        self.held -= u64::from(block.size);
        if let Some(timeline) = timeline {
            timeline.note(format_args!("freed {}", block.number));
        }
    }

    fn note_peak(&mut self) {
        if std::mem::take(&mut self.is_at_peak) {
            self.sums.values_mut().for_each(|it| it.peak = it.left);
        }
    }

    /// A line for each stack: its allocations, their bytes, those held at the peak and those left, and then the stack.
    pub fn lines(&mut self, tree: &Tree) -> String {
        self.note_peak();
        let mut lines = BTreeMap::<String, [u64; 4]>::new();
        for (&node, sums) in &self.sums {
            let line = lines.entry(tree.line(node)).or_default();
            for (sum, value) in
                line.iter_mut()
                    .zip([sums.allocations, sums.allocated, sums.peak, sums.left])
            {
                *sum += value;
            }
        }
        let line = |(stack, [a, b, c, d]): (String, [u64; 4])| format!("{a} {b} {c} {d} {stack}\n");
        String::from_iter(lines.into_iter().map(line))
    }
}
