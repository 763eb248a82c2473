//! Reads forward from the PC to the first call or return.
//!
//! Whatever path a function takes, at a call it has a frame and has saved its return address, and
//! at a return it has no frame and the address is in LR. What the path does on the way there says
//! how things stand at its start. No path is followed past a call, which may never return, and an
//! indirect jump shows nothing: it may be a tail call, a `switch` or a computed `goto`.

use core::mem;
use core::ops::ControlFlow;

use crate::code::Code;
use crate::helpers::is_helper;
use crate::instruction::{Effect, effect, effect_of, is_link_copy, written};
use crate::top_frame::{Holder, TopFrame};

/// Instructions that one search may read.
const BUDGET: u32 = 2048;
/// How far a scheduler moves the store of the return address from its `mflr`.
pub const SAVE_DISTANCE: u32 = 64;
const MOST_TARGETS: usize = 48;

/// Whether there is a frame, and what holds the return address.
pub type State = (bool, Holder);

/// A path from the start of the search, and what it has shown so far.
#[derive(Clone, Copy)]
struct Path {
    at: u32,
    /// Whether there was a frame at the start: known from the first change to r1.
    framed: Option<bool>,
    /// The frame has been given up, so only a return or a tail call can follow.
    popped: bool,
    /// Where LR's present value was at the start, unless it is no return address.
    link: Option<Holder>,
    /// A register with a return address that is not saved yet, and where that was at the start.
    copy: Option<(u32, Holder)>,
    /// r0 has been stored as a variable, so it holds no return address from before the start.
    has_stored_r0: bool,
}

/// A search of the paths from an address. Each branch target is followed once, so loops end.
struct Search<'a> {
    budget: u32,
    /// As a field of its own it would be filled with zeros at each search.
    paths: &'a mut heapless::Vec<Path, MOST_TARGETS>,
    /// A bit for each of the paths, chosen by its address. Most targets are then known to be new
    /// without a look at the paths.
    bits: u32,
    /// What held the return address at the start, if some path began with the push of a frame.
    before_prologue: Option<Holder>,
    /// Some path loaded the return address from the stack.
    saw_epilogue: bool,
}

/// The state at `start`. If every path from there loops, traps or jumps indirectly, it fails with
/// the candidates that a sample must keep.
pub fn search(start: u32, code: &mut Code) -> Result<State, TopFrame> {
    let first = match Path::starting_at(start, code) {
        ControlFlow::Continue(path) => path,
        ControlFlow::Break(answer) => return answer,
    };
    let mut search = Search {
        budget: BUDGET,
        paths: &mut heapless::Vec::new(),
        bits: 0,
        before_prologue: None,
        saw_epilogue: false,
    };
    search.add(first);
    let mut followed = 0;
    while let Some(&path) = search.paths.get(followed) {
        if let Some(state) = search.follow(path, code) {
            return Ok(state);
        }
        followed += 1;
    }
    if let Some(holder) = search.before_prologue {
        return Ok((false, holder));
    }
    let register = first.link.or(first.copy.map(|(_, holder)| holder));
    let register = register.unwrap_or(Holder::Elsewhere);
    Err(TopFrame::unsettled(register, search.saw_epilogue))
}

impl Search<'_> {
    fn add(&mut self, path: Path) {
        let bit = 1 << (path.at / 4 % u32::BITS);
        if self.bits & bit == 0 || !self.paths.iter().any(|known| known.at == path.at) {
            self.bits |= bit;
            // Those beyond the limit are not followed.
            let _ = self.paths.push(path);
        }
    }

    /// Follows a path for as long as it falls through, and notes where it could branch to.
    fn follow(&mut self, mut path: Path, code: &mut Code) -> Option<State> {
        loop {
            self.budget = self.budget.checked_sub(1)?;
            let at = path.at;
            path.at = at.wrapping_add(4);
            let word = code.word(at)?;
            match effect_of(at, word, code) {
                Effect::Return | Effect::MaybeReturn => return path.returned(),
                // Only a tail call leaves the section.
                Effect::Jump(to) if code.word(to).is_none() => return path.returned(),
                Effect::Call(to) => {
                    // Only a helper is called before the return address has been saved.
                    let copy = path
                        .copy
                        .filter(|_| to.is_some_and(|to| is_helper(to, code)));
                    let holder = copy.map_or(Holder::Stack, |(_, holder)| holder);
                    return Some((path.framed.unwrap_or(true), holder));
                }
                Effect::Store {
                    register,
                    at_entry_slot,
                } => match path.copy.filter(|copy| copy.0 == register) {
                    Some((_, holder)) if register == 0 || at_entry_slot => {
                        return Some((path.framed.unwrap_or(!at_entry_slot), holder));
                    }
                    // It may be a variable that was kept in LR.
                    Some(_) => return None,
                    None if register != 0 || mem::replace(&mut path.has_stored_r0, true) => {}
                    // It may be the return address, from an `mflr` in another block.
                    None if !code.is_stubs && is_r0_from_elsewhere(at, code) => return None,
                    None => {}
                },
                Effect::Jump(to) => {
                    self.add(Path { at: to, ..path });
                    return None;
                }
                Effect::Branch(to) => self.add(Path { at: to, ..path }),
                Effect::Locate(to) => (path.at, path.link) = (to, None),
                Effect::Push if path.popped => return path.returned(),
                Effect::Push if *path.framed.get_or_insert(false) => {}
                Effect::Push => self.before_prologue = self.before_prologue.or(path.link),
                Effect::Resize => path.framed = path.framed.or(Some(true)),
                Effect::Pop if path.popped => return None,
                Effect::Pop => (path.framed, path.popped) = (path.framed.or(Some(true)), true),
                Effect::FromLink(register) if is_link_copy(register) => {
                    path.copy = path.link.map(|holder| (register, holder)).or(path.copy);
                }
                Effect::ToLink(register) => {
                    let copy = path.copy.take_if(|copy| copy.0 == register);
                    let holder = copy.map_or(Holder::Stack, |(_, holder)| holder);
                    path.link = is_link_copy(register).then_some(holder);
                    self.saw_epilogue |= copy.is_none();
                }
                Effect::Indirect if code.is_stubs => return path.returned(),
                Effect::Indirect | Effect::Stop | Effect::Switch => return None,
                Effect::Other => _ = path.copy.take_if(|copy| written(word) == Some(copy.0)),
                Effect::Padding | Effect::FromLink(_) => {}
            }
        }
    }
}

