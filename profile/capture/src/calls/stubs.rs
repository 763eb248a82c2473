//! What the stubs tell of the calls that pass through them.

use alloc::string::String;
use core::sync::atomic::AtomicU32;

use hieronymus_recording::{CountedId, RuntimeAddress};

use crate::machine::TaskAddress;

/// The tables that the stubs write.
pub trait Stubs {
    /// The call that a row of the table of counts stands for; `None` if it is from an earlier run.
    fn site(&self, row: usize) -> Option<Call<'_>>;

    /// Shows the waiting notices to `visit` and frees them, until `written` have been taken in all.
    fn take_notices(&self, written: u32, visit: impl FnMut(Notice));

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
    /// The return addresses, innermost first. There is at least one.
    pub returns: &'a [AtomicU32],
    /// Whether those are all that the task's stack has.
    pub is_whole: bool,
}

/// A call that a stub tells of one by one. Times are ticks of the time base.
pub enum Notice<'a> {
    /// A function that may end a game frame has been called.
    FrameEnd { call: Call<'a>, time: u64 },
    /// A function of DOS has returned.
    File {
        call: Call<'a>,
        start: u64,
        end: u64,
        arguments: FileArguments<'a>,
    },
}

/// The arguments and the result of a call on a file. Each means something only to some functions.
#[derive(Clone, Copy)]
pub struct FileArguments<'a> {
    pub handle: u32,
    /// A C string, four bytes to a word with the first in its top.
    pub name: &'a [AtomicU32],
    pub block_size: u32,
    pub result: u32,
}

/// A function whose slot holds a stub, and what for.
#[derive(Clone, Default)]
pub struct PatchedFunction {
    pub library: String,
    pub name: String,
    pub is_counted: bool,
    /// Each call ends a game frame, unless the task calls a function of a lower rank.
    pub frame_rank: Option<u8>,
    pub wrapper: Option<Wrapper>,
}

/// A function whose signature is known, and whose result is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wrapper {
    GetInterface,
    Open,
    Lock,
    Close,
    Read,
    Write,
    /// `FRead` and `FWrite` return a number of blocks.
    ReadBlocks,
    WriteBlocks,
    Seek,
}
