//! What really ran: a shadow call stack for each task, kept from the branches that it takes.
//!
//! It never reads the guest's stack, and shares no code with the profiler, so it can judge it.
//! A call pushes a frame, a return pops it, and a jump into another function replaces it. Where a
//! return goes elsewhere, the stack pointer tells a `longjmp` from a switch of coroutines.

mod addresses;
mod allocators;
mod back_chain;
mod blocks;
pub mod depth;
pub mod symbols;
pub mod timeline;
mod tree;

use crate::Options;
use crate::cpu::decode::Exit;
use crate::memory::Memory;
use addresses::Addresses;
use allocators::Level;
use blocks::{Blocks, OpenCall};
use depth::Depth;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;
use symbols::{CodeMap, Function, Role};
use timeline::Timeline;
use tree::{FunctionId, NodeId, Tree};

/// How many of a task's suspended coroutines are remembered.
const MAX_PARKED: usize = 1024;

/// A function, and the addresses that it has while it is loaded.
#[derive(Clone, Copy)]
struct Place {
    function: FunctionId,
    start: u32,
    end: u32,
    /// If it allocates or frees, and blocks are followed.
    level: Option<Level>,
}

impl Place {
    fn contains(self, pc: u32) -> bool {
        (self.start..self.end).contains(&pc)
    }
}

#[derive(Clone, Copy)]
struct Frame {
    node: NodeId,
    place: Place,
    return_address: u32,
    /// The stack pointer on entry, which it is again on return.
    stack_pointer: u32,
}

/// The shadow stack of one task, command or interrupt.
#[derive(Default)]
pub struct Shadow {
    root: NodeId,
    frames: Vec<Frame>,
    /// The stacks of coroutines that are not running.
    parked: Vec<Vec<Frame>>,
    /// How the last block ended, and the address after it.
    exit: Exit,
    next: u32,
    allocating: Option<OpenCall>,
    pub depth: Depth,
}

/// How many of `frames` are left if control arrives at `pc` by returning or unwinding.
fn depth_after_unwinding(frames: &[Frame], pc: u32, stack_pointer: u32) -> Option<usize> {
    (1..frames.len()).rev().find(|&depth| {
        let (caller, callee) = (frames[depth - 1], frames[depth]);
        // Since the `setjmp`, the caller may have grown its frame with `alloca`.
        let in_frame = stack_pointer == callee.stack_pointer
            || (callee.stack_pointer..caller.stack_pointer).contains(&stack_pointer)
                && caller.stack_pointer - callee.stack_pointer < 0x1000;
        caller.place.contains(pc) && in_frame
    })
}

pub struct Tracer {
    code: Rc<RefCell<CodeMap>>,
    tree: Tree,
    places: FxHashMap<u32, Place>,
    /// The stack of whatever is running.
    pub shadow: Shadow,
    pub sampling: bool,
    samples: Vec<NodeId>,
    back_chains: Vec<NodeId>,
    timeline: Option<Timeline>,
    addresses: Option<Addresses>,
    blocks: Option<Blocks>,
    /// The level of the function that has just been entered.
    entered: Option<Level>,
}

impl Tracer {
    pub fn new(code: Rc<RefCell<CodeMap>>, memory: Rc<Memory>, options: &Options) -> Self {
        let has_blocks = options.truth_memory.is_some() || options.truth_timeline.is_some();
        Self {
            code,
            tree: Tree::default(),
            places: FxHashMap::default(),
            shadow: Shadow::default(),
            sampling: false,
            samples: Vec::new(),
            back_chains: Vec::new(),
            timeline: options.truth_timeline.is_some().then(Timeline::default),
            addresses: options.truth_addresses.is_some().then(Addresses::default),
            blocks: has_blocks.then(|| Blocks::new(memory)),
            entered: None,
        }
    }

