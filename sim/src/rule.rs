//! The rules that a guest can break. Each has one name, which the simulator prints.

use std::fmt;

macro_rules! rules {
    ($($(#[$doc:meta])* $rule:ident = $name:literal,)*) => {
        /// Something that the real OS forbids, or survives only by luck.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Rule { $($(#[$doc])* $rule,)* }

        impl Rule {
            /// Every rule.
            pub const ALL: &[Rule] = &[$(Rule::$rule,)*];

            /// The name in messages and in the manual.
            pub fn name(self) -> &'static str {
                match self { $(Rule::$rule => $name,)* }
            }
        }
    };
}

rules! {
    /// An access to the first 64 KB of memory.
    NullAccess = "null-access",
    /// An access to memory that has been freed.
    FreedAccess = "freed-access",
    /// An access to memory that was never allocated, such as the page after a block.
    UnmappedAccess = "unmapped-access",
    /// A write to code or constants, or a jump into data.
    ProtectedAccess = "protected-access",
    /// An access below the bottom of the stack.
    StackOverflow = "stack-overflow",
    /// An interrupt touched memory that may be paged out.
    PageableInInterrupt = "pageable-in-interrupt",
    /// An interrupt used the floating-point or vector unit.
    FloatInInterrupt = "float-in-interrupt",
    /// An interrupt made a call that is only for tasks.
    CallInInterrupt = "call-in-interrupt",
    /// A plain task made a call that is only for processes.
    CallInTask = "call-in-task",
    /// A call that needs supervisor mode was made without it.
    CallInUserMode = "call-in-user-mode",
    /// A hook made a call that its caller forbids, such as one that may wait.
    CallInHook = "call-in-hook",
    /// A call that this version of the library does not have.
    CallTooNew = "call-too-new",
    /// An instruction that this machine lacks, or that a program may not use.
    IllegalInstruction = "illegal-instruction",
    /// Code that has been written was run before its caches were cleared.
    StaleCode = "stale-code",
    /// A trap instruction.
    Trap = "trap",
    /// A call, tag or command that the simulator does not model.
    UnmodelledCall = "unmodelled-call",
    /// An argument or a state that the call's documentation forbids.
    BadArgument = "bad-argument",
    /// Something was freed, closed or released that the caller does not hold.
    BadRelease = "bad-release",
    /// Nothing can ever wake the program again.
    Deadlock = "deadlock",
    /// The program ended while it still held something.
    Leak = "leak",
    /// The program ended while a task still ran its code.
    CodeInUse = "code-in-use",
    /// The run outlasted `--timeout`.
    Timeout = "timeout",
}

impl Rule {
    /// The error for breaking this rule: `return Rule::BadArgument.broken("a null handle")`.
    pub fn broken<T>(self, detail: impl Into<String>) -> Result<T> {
        Err(self.fault(detail))
    }

    /// As [`Rule::broken`], for `ok_or_else`.
    pub fn fault(self, detail: impl Into<String>) -> Fault {
        Fault {
            rule: self,
            detail: detail.into(),
        }
    }
}

/// A broken rule. The profiler's fault ends the run; a neighbour's crashes that neighbour.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub rule: Rule,
    pub detail: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.rule.name(), self.detail)
    }
}

/// The result of anything that acts for a guest, and so may find a broken rule.
pub type Result<T> = std::result::Result<T, Fault>;
