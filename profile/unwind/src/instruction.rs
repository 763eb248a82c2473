//! The few things that an instruction can mean to an unwinder.

use crate::code::Code;

const SP: u32 = 1;
pub const FIRST_SAVED_REGISTER: u32 = 14;
/// How far a scheduler moves the `mflr` from the call that finds the code's own address.
const LOCATE_DISTANCE: u32 = 64;
pub const BLR: u32 = 0x4e80_0020;
const TRAP: u32 = 0x7fe0_0008;

/// What an instruction does to the flow of control, the frame or the return address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// `b`
    Jump(u32),
    /// `beq` and its kin.
    Branch(u32),
    /// `bl`; `bctrl` and `blrl` have no known target.
    Call(Option<u32>),
    /// `bcl 20,31` or a `bl` over a word of data: position-independent code finding itself.
    Locate(u32),
    /// `blr`
    Return,
    /// `beqlr` and its kin.
    MaybeReturn,
    /// `bctr`: a tail call, a switch or a computed goto.
    Indirect,
    /// `stwu r1,-n(r1)` or `stwux r1,r1,rN`
    Push,
    /// `addi r1,r1,n` or another way to give a frame up.
    Pop,
    /// `alloca` taking or giving back room, which leaves the chain as it is.
    Resize,
    /// `lwz r1` from elsewhere than the back chain, as in `longjmp` or a switch of coroutines.
    Switch,
    /// `mflr rN`. Once LR has been saved, gcc may also keep a variable in it.
    FromLink(u32),
    /// `mtlr rN`
    ToLink(u32),
    /// `stw` to where a return address may be saved: 4 bytes into a frame, as counted from r1, the
    /// frame pointer or a prologue's copy of r1. `at_entry_slot` if to `4(r1)`, as without a frame.
    Store {
        register: u32,
        at_entry_slot: bool,
    },
    /// `nop`, or another `ori` that changes nothing.
    Padding,
    /// A trap, or a word that is no instruction.
    Stop,
    Other,
}

impl Effect {
    /// Whether the next instruction can only be reached from elsewhere.
    pub fn ends_block(self) -> bool {
        matches!(
            self,
            Self::Jump(_) | Self::Return | Self::Indirect | Self::Stop
        )
    }
}

/// The registers through which compilers move a return address.
pub fn is_link_copy(register: u32) -> bool {
    matches!(register, 0 | 11 | 12)
}

/// The opcode, and the two register fields that follow it.
pub fn fields(word: u32) -> (u32, u32, u32) {
    (word >> 26, (word >> 21) & 31, (word >> 16) & 31)
}

fn extended_opcode(word: u32) -> u32 {
    (word >> 1) & 0x3ff
}

/// Decodes `word`, which stands at address `at`.
#[inline(always)]
pub fn decode(at: u32, word: u32) -> Effect {
    let (opcode, d, a) = fields(word);
    let links = word & 1 != 0;
    let always = d & 0x14 == 0x14;
    let target = |distance: i32| match word & 2 {
        0 => at.wrapping_add_signed(distance & !3),
        _ => (distance & !3) as u32,
    };
    match opcode {
        0 | 1 => Effect::Stop,
        14 if d == SP && (a != SP || word as i16 > 0) => Effect::Pop,
        16 => match target(i32::from(word as i16)) {
            to if links && always => Effect::Locate(to),
            to if links => Effect::Call(Some(to)),
            to if always => Effect::Jump(to),
            to => Effect::Branch(to),
        },
        18 => match target((word << 6) as i32 >> 6) {
            to if !links => Effect::Jump(to),
            to => Effect::Call(Some(to)),
        },
        19 => match extended_opcode(word) {
            16 | 528 if links => Effect::Call(None),
            16 if always => Effect::Return,
            16 => Effect::MaybeReturn,
            528 if always => Effect::Indirect,
            50 => Effect::Stop, // rfi
            _ => Effect::Other,
        },
        24 if d == a && word as u16 == 0 => Effect::Padding,
        31 => match extended_opcode(word) {
            339 if word & 0x001f_f800 == 0x0008_0000 => Effect::FromLink(d),
            467 if word & 0x001f_f800 == 0x0008_0000 => Effect::ToLink(d),
            183 if a == SP && d == SP => Effect::Push,
            183 if a == SP => Effect::Resize,
            444 if a == SP && d != SP => Effect::Pop,
            266 if d == SP => Effect::Pop,
            4 if word == TRAP => Effect::Stop,
            _ => Effect::Other,
        },
        32 if d == SP && a == SP => Effect::Pop,
        32 if d == SP => Effect::Switch,
        36 if word & 7 == 4 && matches!(a, SP | 11 | 12 | 31) => Effect::Store {
            register: d,
            at_entry_slot: a == SP && word as i16 == 4,
        },
        37 if a == SP && d == SP => Effect::Push,
        37 if a == SP => Effect::Resize,
        _ => Effect::Other,
    }
}

