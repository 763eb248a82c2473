//! Tells quickly which call of the C library, or which call that polls, a stack is in.

use alloc::vec;
use alloc::vec::Vec;

use hieronymus_recording::StackId;

use super::finding::Cause;
use super::running;
use crate::analysis::query::Query;
use crate::model::resolved::Resolved;
use crate::model::resolved::function::FunctionId;

const UNSEEN: u8 = u8::MAX;
const IN_NONE: u8 = u8::MAX - 1;

pub(super) struct HotCalls<'a> {
    resolved: &'a Resolved<'a>,
    calls: Vec<(FunctionId, Vec<Cause>)>,
    /// By stack id: the index of the outermost of `calls` on it. So no frame is named twice.
    outermost: Vec<u8>,
    unseen: Vec<StackId>,
}

impl<'a> HotCalls<'a> {
    /// Only the functions with a total of `least` count.
    pub fn new(query: &Query<'a>, least: u64) -> Self {
        let ids = running::hot_calls(query, &|_, total| total >= least).into_iter();
        let with_causes = |id| (id, running::causes_of_call(query, id).collect());
        let calls = Vec::from_iter(ids.take(IN_NONE.into()).map(with_causes));
        let stacks = if calls.is_empty() {
            1
        } else {
            query.resolved.profile.stacks.len()
        };
        let mut outermost = vec![UNSEEN; stacks as usize];
        outermost[StackId::EMPTY.0 as usize] = IN_NONE;
        Self {
            resolved: query.resolved,
            calls,
            outermost,
            unseen: Vec::new(),
        }
    }

    pub fn causes(&mut self, mut stack: StackId) -> &[Cause] {
        if self.calls.is_empty() {
            return &[];
        }
        let stacks = &self.resolved.profile.stacks;
        while self.outermost[stack.0 as usize] == UNSEEN {
            self.unseen.push(stack);
            stack = stacks.get(stack).callers;
        }
        let mut found = self.outermost[stack.0 as usize];
        while let Some(stack) = self.unseen.pop() {
            if found == IN_NONE {
                let id = self.resolved.functions.of(stacks.get(stack).frame);
                let index = self.calls.iter().position(|call| call.0 == id);
                found = index.map_or(IN_NONE, |index| index as u8);
            }
            self.outermost[stack.0 as usize] = found;
        }
        self.calls
            .get(usize::from(found))
            .map_or(&[], |call| &call.1)
    }
}
