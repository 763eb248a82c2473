//! What a finding is, and the thresholds of the rules on samples.

use alloc::format;
use alloc::string::String;
use core::ops::Range;

use hieronymus_recording::{Micros, ModuleId, TaskId};

use crate::analysis::row::{Key, Value};
use crate::model::resolved::function::FunctionId;
use crate::model::state::State;

/// A cause of slowness. Its texts are not yet safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// A word for scripts, such as `busy_wait`.
    pub kind: &'static str,
    /// What was measured.
    pub fact: String,
    /// What to type or change next.
    pub advice: String,
    /// Whether the advice is to give a report option, which means nothing on the page.
    pub advises_option: bool,
    pub evidence: Evidence,
    /// The time at stake, which ranks it; 0 if it is not about time.
    pub stake: Micros,
    /// `None` if it holds for the whole run.
    pub phase: Option<Phase>,
    /// `None` for a finding on files, memory or stack use.
    pub(super) share: Option<Share>,
}

/// The part of a run for which a finding holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Phase {
    pub span: Range<Micros>,
    /// The weight at stake, and the weight that the finding gives it as a share of.
    pub time: Value,
    pub total: Value,
}

/// What a rule on samples looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Cause {
    Unoptimised(ModuleId),
    ClassicFloat(ModuleId),
    CLibrary(FunctionId),
    Polling(FunctionId),
    /// The task, or the first of its group.
    Forbid(TaskId),
    Waiting,
    Ready,
}

impl Cause {
    /// The finding's kind, and the percentage from which its rule applies. That is of the kept time,
    /// but for the last two, where it is of the task's own.
    pub(super) fn rule(self) -> (&'static str, u64) {
        match self {
            Self::Unoptimised(_) => ("unoptimised", 20),
            Self::ClassicFloat(_) => ("classic_float", 10),
            Self::CLibrary(_) => ("c_library", 20),
            Self::Polling(_) => ("busy_wait", 25),
            Self::Forbid(_) => ("forbid", 10),
            Self::Waiting => ("mostly_waits", 60),
            Self::Ready => ("kept_from_cpu", 25),
        }
    }

    pub(super) fn percent(self) -> u64 {
        self.rule().1
    }
}

/// A cause's weight, and the weight that it is a share of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Share {
    pub(super) cause: Cause,
    pub(super) part: u64,
    pub(super) whole: u64,
}

/// Where a finding's figure stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evidence {
    /// For [`Query::table`]: the id of a table, or of its details.
    pub table: &'static str,
    pub key: Key,
    pub column: &'static str,
    /// The figure is the sum of the column, and the row is the finding's example.
    pub is_total: bool,
    /// The samples that show more of it.
    pub state: State,
    pub task: Option<TaskId>,
    pub function: Option<FunctionId>,
}

impl Finding {
    /// The whole sentence.
    pub fn text(&self) -> String {
        format!("{}: {}", self.fact, self.advice)
    }

    pub(super) fn cause(&self) -> Option<Cause> {
        self.share.map(|share| share.cause)
    }
}