impl Path {
    /// Looks back for an `mflr` whose value is still on its way to the stack. What it finds may
    /// settle the search at once, as a whole prologue does.
    fn starting_at(start: u32, code: &mut Code) -> ControlFlow<Result<State, TopFrame>, Self> {
        let mut path = Self {
            at: start,
            framed: None,
            popped: false,
            link: Some(Holder::Lr),
            copy: None,
            has_stored_r0: false,
        };
        let (mut stored, mut stored_at_entry, mut is_pushed) = (0_u32, 0_u32, false);
        // A bit for each register that has been moved to LR.
        let mut moved = 0_u32;
        for back in 1..=SAVE_DISTANCE {
            let at = start.wrapping_sub(4 * back);
            match code.word(at).map(|word| effect_of(at, word, code)) {
                Some(Effect::Store {
                    register,
                    at_entry_slot,
                }) => {
                    stored |= 1 << register;
                    stored_at_entry |= u32::from(at_entry_slot && !is_pushed) << register;
                }
                Some(Effect::Push) => is_pushed = true,
                Some(Effect::Locate(_)) => path.link = None,
                Some(Effect::Call(Some(to))) if is_helper(to, code) => path.link = None,
                Some(Effect::FromLink(register)) if !is_link_copy(register) => {}
                Some(Effect::FromLink(_)) if follows_locate(at, code) => {}
                Some(Effect::ToLink(register)) => moved |= 1 << register,
                Some(Effect::FromLink(register)) if moved & (1 << register) != 0 => {
                    path.link = Some(Holder::Lr);
                    break;
                }
                Some(Effect::FromLink(register)) => {
                    path.link = path.link.filter(|_| moved == 0);
                    let copy = (register, path.link.unwrap_or(Holder::register(register)));
                    path.copy = (stored & (1 << register) == 0).then_some(copy);
                    // With `-pg`, the call of `_mcount` comes between this store and the push.
                    path.framed = (stored_at_entry & (1 << register) != 0).then_some(false);
                    if path.copy.is_none() && is_pushed {
                        return ControlFlow::Break(Ok((true, Holder::Stack)));
                    }
                    let mut since = (1..back).map_while(|on| code.word(at.wrapping_add(4 * on)));
                    path.copy
                        .take_if(|_| since.any(|word| written(word) == Some(register)));
                    break;
                }
                // The stack is another's now, and nothing on it is a caller of this code.
                Some(Effect::Switch) => return ControlFlow::Break(Err(TopFrame::UNKNOWN)),
                None | Some(Effect::Call(_) | Effect::Pop) => break,
                // A word of data may lie between a locating call and its target.
                Some(end) if end.ends_block() && !skipped_by_locate(at, code) => break,
                Some(_) => {}
            }
        }
        ControlFlow::Continue(path)
    }

    /// `None` if it goes elsewhere than to its caller.
    fn returned(self) -> Option<State> {
        Some((self.framed.unwrap_or(false), self.link?))
    }
}

/// Whether the straight code before `at` begins without having set r0.
#[inline(never)]
fn is_r0_from_elsewhere(at: u32, code: &mut Code) -> bool {
    for before in (1..=SAVE_DISTANCE).map(|back| at.wrapping_sub(4 * back)) {
        let Some(word) = code.word(before).filter(|&word| written(word) != Some(0)) else {
            break;
        };
        let effect = effect_of(before, word, code);
        if effect.ends_block() || matches!(effect, Effect::Call(_)) {
            return true;
        }
    }
    false
}

fn skipped_by_locate(at: u32, code: &mut Code) -> bool {
    effect(at.wrapping_sub(4), code) == Some(Effect::Locate(at.wrapping_add(4)))
}

/// Whether the `mflr` at `at` reads the code's own address, rather than a return address.
fn follows_locate(at: u32, code: &mut Code) -> bool {
    for back in 1..=8 {
        let before = at.wrapping_sub(4 * back);
        match effect(before, code) {
            Some(Effect::Locate(_)) => return true,
            None | Some(Effect::FromLink(_) | Effect::ToLink(_) | Effect::Call(_)) => break,
            Some(end) if end.ends_block() && !skipped_by_locate(before, code) => break,
            Some(_) => {}
        }
    }
    false
}