/// Whether an instruction falls through, and leaves the frame and the return address where they are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Plainness {
    Yes,
    /// It stores a register that may hold the return address.
    UnlessSaving,
    No,
}

#[inline(always)]
pub fn plainness(word: u32) -> Plainness {
    match decode(0, word) {
        Effect::Store {
            register: 0 | 12, ..
        } => Plainness::UnlessSaving,
        Effect::Store { .. } | Effect::Other | Effect::Padding | Effect::Branch(_) => {
            Plainness::Yes
        }
        _ => Plainness::No,
    }
}

/// The effect of the instruction at `at`, with what only its neighbours show: that a call only
/// finds an address, or that a change of r1 keeps the frame.
#[inline(never)]
pub fn effect(at: u32, code: &mut Code) -> Option<Effect> {
    Some(effect_of(at, code.word(at)?, code))
}

/// The same, of an instruction that has been read.
#[inline(always)]
pub fn effect_of(at: u32, word: u32, code: &mut Code) -> Effect {
    match decode(at, word) {
        Effect::Call(Some(to)) => {
            located(at, to, code).map_or(Effect::Call(Some(to)), Effect::Locate)
        }
        Effect::Pop if fields(word).0 == 31 && keeps_frame(at, fields(word).1, code) => {
            Effect::Resize
        }
        effect => effect,
    }
}

/// Where the call at `at` of `to` goes on, if it only finds an address.
#[inline(never)]
fn located(at: u32, to: u32, code: &mut Code) -> Option<u32> {
    // The call lands before an `mflr` of the base register, or returns there at once from the
    // global offset table. Prologues use volatile registers for theirs.
    let next = at.wrapping_add(4);
    let lands = if to == at.wrapping_add(8) { to } else { next };
    let mut after = (0..LOCATE_DISTANCE).map_while(|on| code.word(lands.wrapping_add(4 * on)));
    let first = after.find_map(|word| match decode(0, word) {
        Effect::Other | Effect::Push | Effect::Resize | Effect::Store { .. } => None,
        effect => Some(effect),
    });
    matches!(first, Some(Effect::FromLink(FIRST_SAVED_REGISTER..))).then_some(lands)
}

/// Whether the `mr r1,rN` at `at` ends the scope of an array of variable length, and not the frame.
/// The back chain word is then copied to the new top of the stack, just before or just after.
#[inline(never)]
fn keeps_frame(at: u32, source: u32, code: &mut Code) -> bool {
    const DISTANCE: u32 = 8;
    let mut stores_chain = |direction: i32, base: u32| {
        (1..=DISTANCE as i32)
            .map_while(|count| code.word(at.wrapping_add_signed(4 * direction * count)))
            .take_while(|&word| !decode(0, word).ends_block() && written(word) != Some(base))
            .any(|word| word & 0xfc1f_ffff == 36 << 26 | base << 16)
    };
    stores_chain(-1, source) || stores_chain(1, SP)
}

/// Whether `word` changes a callee-saved register. A function saves those in a frame first.
pub fn changes_saved_register(word: u32) -> bool {
    decode(0, word) != Effect::Padding && written(word) >= Some(FIRST_SAVED_REGISTER)
}

/// The general register in which `word` leaves its result, if it is integer arithmetic or a load.
#[inline(never)]
pub fn written(word: u32) -> Option<u32> {
    let (opcode, d, a) = fields(word);
    match (opcode, extended_opcode(word)) {
        // Arithmetic and loads with a constant.
        (7 | 8 | 12..=15 | 32..=35 | 40..=43, _) => Some(d),
        // Rotations, and logic with a constant.
        (20..=29, _) => Some(a),
        // Arithmetic between registers, indexed loads, `mfcr` and `mfspr`.
        (31, 8 | 10 | 11 | 40 | 75 | 104 | 136 | 138 | 200 | 202 | 232 | 234 | 235 | 266)
        | (31, 459 | 491 | 23 | 55 | 87 | 119 | 279 | 311 | 343 | 375 | 534 | 790 | 19 | 339) => {
            Some(d)
        }
        // Logic, shifts and sign extensions.
        (
            31,
            24 | 26 | 28 | 60 | 124 | 284 | 316 | 412 | 444 | 476 | 536 | 792 | 824 | 922 | 954,
        ) => Some(a),
        _ => None,
    }
}
