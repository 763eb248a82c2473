//! `MEASURE`: puts a figure of memory in the place of the samples' weights.

use alloc::vec::Vec;

use hieronymus_recording::{Site, StackId};

use super::Resolved;
use super::lookup::functions_matching;
use crate::model::profile::memory::amounts::Figure;
use crate::model::state::{StackWeight, State};

impl Resolved<'_> {
    /// `None` if weights are those of samples.
    pub fn measure(&self) -> Option<Figure> {
        self.options.measure
    }

    /// The weight of each site, in order of their ids, whether or not the filters keep it.
    ///
    /// A stack ends at the owner of its blocks, or else all self would be `malloc`'s. It goes further only to
    /// hold what `CALLERS` or a filter names.
    pub fn site_weights(&self, figure: Figure) -> Vec<StackWeight> {
        let (memory, callers) = (self.profile.memory(), self.options.callers.as_deref());
        let named = callers.map(|name| functions_matching(&self.functions, name, &self.cancel));
        let sites = memory.sites().filter(|_| memory.span().is_some());
        Vec::from_iter(self.cancel.steps(sites).map(|sum| StackWeight {
            task: sum.site.task,
            stack: self.up_to_owner(&sum.site, named.as_deref().unwrap_or_default()),
            state: State::Running,
            forbid: false,
            weight: memory.amounts(sum)[figure],
        }))
    }

    /// `is_named` is by function id.
    fn up_to_owner(&self, site: &Site, is_named: &[bool]) -> StackId {
        let callers = self.profile.stacks.get(site.stack).callers;
        let owner = self.counted_caller(&self.counted_path(callers)).function;
        let owner = owner.map(|id| self.functions.outside(id));
        let keeps = |stack| self.selection.keeps(site.task, stack);
        let last = self.profile.frames(site.stack).find(|stack| {
            let function = self.functions.of(stack.frame);
            stack.id != site.stack && Some(function) == owner
                || is_named.get(function.0 as usize) == Some(&true)
                || keeps(stack.id) && !keeps(stack.callers)
        });
        last.map_or(site.stack, |stack| stack.id)
    }
}
