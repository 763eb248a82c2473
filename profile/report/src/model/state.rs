//! What a task was doing when it was sampled, and weights by that.

use core::iter::Sum;
use core::ops::AddAssign;

use hieronymus_recording::{SampleFlags, StackId, TaskId};

/// What a task was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum State {
    Running,
    Waiting,
    /// The task could have run, but another task had the CPU.
    Ready,
}

impl State {
    pub fn of(flags: SampleFlags) -> Self {
        match flags {
            _ if flags.contains(SampleFlags::WAITING) => Self::Waiting,
            _ if flags.contains(SampleFlags::READY) => Self::Ready,
            _ => Self::Running,
        }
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

/// The value of `STATE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum States {
    Only(State),
    All,
}

impl States {
    /// Each value of `STATE`, as it is typed.
    pub const KEYWORDS: [(&str, Self); 4] = [
        ("running", Self::Only(State::Running)),
        ("waiting", Self::Only(State::Waiting)),
        ("ready", Self::Only(State::Ready)),
        ("all", Self::All),
    ];

    pub fn keyword(self) -> &'static str {
        let found = Self::KEYWORDS.iter().find(|entry| entry.1 == self);
        found.map_or("", |entry| entry.0)
    }

    pub fn contains(self, state: State) -> bool {
        self == Self::All || self == Self::Only(state)
    }

    /// Whether only a run with `WAITS` has such samples.
    pub fn needs_waits(self) -> bool {
        self != Self::Only(State::Running)
    }
}

/// A weight for each state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weights {
    pub running: u64,
    pub ready: u64,
    pub waiting: u64,
}

impl Weights {
    pub fn add(&mut self, state: State, weight: u64) {
        *match state {
            State::Running => &mut self.running,
            State::Ready => &mut self.ready,
            State::Waiting => &mut self.waiting,
        } += weight;
    }

    pub fn of(&self, states: States) -> u64 {
        match states {
            States::Only(State::Running) => self.running,
            States::Only(State::Ready) => self.ready,
            States::Only(State::Waiting) => self.waiting,
            States::All => self.sum(),
        }
    }

    pub fn sum(&self) -> u64 {
        self.running + self.ready + self.waiting
    }
}

impl AddAssign for Weights {
    fn add_assign(&mut self, other: Self) {
        self.running += other.running;
        self.ready += other.ready;
        self.waiting += other.waiting;
    }
}

impl Sum for Weights {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut sum = Self::default();
        parts.for_each(|part| sum += part);
        sum
    }
}

/// The sum of the samples that differ only in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackWeight {
    pub task: TaskId,
    pub stack: StackId,
    pub state: State,
    /// The task ran under `Forbid()`.
    pub forbid: bool,
    pub weight: u64,
}

/// A task, its state and whether it held `Forbid()`, in one word: every stack has room for one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskState(pub u32);

impl TaskState {
    pub fn new(task: TaskId, flags: SampleFlags) -> Self {
        let code = match State::of(flags) {
            State::Running => u32::from(flags.contains(SampleFlags::FORBID)),
            State::Waiting => 2,
            State::Ready => 3,
        };
        Self(task.0 << 2 | code)
    }

    pub fn task(self) -> TaskId {
        TaskId(self.0 >> 2)
    }

    pub fn state(self) -> State {
        [State::Running, State::Running, State::Waiting, State::Ready][self.0 as usize & 3]
    }

    pub fn weighing(self, stack: StackId, weight: u64) -> StackWeight {
        StackWeight {
            task: self.task(),
            stack,
            state: self.state(),
            forbid: self.0 & 3 == 1,
            weight,
        }
    }
}
