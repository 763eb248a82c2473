//! How deep r1 has been in a task's stack.

use super::Tracer;
use std::ops::Range;

#[derive(Default)]
pub struct Depth {
    /// Empty for an interrupt.
    bounds: Range<u32>,
    used: u32,
}

impl Depth {
    pub fn new(bounds: Range<u32>) -> Self {
        Self { bounds, used: 0 }
    }

    /// The bytes that are in use with this r1, and the stack's size.
    pub fn at(&self, stack_pointer: u32) -> Option<(u32, u32)> {
        let Range { start, end } = self.bounds;
        (self.bounds.contains(&stack_pointer)).then(|| (end - stack_pointer, end - start))
    }
}

impl Tracer {
    /// Whether anything is made of [`reach`](Self::reach).
    pub fn follows_depth(&self) -> bool {
        self.timeline.is_some()
    }

    /// Notes a value that r1 has, or gets in the block that is about to run.
    pub fn reach(&mut self, stack_pointer: u32) {
        let depth = &mut self.shadow.depth;
        if let Some((used, size)) = depth.at(stack_pointer).filter(|it| it.0 > depth.used) {
            depth.used = used;
            self.note(format_args!("deepest {used} {size}"));
        }
    }
}
