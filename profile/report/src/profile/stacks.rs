//! The tree of stacks, and the weight that each task has on each.

use alloc::vec;
use alloc::vec::Vec;
use core::mem;

use hieronymus_recording::{
    Frame, ModuleId, NoModule, Sample, SampleFlags, Stack, StackId, TaskId, limits,
};

use crate::paged::{ItemsMut, Paged};
use crate::sort::Tally;

/// The most ids that a new stack may skip. Each costs memory.
const LONGEST_GAP: u32 = 1024;
/// In `Node::callers`, above any id: the stack has entries in `Stacks::others`.
const HAS_OTHERS: u32 = 1 << 31;

/// What a task was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum State {
    Running,
    Waiting,
    /// It could have run, but another task had the CPU.
    Ready,
}

impl State {
    pub fn of(flags: SampleFlags) -> Self {
        Who::new(TaskId(0), flags).state()
    }

    /// The last frame of a folded stack in this state.
    pub fn keyword(self) -> Option<&'static str> {
        match self {
            Self::Running => None,
            Self::Waiting => Some("[waiting]"),
            Self::Ready => Some("[ready]"),
        }
    }
}

/// The sum of the samples that differ only in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    pub task: TaskId,
    pub stack: StackId,
    pub state: State,
    /// It ran under `Forbid()`.
    pub forbid: bool,
    pub weight: u64,
}

/// A task and its state in one word, for use as a key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Who(pub u32);

impl Who {
    pub fn new(task: TaskId, flags: SampleFlags) -> Self {
        let code = match flags {
            _ if flags.contains(SampleFlags::WAITING) => 2,
            _ if flags.contains(SampleFlags::READY) => 3,
            _ => u32::from(flags.contains(SampleFlags::FORBID)),
        };
        Self(task.0 << 2 | code)
    }

    pub fn task(self) -> TaskId {
        TaskId(self.0 >> 2)
    }

    pub fn state(self) -> State {
        [State::Running, State::Running, State::Waiting, State::Ready][self.0 as usize & 3]
    }

    pub fn row(self, stack: StackId, weight: u64) -> Row {
        Row {
            task: self.task(),
            stack,
            state: self.state(),
            forbid: self.0 & 3 == 1,
            weight,
        }
    }
}

/// Sixteen bytes. Most stacks are only ever seen running in one task, whose weight is kept here.
#[derive(Clone, Copy)]
struct Node {
    callers: u32,
    offset: u32,
    weight: u32,
    module: u16,
    task: u16,
}

impl Node {
    #[inline(always)]
    fn of(Stack { id, callers, frame }: Stack) -> Option<Self> {
        let module = u16::try_from(frame.module.0).ok()?;
        (callers.0 < id.0).then_some(Self {
            callers: callers.0,
            offset: frame.offset,
            weight: 0,
            module,
            task: 0,
        })
    }

    const fn root(reason: NoModule) -> Self {
        Self {
            callers: 0,
            offset: reason.frame().offset,
            weight: 0,
            module: 0,
            task: 0,
        }
    }
}

/// Indexed by id. A stack's callers have a lower one, so one pass in order visits them first.
pub(crate) struct Stacks {
    nodes: Paged<Node>,
    /// By stack and [`Who`]: other tasks, other states, and what overflows a node.
    others: Tally,
}

impl Stacks {
    pub fn new() -> Self {
        Self {
            nodes: Paged::new(Node::root(NoModule::NoPc)),
            others: Tally::default(),
        }
    }

    /// One more than the highest id.
    pub fn len(&self) -> u32 {
        self.nodes.len()
    }

    /// Adds a stack if it is sound, is the next, and needs no memory. The limit on ids is the end
    /// of a page, so this never passes it.
    #[inline(always)]
    pub fn add_quickly(&mut self, stack: Stack) -> bool {
        stack.id.0 == self.len()
            && Node::of(stack).is_some_and(|node| self.nodes.push_within_page(node))
    }

    /// Adds a stack, unless it breaks the rules or limits.
    pub fn add(&mut self, stack: Stack) -> Option<()> {
        let near = stack.id.0.wrapping_sub(self.len()) <= LONGEST_GAP;
        let node = Node::of(stack).filter(|_| near && stack.id.0 < limits::STACKS)?;
        while self.len() < stack.id.0 {
            self.nodes.push(Node::root(NoModule::Lost));
        }
        self.nodes.push(node);
        Some(())
    }