    /// A stack under the name of a task, which starts at `pc`.
    pub fn new_shadow(&mut self, task: &str, own: bool, pc: u32) -> Shadow {
        let task = self.tree.intern(Function {
            frame: task.into(),
            role: Role::Plain,
            own,
        });
        let running = std::mem::take(&mut self.shadow);
        self.shadow.root = self.tree.child(None, task);
        self.push(pc, 0, 0);
        std::mem::replace(&mut self.shadow, running)
    }

    /// Forgets the cached functions of addresses. Call it when code has been loaded or unloaded.
    pub fn forget_places(&mut self) {
        self.places.clear();
        self.addresses.iter_mut().for_each(Addresses::forget_places);
    }

    fn node(&self) -> NodeId {
        let top = self.shadow.frames.last();
        top.map_or(self.shadow.root, |frame| frame.node)
    }

    fn place(&mut self, pc: u32) -> Place {
        *self.places.entry(pc).or_insert_with(|| {
            let (function, addresses) = self.code.borrow_mut().function_at(pc);
            if let Some(timeline) = self.timeline.as_mut().filter(|_| !function.own)
                && let Some(offset) = self.code.borrow().offset(addresses.start)
            {
                timeline.note(format_args!("function {offset} {}", function.frame));
            }
            let level = || blocks::level(&function.frame, pc, &mut self.code.borrow_mut());
            Place {
                level: self.blocks.is_some().then(level).flatten(),
                function: self.tree.intern(function),
                start: addresses.start,
                end: addresses.end,
            }
        })
    }

    fn push(&mut self, pc: u32, return_address: u32, stack_pointer: u32) {
        let place = self.place(pc);
        let node = self.tree.child(Some(self.node()), place.function);
        if pc == place.start {
            self.tree.enter(node);
            self.entered = place.level;
            if let Some(timeline) = &mut self.timeline {
                timeline.enter(&self.tree, node);
            }
        }
        self.shadow.frames.push(Frame {
            node,
            place,
            return_address,
            stack_pointer,
        });
    }

    fn is_in_caller(&self, pc: u32) -> bool {
        matches!(&self.shadow.frames[..], [.., caller, _] if caller.place.contains(pc))
    }

    /// Follows control to `pc` where it neither called nor returned in the usual way.
    #[cold]
    fn unwind_or_switch(&mut self, pc: u32, stack_pointer: u32) {
        let Shadow { frames, parked, .. } = &mut self.shadow;
        if let Some(depth) = depth_after_unwinding(frames, pc, stack_pointer) {
            return frames.truncate(depth);
        }
        let resumed = parked.iter().enumerate().rev().find_map(|(index, frames)| {
            Some((index, depth_after_unwinding(frames, pc, stack_pointer)?))
        });
        parked.push(std::mem::take(frames));
        if let Some((index, depth)) = resumed {
            *frames = parked.remove(index);
            return frames.truncate(depth);
        }
        if parked.len() > MAX_PARKED {
            parked.remove(1);
        }
        self.push(pc, 0, stack_pointer);
    }

    /// Follows control from the end of the last block to `pc`. `register` reads one by its number.
    #[inline(never)]
    pub fn arrive(&mut self, pc: u32, register: impl Fn(u32) -> u32) {
        self.follow(pc, || register(1));
        let (Some(blocks), depth) = (&mut self.blocks, self.shadow.frames.len()) else {
            return;
        };
        let open = &mut self.shadow.allocating;
        if let Some(call) = open.take_if(|it| it.depth > depth) {
            blocks.leave(call, register(3), &mut self.timeline);
        }
        if let (Some(level), Some(top)) = (self.entered.take(), self.shadow.frames.last()) {
            blocks.enter(
                (level, top.node, depth),
                &register,
                open,
                (&self.tree, &mut self.timeline),
            );
        }
    }

