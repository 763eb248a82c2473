//! The path of one stack after another, for the cost of the frames in which they differ.

use alloc::vec::Vec;
use core::mem;

use hieronymus_recording::{NoModule, Stack, StackId};

use super::Resolved;
use super::function::FunctionId;
use super::functions::Functions;
use super::paths::Inlining;
use crate::model::state::StackWeight;

/// A frame that the cursor is in, and the path's length and last function before it.
struct Entered {
    stack: Stack,
    length: usize,
    last: Option<FunctionId>,
}

pub struct Cursor<'a> {
    resolved: &'a Resolved<'a>,
    inlining: Inlining,
    /// The outermost first, so their ids rise.
    entered: Vec<Entered>,
    path: Vec<FunctionId>,
    /// How many functions at the start of the path are as they were when it was last read.
    unchanged: usize,
    /// The path of a stack that is empty, or wholly hidden.
    only: [FunctionId; 1],
}

impl<'a> Cursor<'a> {
    pub fn new(resolved: &'a Resolved<'a>, inlining: Inlining) -> Self {
        Self {
            resolved,
            inlining,
            entered: Vec::new(),
            path: Vec::new(),
            unchanged: 0,
            only: [Functions::no_module(NoModule::NoPc)],
        }
    }

    /// Goes to any stack.
    pub fn move_to(&mut self, id: StackId) {
        let is_entered = |id| (self.entered.binary_search_by_key(&id, |it| it.stack.id)).is_ok();
        let frames = self.resolved.profile.frames(id);
        let new = Vec::from_iter(frames.take_while(|it| it.id == id || !is_entered(it.id)));
        if new.is_empty() {
            self.leave_for(StackId::EMPTY);
        }
        new.into_iter().rev().for_each(|stack| self.enter(stack));
    }

    /// Goes to a stack whose callers are the present stack, or callers of that.
    pub fn enter(&mut self, stack: Stack) {
        self.leave_for(stack.callers);
        let (length, last) = (self.path.len(), self.path.last().copied());
        self.entered.push(Entered {
            stack,
            length,
            last,
        });
        let Resolved {
            paths, functions, ..
        } = self.resolved;
        paths.enter(functions, &stack, self.inlining, &mut self.path);
        if last.is_some_and(|last| self.path[length - 1] != last) {
            self.unchanged = self.unchanged.min(length - 1);
        }
    }

    fn leave_for(&mut self, callers: StackId) {
        while let Some(Entered { length, last, .. }) =
            self.entered.pop_if(|it| it.stack.id != callers)
        {
            self.path.truncate(length);
            self.unchanged = self.unchanged.min(length);
            if let Some(last) = last.filter(|last| self.path[length - 1] != *last) {
                self.path[length - 1] = last;
                self.unchanged = self.unchanged.min(length - 1);
            }
        }
    }

    /// The [`Resolved::path`] of the present stack, and how many functions at its start are as they
    /// were when it was last read.
    pub fn read(&mut self) -> (&[FunctionId], usize) {
        let unchanged = mem::replace(&mut self.unchanged, self.path.len());
        if !self.path.is_empty() {
            return (&self.path, unchanged);
        }
        let frame = self
            .entered
            .last()
            .map_or(NoModule::NoPc.frame(), |it| it.stack.frame);
        self.only = [self.resolved.functions.of(frame)];
        (&self.only, 0)
    }
}

impl Resolved<'_> {
    /// Gives each weight that is kept with its [`path`](Self::path), and with how many functions at
    /// the start of that are unchanged since the one before.
    ///
    /// Each frame is named once, so a visitor that looks only at what has changed takes time in
    /// proportion to the stacks, however deep they are.
    pub fn walk(
        &self,
        inlining: Inlining,
        visit: &mut dyn FnMut(StackWeight, &[FunctionId], usize),
    ) {
        let (stacks, mut cursor) = (&self.profile.stacks, Cursor::new(self, inlining));
        if self.other_weights.is_some() {
            return self.kept_of_others().for_each(|samples| {
                cursor.move_to(samples.stack);
                let (path, unchanged) = cursor.read();
                visit(samples, path, unchanged);
            });
        }
        let (next, mut id) = (stacks.depth_first(&self.cancel), StackId::EMPTY);
        loop {
            self.visit_stack(id, &mut |samples| {
                let (path, unchanged) = cursor.read();
                visit(samples, path, unchanged);
            });
            id = next[id.0 as usize];
            if id == StackId::EMPTY || !self.cancel.allows_step() {
                break;
            }
            cursor.enter(stacks.get(id));
        }
    }
}