    #[inline(always)]
    pub fn counter(&mut self) -> Counter<'_> {
        Counter(self.nodes.items_mut())
    }

    /// Counts a sample whose ids are known to be sound.
    pub fn count(&mut self, sample: &Sample) {
        if !self.counter().count(sample) {
            let who = Who::new(sample.task, sample.flags);
            let node = &mut self.nodes[sample.stack.0];
            node.callers |= HAS_OTHERS;
            let overflowed = who.0 == u32::from(node.task) << 2;
            let moved = if overflowed {
                mem::take(&mut node.weight)
            } else {
                0
            };
            self.others.add(
                (sample.stack.0, who.0),
                u64::from(moved) + u64::from(sample.weight),
            );
        }
    }

    /// One more than the highest id of a task that has weight.
    pub fn task_count(&self) -> usize {
        let weighed = self.nodes.iter().filter(|node| node.weight != 0);
        let others = self.others.0.keys().map(|&key| Who(key as u32).task().0);
        let ids = weighed.map(|node| node.task.into()).chain(others);
        ids.max().map_or(0, |id| id as usize + 1)
    }

    pub fn clear_weights(&mut self) {
        self.others = Tally::default();
        for id in 0..self.len() {
            let node = &mut self.nodes[id];
            (node.callers, node.weight) = (node.callers & !HAS_OTHERS, 0);
        }
    }

    #[inline]
    pub fn get(&self, id: u32) -> Stack {
        let node = &self.nodes[id];
        Stack {
            id: StackId(id),
            callers: StackId(node.callers & !HAS_OTHERS),
            frame: Frame {
                module: ModuleId(node.module.into()),
                offset: node.offset,
            },
        }
    }

    /// Gives the rows of one stack.
    pub fn rows(&self, id: u32, visit: &mut dyn FnMut(Row)) {
        let node = &self.nodes[id];
        if node.callers & HAS_OTHERS != 0 {
            self.rows_with_others(id, node, visit);
        } else if node.weight != 0 {
            let owner = Who::new(TaskId(node.task.into()), SampleFlags::empty());
            visit(owner.row(StackId(id), node.weight.into()));
        }
    }

    #[inline(never)]
    fn rows_with_others(&self, id: u32, node: &Node, visit: &mut dyn FnMut(Row)) {
        let (owner, mut own) = (u32::from(node.task) << 2, u64::from(node.weight));
        for (who, weight) in self.others.under(id).filter(|other| other.1 != 0) {
            let more = if who == owner { mem::take(&mut own) } else { 0 };
            visit(Who(who).row(StackId(id), weight + more));
        }
        if own != 0 {
            visit(Who(owner).row(StackId(id), own));
        }
    }

    /// The stacks that `test` holds for, and all that are called from them.
    pub fn below(&self, test: &dyn Fn(Stack) -> bool) -> StackSet {
        let mut set = StackSet(vec![0; self.len().div_ceil(32) as usize]);
        for stack in (1..self.len()).map(|id| self.get(id)) {
            if set.contains(stack.callers) || test(stack) {
                set.0[stack.id.0 as usize / 32] |= 1 << (stack.id.0 % 32);
            }
        }
        set
    }

    /// For each stack the next in a depth-first order, which begins and ends with the empty one.
    pub fn depth_first(&self) -> Vec<u32> {
        let mut next = vec![0; self.len() as usize];
        for id in 1..self.len() {
            next[id as usize] = mem::replace(&mut next[self.get(id).callers.0 as usize], id);
        }
        next
    }
}

/// What a loop keeps in registers to count samples.
pub(crate) struct Counter<'a>(ItemsMut<'a, Node>);

impl Counter<'_> {
    /// Counts a sample in its stack's node, if it can be kept there.
    #[inline(always)]
    pub fn count(&mut self, sample: &Sample) -> bool {
        let apart = SampleFlags::FORBID | SampleFlags::WAITING | SampleFlags::READY;
        let Some(node) = self.0.get_mut(sample.stack.0) else {
            return false;
        };
        if u32::from(node.task) != sample.task.0 {
            core::hint::cold_path();
            match u16::try_from(sample.task.0) {
                Ok(task) if node.weight == 0 => node.task = task,
                _ => return false,
            }
        }
        let sum = node.weight.wrapping_add(sample.weight);
        let fits = sum >= sample.weight && !sample.flags.intersects(apart);
        if fits {
            node.weight = sum;
        }
        fits
    }
}

/// One bit for each stack.
#[derive(Default)]
pub(crate) struct StackSet(Vec<u32>);

impl StackSet {
    pub fn contains(&self, StackId(id): StackId) -> bool {
        self.0
            .get(id as usize / 32)
            .is_some_and(|word| word >> (id % 32) & 1 != 0)
    }
}