    #[inline(always)]
    fn follow(&mut self, pc: u32, stack_pointer: impl Fn() -> u32) {
        let (exit, next) = (std::mem::take(&mut self.shadow.exit), self.shadow.next);
        let Some(&top) = self.shadow.frames.last() else {
            return self.push(pc, 0, stack_pointer());
        };
        let within = top.place.contains(pc);
        if within && (pc == next || matches!(exit, Exit::Direct | Exit::Indirect)) {
            // A branch within the function, or a conditional call or return that was not taken.
            if exit != Exit::Return || pc != top.return_address {
                return;
            }
        }
        let stack_pointer = if exit == Exit::Direct {
            top.stack_pointer
        } else {
            stack_pointer()
        };
        let balanced = stack_pointer == top.stack_pointer;
        match exit {
            // Old position-independent code returns from its offset table with `blrl`.
            Exit::Return | Exit::Call if balanced && pc == top.return_address => {
                self.shadow.frames.pop();
            }
            // `_mcount` has put its caller's return address back in LR, and so returns with `bctr`.
            Exit::Indirect if balanced && pc == top.return_address && self.is_in_caller(pc) => {
                self.shadow.frames.pop();
            }
            Exit::Call => self.push(pc, next, stack_pointer),
            Exit::Direct | Exit::Indirect if balanced => {
                self.shadow.frames.pop();
                self.push(pc, top.return_address, stack_pointer);
            }
            _ => self.unwind_or_switch(pc, stack_pointer),
        }
    }

    /// Notes that `count` instructions run from `pc`, and how they end.
    #[inline(always)]
    pub fn block(&mut self, pc: u32, count: u32, exit: Exit, register: impl Fn(u32) -> u32) {
        let within = |top: &Frame| top.place.contains(pc);
        if self.shadow.exit != Exit::Direct || !self.shadow.frames.last().is_some_and(within) {
            self.arrive(pc, register);
        }
        self.spend(count.into());
        if let Some(addresses) = self.addresses.as_mut().filter(|_| self.sampling) {
            addresses.count(pc, count, &self.code.borrow());
        }
        (self.shadow.exit, self.shadow.next) = (exit, pc + 4 * count);
    }

    /// Notes that a load or a store has stopped the last block before its closing branch.
    pub fn leave_block_early(&mut self) {
        self.shadow.exit = Exit::Direct;
    }

    /// Counts instructions in the current function.
    #[inline(always)]
    pub fn spend(&mut self, instructions: u64) {
        let node = self.node();
        self.tree.count(node, instructions, self.sampling);
        if let Some(timeline) = &mut self.timeline {
            timeline.spend(&self.tree, node, instructions);
        }
    }

    /// Adds an event to the timeline, if one is being kept.
    pub fn note(&mut self, event: std::fmt::Arguments) {
        if let Some(timeline) = &mut self.timeline {
            timeline.note(event);
        }
    }

    pub fn take_timeline(&mut self) -> String {
        self.timeline
            .take()
            .map_or_else(String::new, Timeline::finish)
    }

    /// How often each instruction of a file ran while sampling was on.
    pub fn addresses(&self) -> Option<String> {
        self.addresses.as_ref().map(Addresses::lines)
    }

    /// What each stack has allocated.
    pub fn allocations(&mut self) -> Option<String> {
        Some(self.blocks.as_mut()?.lines(&self.tree))
    }

    /// Notes a sampling interrupt that found `shadow` running.
    pub fn sample(&mut self, shadow: &Shadow) {
        let top = shadow.frames.last();
        self.samples
            .push(top.map_or(shadow.root, |frame| frame.node));
    }

    /// The folded stacks of the profiler, or of everything else.
    pub fn folded(&self, own: bool) -> String {
        self.tree.folded_instructions(own)
    }

    /// How often each stack's innermost function was entered, outside the profiler.
    pub fn folded_calls(&self) -> String {
        self.tree.folded_entries()
    }

    /// One folded line for each sample, in order.
    pub fn folded_samples(&self) -> String {
        self.folded_in_order(&self.samples)
    }

    fn folded_in_order(&self, nodes: &[NodeId]) -> String {
        let mut lines = FxHashMap::default();
        let mut text = String::new();
        for &node in nodes {
            text += lines
                .entry(node)
                .or_insert_with(|| self.tree.line(node) + " 1\n")
                .as_str();
        }
        text
    }
}
