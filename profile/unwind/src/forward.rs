//! Reads forward from the PC to the first call or return.
//!
//! Whatever path a function takes, at a call it has a frame and has saved its return address, and
//! at a return it has no frame and the address is in LR. What the path does on the way there says
//! how things stand at its start. No path is followed past a call, which may never return.

use crate::code::Code;
use crate::instruction::{
    Effect, FIRST_SAVED_REGISTER, decode, effect, effect_of, in_save_helper, indexes, needs_frame,
};
use crate::top_frame::Holder;

/// Instructions that all the searches for one PC may read.
const BUDGET: u32 = 2048;
/// How far a scheduler moves the store of the return address from its `mflr`.
pub const SAVE_DISTANCE: u32 = 64;
/// How far before its `bctr` a switch indexes its table.
const DISPATCH_LENGTH: u32 = 12;
const MOST_TARGETS: usize = 48;
/// The upper half of `stwu r1,n(r1)`.
const STWU_R1: u32 = 0x9421;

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
}

/// A search of the paths from an address.
pub struct Search {
    budget: u32,
    /// Some path used the stack or a callee-saved register.
    pub saw_frame_use: bool,
    /// Some path began with the push of a frame.
    pub saw_prologue: bool,
    /// Some path ended in a switch or a computed `goto`.
    pub saw_dispatch: bool,
}

/// The branch targets met so far. Each is followed once, so loops end.
struct Targets {
    paths: heapless::Vec<Path, MOST_TARGETS>,
    followed: usize,
    /// A bit for each, chosen by its address. Most are then known to be new without a search.
    bits: u32,
}

impl Targets {
    fn add(&mut self, path: Path) {
        let bit = 1 << (path.at / 4 % u32::BITS);
        if self.bits & bit == 0 || !self.paths.iter().any(|known| known.at == path.at) {
            self.bits |= bit;
            // Those beyond the limit are not followed.
            let _ = self.paths.push(path);
        }
    }

    fn next(&mut self) -> Option<Path> {
        let path = *self.paths.get(self.followed)?;
        self.followed += 1;
        Some(path)
    }
}

impl Search {
    pub fn new() -> Self {
        Self {
            budget: BUDGET,
            saw_frame_use: false,
            saw_prologue: false,
            saw_dispatch: false,
        }
    }

    /// The state at `start`, unless every path from it loops, traps or ends in a switch.
    pub fn run(&mut self, start: u32, code: &mut Code) -> Option<State> {
        self.budget = self.budget.checked_sub(SAVE_DISTANCE)?;
        let mut path = Path::starting_at(start, code);
        let mut targets = Targets {
            paths: heapless::Vec::new(),
            followed: 1,
            bits: 0,
        };
        targets.add(path);
        loop {
            if let Some(state) = self.follow(path, &mut targets, code) {
                return Some(state);
            }
            path = targets.next()?;
        }
    }

    /// Follows a path for as long as it falls through, and notes where it could branch to.
    fn follow(&mut self, mut path: Path, targets: &mut Targets, code: &mut Code) -> Option<State> {
        loop {
            self.budget = self.budget.checked_sub(1)?;
            let at = path.at;
            let word = code.word(at)?;
            self.saw_frame_use = self.saw_frame_use || needs_frame(word);
            path.at = at.wrapping_add(4);
            match effect_of(at, word, code) {
                Effect::Return | Effect::MaybeReturn => return Some(path.returned()),
                Effect::Jump(to) if code.word(to).is_none() => return Some(path.returned()),
                Effect::Indirect => {
                    let leaves = path.popped || !(self.saw_frame_use || could_be_switch(at, code));
                    self.saw_dispatch |= !leaves;
                    return leaves.then(|| path.returned());
                }
                Effect::Call(_) => {
                    let holder = path.copy.map_or(Holder::Stack, |(_, holder)| holder);
                    return Some((path.framed.unwrap_or(true), holder));
                }
                Effect::Store {
                    register,
                    at_entry_slot,
                } => {
                    if let Some((_, holder)) = path.copy.filter(|copy| copy.0 == register) {
                        let holder = match holder {
                            Holder::Lr if saves_as_mcount(at, code) => Holder::LrAndStack,
                            holder => holder,
                        };
                        return Some((path.framed.unwrap_or(!at_entry_slot), holder));
                    }
                }
                Effect::Jump(to) => {
                    targets.add(Path { at: to, ..path });
                    return None;
                }
                Effect::Branch(to) => targets.add(Path { at: to, ..path }),
                Effect::Locate(to) => (path.at, path.link) = (to, None),
                Effect::Push if path.popped => return Some(path.returned()),
                Effect::Push => self.saw_prologue |= !*path.framed.get_or_insert(false),
                Effect::Resize => path.framed = path.framed.or(Some(true)),
                Effect::Pop => (path.framed, path.popped) = (path.framed.or(Some(true)), true),
                // It sets up a base register: a return address goes to a volatile one.
                Effect::FromLink(FIRST_SAVED_REGISTER..) => {}
                Effect::FromLink(register) => {
                    path.copy = path.link.map(|holder| (register, holder)).or(path.copy);
                }
                Effect::ToLink(register) => {
                    let copy = path.copy.take_if(|copy| copy.0 == register);
                    path.link = Some(copy.map_or(Holder::Stack, |(_, holder)| holder));
                }
                Effect::Stop => return None,
                Effect::Padding | Effect::Other => {}
            }
        }
    }
}

