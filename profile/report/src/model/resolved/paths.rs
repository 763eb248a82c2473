//! Turns stacks of frames into paths of functions, without those that `HIDE` drops.

use alloc::vec::Vec;

use hieronymus_recording::{NoModule, Stack, StackId};

use super::function::{FunctionId, Kind};
use super::functions::Functions;
use super::lookup::functions_matching;
use crate::cancel::Cancel;
use crate::model::profile::Profile;
use crate::model::stacks::StackSet;

/// Whether a stack's functions include the calls that the compiler inlined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inlining {
    Shown,
    Hidden,
}

/// What `HIDE` drops. The default drops nothing.
#[derive(Default)]
pub struct Paths {
    /// By function id: whether `HIDE` matches the function.
    hidden_functions: Vec<bool>,
    /// The stacks whose innermost frame is dropped.
    hidden: StackSet,
}

impl Paths {
    pub fn new(
        profile: &Profile,
        functions: &Functions,
        hide: Option<&str>,
        cancel: &Cancel,
    ) -> Self {
        let Some(hide) = hide else {
            return Self::default();
        };
        let hidden_functions = functions_matching(functions, hide, cancel);
        let matches = |id: FunctionId| hidden_functions[id.0 as usize];
        let hidden = profile.stacks.select(cancel, &|stack, hidden| {
            let id = functions.of(stack.frame);
            // Unnamed code goes with the public function that has called it.
            let is_inside = || {
                let caller = functions.of(profile.stacks.get(stack.callers).frame);
                functions.is_private_to(id, caller)
                    && (functions[caller].kind == Kind::Public || !matches(caller))
            };
            matches(id) || hidden.contains(stack.callers) && is_inside()
        });
        Self {
            hidden_functions,
            hidden,
        }
    }

    pub fn hides_nothing(&self) -> bool {
        !self.hidden_functions.contains(&true)
    }

    /// Whether `HIDE` matches a function.
    pub fn hides(&self, id: FunctionId) -> bool {
        self.hidden_functions.get(id.0 as usize) == Some(&true)
    }

    /// The frames of a stack that are not hidden, the innermost first. If all are, there is no
    /// caller to take their time, and the innermost stays.
    pub fn frames(&self, profile: &Profile, stack: StackId) -> impl Iterator<Item = Stack> {
        let is_shown = |stack: &Stack| !self.hidden.contains(stack.id);
        let mut shown = profile.frames(stack).filter(is_shown);
        let first = shown.next().or_else(|| profile.frames(stack).next());
        first.into_iter().chain(shown)
    }

    /// The functions of a stack, the outermost first. There is at least one.
    pub fn path(
        &self,
        profile: &Profile,
        functions: &Functions,
        stack: StackId,
        inlining: Inlining,
    ) -> Vec<FunctionId> {
        let frames: Vec<_> = profile.frames(stack).collect();
        let mut path = Vec::with_capacity(frames.len());
        for stack in frames.iter().rev() {
            self.enter(functions, stack, inlining, &mut path);
        }
        if path.is_empty() {
            let innermost = frames.first().map(|stack| stack.frame);
            path.push(functions.of(innermost.unwrap_or(NoModule::NoPc.frame())));
        }
        path
    }

    /// The last function of a [`path`](Self::path) without inlined calls.
    pub fn innermost(
        &self,
        profile: &Profile,
        functions: &Functions,
        stack: StackId,
    ) -> FunctionId {
        let mut ids = (self.frames(profile, stack)).map(|stack| functions.of(stack.frame));
        let innermost = ids.next().unwrap_or(Functions::no_module(NoModule::NoPc));
        if !functions.is_private_to(innermost, innermost) {
            return innermost;
        }
        match ids.find(|&id| !functions.is_private_to(id, innermost)) {
            Some(id) if functions.is_private_to(innermost, id) => {
                functions.inside(id).unwrap_or(innermost)
            }
            _ => innermost,
        }
    }

    /// Adds a stack's innermost frame to the path of its callers. Unnamed code that a public
    /// function has called in its own module turns that function into its "inside".
    #[inline(always)]
    pub fn enter(
        &self,
        functions: &Functions,
        stack: &Stack,
        inlining: Inlining,
        path: &mut Vec<FunctionId>,
    ) {
        if self.hidden.contains(stack.id) {
            return;
        }
        let id = functions.of(stack.frame);
        if let Some(last) = path.last_mut()
            && functions.is_private_to(id, *last)
            && let Some(inside) = functions.inside(*last)
        {
            return *last = inside;
        }
        path.push(id);
        if inlining == Inlining::Shown {
            for id in functions.inlined_at(stack.frame) {
                if !self.hides(id) {
                    path.push(id);
                }
            }
        }
    }
}
