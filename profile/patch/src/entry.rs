//! Whether a branch in the place of a function's first instruction is safe, and sees exactly its calls.

use hieronymus_recording::ProbeFact;
use hieronymus_unwind::{function_end, is_function_start};

use crate::instruction::{branch_target, can_move};

/// The most that is read of a function whose symbol has no size.
const LARGEST_FUNCTION: u32 = 1 << 20;
/// How many instructions a compiler may put before the one that makes the frame.
const PROLOGUE_WORDS: u32 = 16;

/// A symbol in a section of code.
pub struct Candidate<'a> {
    pub symbol: &'a str,
    pub start: u32,
    /// Only if the symbol says that it is a function, and how long. Any other may stand for data.
    pub size: Option<u32>,
}

/// `code` reads the section, and `is_called` says whether any `bl` in it leads to an address.
pub fn judge(
    function: &Candidate,
    code: &mut dyn FnMut(u32) -> Option<u32>,
    is_called: &mut dyn FnMut(u32) -> bool,
) -> Result<(), ProbeFact> {
    let Candidate { symbol, start, .. } = *function;
    let first = code(start).filter(|_| start.is_multiple_of(4));
    let first = first.ok_or(ProbeFact::NotCode)?;
    if function.size.is_none() && !has_prologue(start, code) && !is_called(start) {
        return Err(ProbeFact::NotCode);
    }
    // The compiler's routines that save and restore registers run into each other.
    let is_helper = symbol.starts_with("_save") || symbol.starts_with("_rest");
    let is_jumped_to =
        is_helper && symbol.ends_with("_x") || symbol.split('.').any(|it| it == "cold");
    let is_run_into = match function.size {
        Some(_) => is_helper && code(start.wrapping_sub(4)).is_some_and(|it| !is_branch(it)),
        None => !is_function_start(start, &mut *code),
    };
    if is_jumped_to || is_run_into {
        return Err(ProbeFact::NotAnEntry);
    } else if !can_move(first) {
        return Err(ProbeFact::Unmovable);
    }
    let end = match function.size {
        Some(size) => start.saturating_add(size),
        None => function_end(start, start.saturating_add(LARGEST_FUNCTION), &mut *code).at,
    };
    let mut targets = (start..end)
        .step_by(4)
        .map_while(|at| Some(branch_target(at, code(at)?)));
    match targets.any(|to| to == Some(start)) {
        true => Err(ProbeFact::LoopsToStart),
        false => Ok(()),
    }
}

fn is_branch(word: u32) -> bool {
    matches!(word >> 26, 18 | 19)
}

/// Whether the code makes a frame before it leaves.
fn has_prologue(start: u32, code: &mut dyn FnMut(u32) -> Option<u32>) -> bool {
    const STWU_DOWN: u32 = 0x9421_8000;
    let words = (0..PROLOGUE_WORDS).map_while(|on| code(start.wrapping_add(4 * on)));
    let mut straight = words.take_while(|&word| can_move(word) && !is_branch(word));
    straight.any(|word| word & 0xffff_8007 == STWU_DOWN)
}
