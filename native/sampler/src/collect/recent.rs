//! What the last samples have shown, so that the next need neither the system nor a walk.
//!
//! The usual sample meets three look-ups: its PC, a hash of its return addresses, and the two
//! together.

use alloc::boxed::Box;
use core::ops::Range;

use hieronymus_recording::{Frame, ModuleId, StackId};
use hieronymus_unwind::TopFrame;
use ppc_asm::{mix, mix_all};

use super::stacks::{KnownStacks, boxed_array};
use crate::capture::Record;

const PCS: usize = 8192;
/// Each holds two lists of callers.
const CALLER_SETS: usize = 8192;

/// Where the callers of a PC are, in the form that is quickest to use.
#[derive(Clone, Copy)]
pub struct Top {
    /// All ones if LR is the first of them, else 0.
    lr_mask: i16,
    skip: u8,
    flags: u8,
}

impl Top {
    const INSIDE_LAUNCHER: u8 = 4;
    const R0: u8 = 8;
    const R12: u8 = 16;

    /// `inside_launcher` says that the PC is in the kernel or in DOS.
    pub const fn new(top: TopFrame, inside_launcher: bool) -> Self {
        Self {
            lr_mask: -(top.lr as i16),
            skip: top.skip,
            flags: (inside_launcher as u8 * Self::INSIDE_LAUNCHER)
                | (top.r0 as u8 * Self::R0)
                | (top.r12 as u8 * Self::R12),
        }
    }

    pub fn is_inside_launcher(self) -> bool {
        self.flags & Self::INSIDE_LAUNCHER != 0
    }

    /// The return addresses of a record, innermost first: those in registers, and the saved ones.
    pub fn returns(self, record: Record<'_>) -> ([Option<u32>; 3], &[u32]) {
        let registers = record.head.registers;
        let held = [
            (self.lr_mask != 0).then_some(registers.lr),
            (self.flags & Self::R0 != 0).then_some(registers.r0),
            (self.flags & Self::R12 != 0).then_some(registers.r12),
        ];
        (
            held,
            record.chain.get(self.skip.into()..).unwrap_or_default(),
        )
    }
}

#[derive(Clone, Copy)]
pub struct Pc {
    address: u32,
    pub frame: Frame,
    pub top: Top,
}

/// No instruction is at an odd address.
const NO_PC: Pc = Pc {
    address: 1,
    frame: Frame {
        module: ModuleId::NONE,
        offset: 0,
    },
    top: Top::new(TopFrame::FRAMED, false),
};

/// Neighbours never share an index. The upper bits count too, since sections start on round
/// addresses and would otherwise push each other out.
#[inline(always)]
fn index(pc: u32) -> usize {
    (pc.wrapping_add((pc >> 15) * (4 * 1237)) / 4) as usize % PCS
}

/// Over fifty good bits of a list of return addresses: two lists that share them are as good as
/// never met.
#[derive(Clone, Copy, Default)]
pub struct Hash([u32; 2]);

impl Hash {
    #[inline(always)]
    fn set(self) -> usize {
        (self.0[0] >> 19) as usize % CALLER_SETS
    }
}

/// The later of each two comes first.
type Callers = [[(Hash, StackId); 2]; CALLER_SETS];

pub struct Recent {
    pcs: Box<[Pc; PCS]>,
    /// `None` if no callers are taken.
    callers: Option<Box<Callers>>,
    /// Changes when a place does, and with it every hash. It is large and odd, so that the first
    /// product loses no bits.
    salt: u32,
}

impl Recent {
    pub fn new(takes_callers: bool) -> Self {
        Self {
            pcs: boxed_array(NO_PC),
            callers: takes_callers.then(|| boxed_array(Default::default())),
            salt: 0x9e37_79b1,
        }
    }

    #[inline(always)]
    pub fn with<'a>(&'a self, stacks: KnownStacks<'a>) -> Lookup<'a> {
        Lookup {
            pcs: &self.pcs,
            callers: self.callers.as_deref(),
            salt: self.salt,
            stacks,
        }
    }

    pub fn add_pc(&mut self, address: u32, frame: Frame, top: Top) {
        self.pcs[index(address)] = Pc {
            address,
            frame,
            top,
        };
    }

    pub fn add_callers(&mut self, hash: Hash, stack: StackId) {
        if let Some(callers) = &mut self.callers {
            let set = &mut callers[hash.set()];
            *set = [(hash, stack), set[0]];
        }
    }

    /// Forgets all lists of callers, and the PCs in these ranges.
    pub fn forget(&mut self, ranges: &[Range<u32>]) {
        for range in ranges {
            if range.len() / 4 >= PCS {
                self.pcs.fill(NO_PC);
            } else {
                let pcs = range.clone().step_by(4);
                pcs.for_each(|pc| self.pcs[index(pc)] = NO_PC);
            }
        }
        self.salt = self.salt.wrapping_add(0x6a09_e668) | 1 << 31;
    }
}

/// What a loop keeps in registers to look samples up.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    pcs: &'a [Pc; PCS],
    callers: Option<&'a Callers>,
    salt: u32,
    stacks: KnownStacks<'a>,
}

impl<'a> Lookup<'a> {
    /// The stack of a record, if all of it has been met lately.
    #[inline(always)]
    pub fn stack(self, record: Record) -> Option<StackId> {
        let pc = self.pc(record)?;
        let callers = self.callers(record, &pc.top).ok()?;
        self.stacks.find(callers, pc.frame)
    }

    #[inline(always)]
    pub fn pc(self, record: Record) -> Option<&'a Pc> {
        let address = record.head.registers.pc;
        Some(&self.pcs[index(address)]).filter(|pc| pc.address == address)
    }

    /// The stack of a record's callers, or else the hash to remember it by.
    #[inline(always)]
    pub fn callers(self, record: Record, top: &Top) -> Result<StackId, Hash> {
        let Some(callers) = self.callers else {
            return Ok(StackId::EMPTY);
        };
        let hash = self.hash(record, top);
        let [later, earlier] = &callers[hash.set()];
        let is_it = |known: &Hash| (known.0[0] ^ hash.0[0]) | (known.0[1] ^ hash.0[1]) == 0;
        if is_it(&later.0) {
            return Ok(later.1);
        }
        core::hint::cold_path();
        is_it(&earlier.0).then_some(earlier.1).ok_or(hash)
    }

    #[inline(always)]
    fn hash(self, record: Record, top: &Top) -> Hash {
        let (registers, chain) = (&record.head.registers, record.chain);
        let bytes = size_of_val(chain).wrapping_sub(4 * usize::from(top.skip)) as u32;
        let shape = bytes << 8 | u32::from(top.flags) | record.head.ending as u32;
        let lr = registers.lr & i32::from(top.lr_mask).cast_unsigned();
        let mut hash = mix([self.salt; 2], lr, shape);
        if top.flags & (Top::R0 | Top::R12) != 0 {
            core::hint::cold_path();
            let is_r0 = top.flags & Top::R0 != 0;
            hash = mix(hash, if is_r0 { registers.r0 } else { registers.r12 }, 0);
        }
        Hash(mix_all(hash, chain, top.skip).unwrap_or_else(|| {
            core::hint::cold_path();
            let few = chain.iter().skip(top.skip.into());
            few.fold(hash, |hash, &word| mix(hash, word, 0))
        }))
    }
}
