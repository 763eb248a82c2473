//! Gives each distinct stack one id, in twelve bytes.

use alloc::boxed::Box;
use alloc::vec::Vec;

use hieronymus_recording::{Event, Frame, ModuleId, NoModule, Stack, StackId};

/// The memory limit. Beyond it a new stack keeps only its innermost frame, under `?merged`.
const MOST_STACKS: u32 = 300_000;
/// Room for those, beyond which a new stack is only `?merged`.
const MOST_WITH_MERGED: u32 = MOST_STACKS + 30_000;

const BUCKETS: usize = 1 << 16;
/// Nodes come in pages, so that growing never needs twice their memory.
const PAGE: usize = 4096;
const ID_BITS: u32 = 20;
const ID_MASK: u32 = (1 << ID_BITS) - 1;

/// Ends a bucket's list. It lies beyond every page, so that one check finds both.
const NONE: u32 = ID_MASK;

/// Two stack ids take twenty bits each, and the module's the twelve above each of them.
#[derive(Clone, Copy, Default)]
struct Node {
    callers_and_module: u32,
    offset: u32,
    next_and_module: u32,
}

impl Node {
    /// One that is the last in its bucket.
    #[inline(always)]
    fn of(callers: StackId, frame: Frame) -> Self {
        Self {
            callers_and_module: callers.0 | frame.module.0 << ID_BITS,
            offset: frame.offset,
            next_and_module: (frame.module.0 >> (32 - ID_BITS)) << ID_BITS,
        }
    }

    #[inline(always)]
    fn bucket(&self) -> usize {
        const SCATTER: u32 = 0x9e37_79b1;
        let hash = self.callers_and_module.wrapping_mul(SCATTER) ^ self.offset;
        (hash.wrapping_mul(SCATTER) >> 16) as usize
    }
}

#[derive(Clone, Copy)]
pub struct KnownStacks<'a> {
    buckets: &'a [u32; BUCKETS],
    pages: &'a [Box<[Node; PAGE]>],
}

impl<'a> KnownStacks<'a> {
    #[inline(always)]
    fn node(self, id: u32) -> Option<&'a Node> {
        let page = self.pages.get(id as usize / PAGE)?;
        Some(&page[id as usize % PAGE])
    }

    /// The stack of `frame` below `callers`, if it has been met.
    #[inline(always)]
    pub fn find(self, callers: StackId, frame: Frame) -> Option<StackId> {
        let wanted = Node::of(callers, frame);
        let mut id = self.buckets[wanted.bucket()];
        loop {
            let node = self.node(id)?;
            let next = node.next_and_module ^ wanted.next_and_module;
            let differs = (node.callers_and_module ^ wanted.callers_and_module)
                | (node.offset ^ wanted.offset)
                | next >> ID_BITS;
            if differs == 0 {
                return Some(StackId(id));
            }
            id = next & ID_MASK;
        }
    }
}

pub struct Stacks {
    /// The first stack of each hash value, or [`NONE`].
    buckets: Box<[u32; BUCKETS]>,
    pages: Vec<Box<[Node; PAGE]>>,
    count: u32,
}

/// An array that is never on the stack.
pub fn boxed_array<T: Clone, const N: usize>(value: T) -> Box<[T; N]> {
    alloc::vec![value; N]
        .try_into()
        .unwrap_or_else(|_| unreachable!("it has that length"))
}

impl Stacks {
    pub fn new() -> Self {
        Self {
            buckets: boxed_array(NONE),
            pages: Vec::new(),
            count: 0,
        }
    }

    /// A way to look stacks up, which a loop can keep in registers.
    #[inline(always)]
    pub fn known(&self) -> KnownStacks<'_> {
        KnownStacks {
            buckets: &self.buckets,
            pages: &self.pages,
        }
    }

    /// The stack of `frame` below `callers`, or `None` if it is new and memory is at its limit.
    #[inline(always)]
    pub fn extend(
        &mut self,
        callers: StackId,
        frame: Frame,
        events: &mut Vec<Event>,
    ) -> Option<StackId> {
        self.extend_within(MOST_STACKS, callers, frame, events)
    }

    /// Stands for a stack that there is no room for.
    #[cold]
    pub fn merged(&mut self, innermost: Frame, events: &mut Vec<Event>) -> StackId {
        let root = self
            .extend_within(
                MOST_WITH_MERGED + 1,
                StackId::EMPTY,
                NoModule::Merged.frame(),
                events,
            )
            .unwrap_or_default();
        self.extend_within(MOST_WITH_MERGED, root, innermost, events)
            .unwrap_or(root)
    }

    #[inline(always)]
    fn extend_within(
        &mut self,
        most: u32,
        callers: StackId,
        frame: Frame,
        events: &mut Vec<Event>,
    ) -> Option<StackId> {
        // The newest stack has none below it yet.
        let is_newest = callers.0 == self.count;
        let known = (!is_newest).then(|| self.known().find(callers, frame));
        known
            .flatten()
            .or_else(|| (self.count < most).then(|| self.add(callers, frame, events)))
    }

    #[inline(never)]
    fn add(&mut self, callers: StackId, frame: Frame, events: &mut Vec<Event>) -> StackId {
        self.count += 1;
        let (at, mut node) = (self.count as usize, Node::of(callers, frame));
        node.next_and_module |= core::mem::replace(&mut self.buckets[node.bucket()], self.count);
        if at / PAGE == self.pages.len() {
            self.pages.push(boxed_array(Node::default()));
        }
        self.pages[at / PAGE][at % PAGE] = node;
        let id = StackId(self.count);
        events.push(Event::Stack(Stack { id, callers, frame }));
        id
    }

    /// The module of a stack's outermost frame.
    pub fn outermost_module(&self, stack: StackId) -> ModuleId {
        let mut module = ModuleId::NONE;
        let mut id = stack.0;
        while let Some(node) = self.known().node(id).filter(|_| id != 0) {
            module.0 = node.callers_and_module >> ID_BITS
                | (node.next_and_module >> ID_BITS) << (32 - ID_BITS);
            id = node.callers_and_module & ID_MASK;
        }
        module
    }
}