impl Path {
    /// Looks back for an `mflr` whose value is still on its way to the stack.
    fn starting_at(start: u32, code: &mut Code) -> Self {
        let mut path = Self {
            at: start,
            framed: None,
            popped: false,
            link: Some(Holder::Lr),
            copy: None,
        };
        let (mut stored, mut stored_at_entry, mut is_pushed) = (0_u32, 0_u32, false);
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
                Some(Effect::Call(Some(to))) if in_save_helper(to, code) => path.link = None,
                Some(Effect::FromLink(FIRST_SAVED_REGISTER..)) => {}
                Some(Effect::FromLink(_)) if follows_locate(at, code) => {}
                Some(Effect::FromLink(register)) => {
                    let in_register = match register {
                        0 => Holder::R0,
                        12 => Holder::R12,
                        _ => Holder::Elsewhere,
                    };
                    let copy = (register, path.link.unwrap_or(in_register));
                    path.copy = (stored & (1 << register) == 0).then_some(copy);
                    // With `-pg`, the call of `_mcount` comes between this store and the push.
                    path.framed = (stored_at_entry & (1 << register) != 0).then_some(false);
                    break;
                }
                None | Some(Effect::Call(_) | Effect::ToLink(_)) => break,
                // A word of data may lie between a locating call and its target.
                Some(end) if end.ends_block() && !skipped_by_locate(at, code) => break,
                Some(_) => {}
            }
        }
        path
    }

    fn returned(self) -> State {
        (
            self.framed.unwrap_or(false),
            self.link.unwrap_or(Holder::Stack),
        )
    }
}

/// Whether the store of LR at `at` is that of `_mcount`: into its own frame, in straight code that
/// returns by `bctr`.
fn saves_as_mcount(at: u32, code: &mut Code) -> bool {
    let offset = |word: u32| i32::from(word as i16);
    let slot = code.word(at).map_or(0, offset);
    let is_in_own_frame = (1..=SAVE_DISTANCE)
        .map_while(|back| code.word(at.wrapping_sub(4 * back)))
        .find(|&word| decode(0, word) == Effect::Push || decode(0, word).ends_block())
        .is_some_and(|word| word >> 16 == STWU_R1 && (8..-offset(word)).contains(&slot));
    is_in_own_frame
        && (1..=SAVE_DISTANCE)
            .map_while(|on| effect(at.wrapping_add(4 * on), code))
            .find(|effect| effect.ends_block())
            == Some(Effect::Indirect)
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

/// Whether the `bctr` at `at` may stay in its function. One that only loads a pointer does not.
pub fn could_be_switch(at: u32, code: &mut Code) -> bool {
    const LWZ: u32 = 32;
    let mut loads_pointer = false;
    for word in (1..=DISPATCH_LENGTH).map_while(|back| code.word(at.wrapping_sub(4 * back))) {
        let effect = decode(0, word);
        if effect.ends_block() || matches!(effect, Effect::Pop | Effect::Call(_)) {
            break;
        } else if indexes(word) || needs_frame(word) {
            return true;
        }
        loads_pointer |= word >> 26 == LWZ;
    }
    !loads_pointer
}
