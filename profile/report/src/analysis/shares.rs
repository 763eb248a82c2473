//! The shares of modules and functions.

use alloc::vec;
use alloc::vec::Vec;

use hieronymus_recording::{ModuleId, NoModule};

use crate::model::resolved::Resolved;
use crate::model::resolved::function::FunctionId;
use crate::model::resolved::functions::Functions;
use crate::model::resolved::paths::Inlining;
use crate::model::state::{StackWeight, State, States};

/// The frames that stand in place of callers which are not known.
pub const CUT: [NoModule; 5] = [
    NoModule::Caller,
    NoModule::Cut,
    NoModule::Merged,
    NoModule::BadStack,
    NoModule::Lost,
];

/// The weight of a function or module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share<Id> {
    pub id: Id,
    /// Self: the weight of the samples in which it was the innermost.
    pub own: u64,
    /// The weight of the samples that have it anywhere on the stack. Recursion counts once.
    pub total: u64,
}

/// Everything that was on a counted stack, in order of self and then of total.
pub struct Shares {
    pub functions: Vec<Share<FunctionId>>,
    pub modules: Vec<Share<ModuleId>>,
}

impl Resolved<'_> {
    /// The shares of functions and modules. Idle time is in neither.
    pub fn shares(&self, inlining: Inlining) -> Shares {
        self.shares_of(self.counted(), inlining)
    }

    /// The same for other states than the counted ones.
    pub fn shares_of(&self, states: States, inlining: Inlining) -> Shares {
        self.shares_by(inlining, &|samples, _| self.weight_in(states, samples))
    }

    /// The counted shares of only those stacks that lack some of their callers.
    pub(crate) fn shares_of_cut_stacks(&self) -> Shares {
        let gaps = CUT.map(Functions::no_module);
        self.shares_by(Inlining::Shown, &|samples, path| {
            u64::from(path.iter().any(|id| gaps.contains(id))) * self.weight(samples)
        })
    }

    /// In how many unbroken stretches some samples were found waiting, at most.
    pub(crate) fn stretches(&self, samples: &StackWeight) -> u64 {
        match samples.state {
            State::Waiting => self.profile.waits.stretches(samples.stack).count,
            State::Running | State::Ready => 0,
        }
    }

    /// The same for each function.
    pub(crate) fn stretches_of_waiting(&self) -> Shares {
        self.shares_by(Inlining::Shown, &|samples, _| self.stretches(samples))
    }

    fn shares_by(
        &self,
        inlining: Inlining,
        weight: &dyn Fn(&StackWeight, &[FunctionId]) -> u64,
    ) -> Shares {
        let mut functions = Sums::new(self.functions.count());
        let mut modules = Sums::new(self.functions.module_count());
        self.walk(inlining, &mut |samples, path, unchanged| {
            functions.leave(unchanged);
            modules.leave(unchanged);
            for &id in &path[unchanged..] {
                functions.enter(id.0);
                modules.enter(self.functions[id].module.0);
            }
            let weight = weight(&samples, path);
            functions.add(weight);
            modules.add(weight);
        });
        Shares {
            functions: functions.ranked(FunctionId),
            modules: modules.ranked(ModuleId),
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Sum {
    own: u64,
    total: u64,
    /// How often the function or module is on the path.
    open: u32,
}

/// Follows a walk. A total is the weight that passed between a key's first entry and its last exit.
struct Sums {
    sums: Vec<Sum>,
    path: Vec<u32>,
    passed: u64,
}

impl Sums {
    fn new(keys: usize) -> Self {
        Self {
            sums: vec![Sum::default(); keys],
            path: Vec::new(),
            passed: 0,
        }
    }

    #[inline(always)]
    fn enter(&mut self, key: u32) {
        let sum = &mut self.sums[key as usize];
        if sum.open == 0 {
            sum.total = sum.total.wrapping_sub(self.passed);
        }
        sum.open += 1;
        self.path.push(key);
    }

    #[inline(always)]
    fn leave(&mut self, depth: usize) {
        while self.path.len() > depth
            && let Some(key) = self.path.pop()
        {
            let sum = &mut self.sums[key as usize];
            sum.open -= 1;
            if sum.open == 0 {
                sum.total = sum.total.wrapping_add(self.passed);
            }
        }
    }

    fn add(&mut self, weight: u64) {
        if let Some(&key) = self.path.last() {
            self.sums[key as usize].own += weight;
            self.passed += weight;
        }
    }

    fn ranked<Id>(mut self, id: fn(u32) -> Id) -> Vec<Share<Id>> {
        self.leave(0);
        let seen = (0..).zip(self.sums).filter(|(_, sum)| sum.total != 0);
        let mut shares: Vec<_> = seen
            .map(|(key, sum)| Share {
                id: id(key),
                own: sum.own,
                total: sum.total,
            })
            .collect();
        sort::descending(&mut shares, |share| (share.own, share.total));
        shares
    }
}
