//! What passes between the collector and the stubs in patched calls, for counts, memory and locks alike.

mod block_notice;
mod kind;
mod notices;
mod recent;
mod signatures;
mod stack;

pub use block_notice::{BlockNotice, MOST_BLOCK_RETURNS};
pub use kind::NoticeKind;
pub(crate) use notices::wide;
pub use notices::{Call, Names, Notice, PatchedFunction, Path, SeekOrigin, Stubs, Taken, Values};
pub(crate) use recent::{Key, RecentCallers};
pub use signatures::{
    Allocation, BlockSize, Effect, Obtaining, Register, SIGNATURES, Signature, Size, Subject,
    Varargs, Way,
};
pub(crate) use stack::{stack_of, without_callers};
