//! Callers that the code alone could not tell while sampling went on.
//!
//! Such a sample's stack is its outer callers, a frame [`NoModule::Caller`](crate::NoModule::Caller),
//! and the PC. [`Choices`] say what that frame may stand for, and naming [settles](Settled) which.

use alloc::vec::Vec;

use crate::sample::StackId;

/// Which registers and words of the stack hold a sample's innermost return addresses. A reader
/// only compares it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Holders(pub u8);

/// The stacks that may take the place of one which ends in `?caller`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choices {
    pub stack: StackId,
    pub choices: Vec<Choice>,
}

/// The callers of a sample, if its return addresses were in these places.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub holders: Holders,
    pub callers: StackId,
}

/// Where the return addresses are at a frame's offset, as found from the start of its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settled {
    pub offset: u32,
    pub holders: Holders,
}
