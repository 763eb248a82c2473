//! A task's code, as a tree of steps.

use super::Build;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub kind: Kind,
    /// What runs inside it: in the function that it calls, or between its two halves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub body: Vec<Step>,
}

/// Amounts of work are in instructions, roughly for `Work` and `Shared`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    /// A loop in C.
    Work(u32),
    /// A loop in C that keeps its counter on the stack, as unoptimised code does.
    CountDown(u32),
    /// A loop in assembler.
    Burn(u32),
    /// A loop in the first, second or third of the functions that have many callers.
    Shared(u8, u32),
    /// The C library's `memcpy`.
    Copy(u32),
    /// Calls of `ReadEClock`.
    Poll(u32),
    /// Classic floating point.
    Float(u32),

    Call,
    /// A call of a static function of this name.
    Named(String),
    /// A call that the compiler may inline or clone.
    Inlinable,
    TailCall,
    Pointer,
    /// A virtual method of a template, in C++.
    Method,
    Recursion(u8),
    Switch,
    ComputedGoto,
    Alloca,
    /// A call of a function with so many bytes of local data.
    LargeFrame(u32),
    /// Calls that never return, and a `longjmp` out of them.
    Escape,
    Coroutine,
    Repeat(u32),
    /// The body runs in one round of so many, first in the round of the second number.
    Every(u32, u32),
    /// Of each so many rounds, the last so many run the second step of the body, and the others the first.
    Scenes(u32, u32),

    /// Sleeps for so many fiftieths of a second.
    Delay(u32),
    WaitTof,
    Lock(u8),
    Forbid,
    Disable,
    /// Opens a file, reads so many blocks of a size, perhaps with a seek before each, and closes it.
    Read {
        file: u8,
        blocks: u32,
        size: u32,
        seeks: bool,
    },
    Write {
        blocks: u32,
        size: u32,
    },
    OpenMissing(u8),
    /// The body runs while a block of this size is held, unless it is kept for some rounds, or for ever.
    Allocate {
        from: Heap,
        size: u32,
        kept: Option<u8>,
    },
    Zone(u8),
    /// The end of a zone that has not begun.
    StrayZoneEnd,
    Mark(u8),
    EndFrame,
    /// The profile is paused for the body.
    Pause,

    /// The body is a library's function.
    Library {
        unloads: bool,
        build: Build,
    },
    /// The body is a shared object's function. A plug-in is opened and closed for each call.
    SharedObject {
        is_plug_in: bool,
        build: Build,
    },
    /// The body is a command of its own.
    Command,
}

/// Where a block comes from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Heap {
    Vector,
    Sized,
    /// Its own pool, which is deleted in the place of its free.
    Pool,
    Object,
    /// newlib's `malloc`, and `realloc` to twice the size.
    Newlib,
}

impl Kind {
    pub fn around(self, body: impl Into<Vec<Step>>) -> Step {
        Step {
            kind: self,
            body: body.into(),
        }
    }

    pub fn alone(self) -> Step {
        self.around([])
    }

    /// Whether it works in code that the scenario's compiler does not make.
    pub fn is_same_at_every_level(&self) -> bool {
        matches!(self, Self::Burn(_) | Self::Copy(_) | Self::Float(_))
    }

    pub fn uses_library(&self) -> bool {
        matches!(
            self,
            Self::Zone(_) | Self::StrayZoneEnd | Self::Mark(_) | Self::EndFrame | Self::Pause
        )
    }

    /// The instructions of a step that only works.
    pub fn work(&mut self) -> Option<&mut u32> {
        match self {
            Self::Work(amount)
            | Self::CountDown(amount)
            | Self::Burn(amount)
            | Self::Shared(_, amount)
            | Self::Copy(amount)
            | Self::Poll(amount)
            | Self::Float(amount) => Some(amount),
            _ => None,
        }
    }
}

impl Step {
    pub fn has(&self, is_it: impl Fn(&Kind) -> bool + Copy) -> bool {
        is_it(&self.kind) || self.body.iter().any(|step| step.has(is_it))
    }

    /// Calls `visit` with each step's kind, and how often it runs for `times` runs of this one.
    pub fn visit(&mut self, times: f64, visit: &mut impl FnMut(&mut Kind, f64)) {
        visit(&mut self.kind, times);
        let times = match self.kind {
            Kind::Every(period, _) => times / f64::from(period),
            Kind::Repeat(count) => times * f64::from(count),
            Kind::Recursion(depth) => times * f64::from(depth),
            Kind::Switch | Kind::ComputedGoto | Kind::Scenes(..) => {
                times / self.body.len().max(1) as f64
            }
            _ => times,
        };
        for step in &mut self.body {
            step.visit(times, visit);
        }
    }
}
