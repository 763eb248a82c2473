//! A function's weight at each of its instructions.

use std::collections::BTreeMap;

use hieronymus_recording::{Frame, ModuleId};
use hieronymus_report::number::percent;
use hieronymus_report::{FunctionId, Kind, Resolved};

use crate::stack_tree::{self, StackTree};

/// The weight at an instruction or a line.
#[derive(Clone, Copy, Default)]
pub struct Weights {
    pub own: u64,
    /// Its own weight, and that of the call that it makes.
    pub total: u64,
}

impl Weights {
    pub fn add(&mut self, other: Self) {
        self.own += other.own;
        self.total += other.total;
    }

    /// Two columns of shares, blank where there is nothing.
    pub fn columns(self, whole: u64) -> String {
        let share = |part| match part {
            0 => String::new(),
            _ => percent(part, whole),
        };
        format!("{:>6} {:>6}", share(self.own), share(self.total))
    }
}

#[derive(Default)]
pub struct FunctionWeights {
    /// The function's module; any one of them, if its file was loaded several times.
    pub module: ModuleId,
    pub by_offset: BTreeMap<u32, Weights>,
    pub sum: Weights,
}

impl FunctionWeights {
    /// A stack counts once, where it is innermost in the function, so that the instructions add up
    /// to the sum.
    pub fn of(resolved: &Resolved, id: FunctionId) -> Self {
        let functions = &resolved.functions;
        let is_inlined = functions[id].kind == Kind::Inlined;
        let has_it = |frame: Frame| match is_inlined {
            true => functions.inlined_at(frame).any(|call| call == id),
            false => functions.of(frame) == id,
        };
        // As in `report --inlined`, what was inlined into an inlined call is not that call's self.
        let is_innermost = |frame: Frame| {
            let shown = functions
                .inlined_at(frame)
                .filter(|&it| !resolved.hides(it));
            !is_inlined || shown.last() == Some(id)
        };
        let tree = StackTree::of_frames(resolved);
        // Each node's innermost frame in the function, and whether that is the node's own.
        let found = stack_tree::inherit(&tree.nodes, |above: Option<Option<_>>, &frame| {
            let above = above.flatten().map(|(frame, _)| (frame, false));
            has_it(frame).then_some((frame, true)).or(above)
        });
        let mut weights = Self::default();
        for (row, node) in tree.weights {
            if resolved.counted().contains(row.state)
                && let Some((frame, is_here)) = found[node as usize]
            {
                let is_own = is_here && is_innermost(frame);
                let here = Weights {
                    own: if is_own { row.weight } else { 0 },
                    total: row.weight,
                };
                weights.by_offset.entry(frame.offset).or_default().add(here);
                weights.sum.add(here);
                weights.module = frame.module;
            }
        }
        weights
    }
}
