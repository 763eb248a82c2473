//! What the stubs tell of the calls that pass through them.

use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Range;
use core::sync::atomic::AtomicU32;

use hieronymus_recording::{CountedId, RuntimeAddress};

use super::signatures::Signature;
use crate::machine::TaskAddress;

/// The tables that the stubs write.
pub trait Stubs {
    /// The call that a row of the table of counts stands for; `None` if it is from an earlier run.
    fn site(&self, row: usize) -> Option<Call<'_>>;

    /// Shows the waiting notices to `visit` and frees them, until `written` have been taken in all.
    fn take_notices(&self, written: u32, visit: impl FnMut(Notice));

    /// Unpacks [`Wrapped::names`].
    fn names(&self, words: &[AtomicU32]) -> Names;

    /// What a seek of this mode counts from; `None` if that is the end of the file.
    fn seek_origin(&self, mode: u32) -> Option<SeekOrigin>;

    /// Whether an address is in a stub.
    fn is_stub(&self, address: u32) -> bool;

    /// Whether an address is in the profiler's own program.
    fn is_profiler(&self, address: u32) -> bool;
}

/// Who has called which function.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// The index of the [`PatchedFunction`].
    pub function: CountedId,
    /// Where that function's code begins.
    pub entry: RuntimeAddress,
    pub task: TaskAddress,
    /// The return addresses, innermost first. There is at least one, which is 0 if the table has had no
    /// room for any.
    pub returns: &'a [AtomicU32],
    /// Whether those are all that the task's stack has.
    pub is_whole: bool,
}

/// What a stub tells through the ring. Times are ticks of the time base.
pub enum Notice<'a> {
    /// A function that may end a game frame has been called.
    FrameEnd {
        call: Call<'a>,
        time: u64,
    },
    Wrapped(Wrapped<'a>),
    Summed(Summed<'a>),
}

/// A call of a function that has a [`Signature`], which says what its values mean.
pub struct Wrapped<'a> {
    pub call: Call<'a>,
    /// From the call to its return.
    pub ticks: Range<u64>,
    /// The handle that it works on, unless it has names.
    pub subject: u32,
    pub names: Option<&'a [AtomicU32]>,
    /// How many it has moved.
    pub bytes: u32,
    /// r3 to r8 before the call, and r3 and r4 after it.
    pub arguments: &'a [AtomicU32; 6],
    pub result: &'a [AtomicU32; 2],
}

/// Such calls that the ring has had no room for one by one. Their callers are not known.
pub struct Summed<'a> {
    /// The first of them.
    pub call: Call<'a>,
    /// Its length is the time in all of them.
    pub ticks: Range<u64>,
    /// The handle that they all work on; `None` if there was no room to tell handles apart either.
    pub subject: Option<u32>,
    /// They are calls that open or close, and have returned 0.
    pub has_failed: bool,
    pub calls: u32,
    pub bytes: u64,
}

/// The name that a program has given to DOS, and what DOS has said of it.
pub struct Names {
    pub given: Vec<u8>,
    pub path: Path,
}

pub enum Path {
    Whole(Vec<u8>),
    /// The directory that the name is relative to.
    Directory(Vec<u8>),
    Unknown,
}

#[derive(Clone, Copy)]
pub enum SeekOrigin {
    Beginning,
    Current,
}

/// A function that has a stub, and what for.
#[derive(Clone, Default)]
pub struct PatchedFunction {
    pub library: String,
    pub name: String,
    pub is_counted: bool,
    /// Each call ends a game frame. Above 0, the function is one of several that a reader chooses from.
    pub frame_rank: Option<u8>,
    /// Its calls are wrapped.
    pub signature: Option<&'static Signature>,
}
