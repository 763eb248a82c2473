//! The tree of stacks, and the weight that each task has on each.

use alloc::vec;
use alloc::vec::Vec;
use core::mem;

use hieronymus_recording::{Frame, ModuleId, NoModule, Sample, Stack, StackId, limits};

use crate::cancel::Cancel;
use crate::model::paged::Paged;
use crate::model::state::{StackWeight, TaskState};
use crate::model::tally::Tally;

/// The most ids that a new stack may skip. Each costs memory.
const LONGEST_GAP: u32 = 1024;
/// A bit of `Node::callers`, above any id. It says that the stack has entries in `Stacks::others`.
const HAS_OTHERS: u32 = 1 << 31;

/// Sixteen bytes. Most stacks are only ever seen in one task and state, whose weight is kept here.
#[derive(Clone, Copy)]
struct Node {
    callers: u32,
    offset: u32,
    weight: u32,
    module: u16,
    /// The [`TaskState`] that `weight` belongs to.
    owner: u16,
}

impl Node {
    const fn root(reason: NoModule) -> Self {
        Self {
            callers: 0,
            offset: reason.frame().offset,
            weight: 0,
            module: 0,
            owner: 0,
        }
    }
}

/// Indexed by id. A stack's callers have a lower one, so one pass in order visits them first.
pub struct Stacks {
    nodes: Paged<Node>,
    /// The weight that has no room in a stack's node.
    others: Tally<(StackId, TaskState)>,
    task_count: u32,
}

impl Stacks {
    pub fn new() -> Self {
        Self {
            nodes: Paged::new(Node::root(NoModule::NoPc)),
            others: Tally::default(),
            task_count: 0,
        }
    }

    /// One more than the highest id.
    pub fn len(&self) -> u32 {
        self.nodes.len()
    }

    /// Every id in rising order, which begins with the empty stack's.
    pub fn ids(&self) -> impl Iterator<Item = StackId> + use<> {
        (0..self.len()).map(StackId)
    }

    /// Every stack but the empty one. Each comes after its callers.
    pub fn iter(&self) -> impl Iterator<Item = Stack> {
        (1..self.len()).map(|id| self.get(StackId(id)))
    }

    /// Adds a stack, unless it breaks the rules or limits.
    pub fn add(&mut self, Stack { id, callers, frame }: Stack) -> Option<()> {
        let module = u16::try_from(frame.module.0).ok()?;
        let is_near = id.0.wrapping_sub(self.len()) <= LONGEST_GAP;
        if !is_near || callers.0 >= id.0 || id.0 >= limits::STACKS {
            return None;
        }
        while self.len() < id.0 {
            self.nodes.push(Node::root(NoModule::Lost));
        }
        self.nodes.push(Node {
            callers: callers.0,
            offset: frame.offset,
            weight: 0,
            module,
            owner: 0,
        });
        Some(())
    }

    /// Gives a stack other callers, whose id must be lower than its own.
    pub fn set_callers(&mut self, stack: StackId, callers: StackId) {
        let node = &mut self.nodes[stack.0];
        node.callers = node.callers & HAS_OTHERS | callers.0;
    }

    /// Counts a sample whose ids are within their limits.
    pub fn count(&mut self, sample: &Sample) {
        self.task_count = self.task_count.max(sample.task.0 + 1);
        let owner = TaskState::new(sample.task, sample.flags);
        let node = &mut self.nodes[sample.stack.0];
        if node.weight == 0 {
            node.owner = owner.0 as u16;
        }
        match node.weight.checked_add(sample.weight) {
            Some(sum) if u32::from(node.owner) == owner.0 => node.weight = sum,
            _ => {
                node.callers |= HAS_OTHERS;
                self.others.add((sample.stack, owner), sample.weight.into());
            }
        }
    }

    /// One more than the highest id of a task that has a sample.
    pub fn task_count(&self) -> usize {
        self.task_count as usize
    }

    #[inline(always)]
    pub fn get(&self, id: StackId) -> Stack {
        let node = &self.nodes[id.0];
        Stack {
            id,
            callers: StackId(node.callers & !HAS_OTHERS),
            frame: Frame {
                module: ModuleId(node.module.into()),
                offset: node.offset,
            },
        }
    }

    /// Gives a stack's weight for each task and state.
    #[inline(always)]
    pub fn weights(&self, stack: StackId, mut visit: impl FnMut(StackWeight)) {
        let node = &self.nodes[stack.0];
        let owner = TaskState(node.owner.into());
        let mut own = u64::from(node.weight);
        if node.callers & HAS_OTHERS != 0 {
            let others = (self.others).range((stack, TaskState(0))..=(stack, TaskState(u32::MAX)));
            for ((_, other), weight) in others.filter(|&(_, weight)| weight != 0) {
                // The owner is among the others once its weight has overflowed the node.
                let more = if other == owner {
                    mem::take(&mut own)
                } else {
                    0
                };
                visit(other.weighing(stack, weight + more));
            }
        }
        if own != 0 {
            visit(owner.weighing(stack, own));
        }
    }

    /// The stacks that `test` holds for. It is also given the set so far, which has their callers.
    pub fn select(&self, cancel: &Cancel, test: &dyn Fn(Stack, &StackSet) -> bool) -> StackSet {
        let mut set = StackSet(vec![0; self.len().div_ceil(32) as usize]);
        for stack in cancel.steps(self.iter()) {
            if test(stack, &set) {
                set.0[stack.id.0 as usize / 32] |= 1 << (stack.id.0 % 32);
            }
        }
        set
    }

    /// The stacks that `test` holds for, and all that are called from them.
    pub fn below(&self, cancel: &Cancel, test: &dyn Fn(Stack) -> bool) -> StackSet {
        self.select(cancel, &|stack, set| {
            set.contains(stack.callers) || test(stack)
        })
    }

    /// By stack id: the next stack in a depth-first order, which begins and ends with the empty one.
    pub fn depth_first(&self, cancel: &Cancel) -> Vec<StackId> {
        let mut next = vec![StackId::EMPTY; self.len() as usize];
        for Stack { id, callers, .. } in cancel.steps(self.iter()) {
            next[id.0 as usize] = mem::replace(&mut next[callers.0 as usize], id);
        }
        next
    }
}

/// A set of stacks, with one bit for each.
#[derive(Default)]
pub struct StackSet(Vec<u32>);

impl StackSet {
    pub fn contains(&self, StackId(id): StackId) -> bool {
        self.0
            .get(id as usize / 32)
            .is_some_and(|word| word >> (id % 32) & 1 != 0)
    }
}
