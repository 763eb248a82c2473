//! `COUNT`, `FILES` and `FRAME`: sums what the stubs have counted and noted.

mod counter;
mod file_sums;
mod files;
mod frames;
mod position;
mod recent;
mod signatures;
mod stubs;

pub(crate) use counter::stack_of;
pub use counter::{CallCounter, Reading};
pub(crate) use recent::{Key, RecentCallers};
pub use signatures::{Effect, Register, SIGNATURES, Signature, Size, Subject, Varargs};
pub(crate) use stubs::wide;
pub use stubs::{
    Call, Names, Notice, NoticeKind, PatchedFunction, Path, SeekOrigin, Stubs, Taken, Values,
};
