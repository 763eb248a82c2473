//! What runs before each block of guest instructions: counting them, and deciding where to stop.
//!
//! This is the simulator's hot path. An ordinary block that fits in the budget costs one table
//! lookup and one subtraction.

use super::decode::{Exit, Instruction, Special};
use super::tally::Tally;
use crate::Machine;
use crate::memory::{KICKSTART, Memory, TOP, untouched};
use crate::truth::Tracer;
use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

/// What is known of the block that starts at an address.
mod mark {
    pub const KNOWN: u8 = 1;
    /// The address is a gate into the modelled OS.
    pub const GATE: u8 = 2;
    pub const OS: u8 = 4;
    /// The block has an instruction that the simulator must carry out or refuse.
    pub const SPECIAL: u8 = 8;
    /// The block uses the floating-point or vector registers.
    pub const FLOAT: u8 = 16;
    /// The block's `Exit` is kept in the two bits from here.
    pub const EXIT_SHIFT: u8 = 5;
    /// The block makes a stack frame, and the truth follows the depth of stacks.
    pub const FRAME: u8 = 128;
}

/// Why the CPU stopped. The instruction at the program counter has not run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The budget is used up, or a hardware counter is due.
    Budget,
    Gate,
    Special(Special),
    /// An access that its page does not allow.
    Access {
        page_address: u32,
        access: u8,
    },
    /// A trap, or an instruction that the emulator does not know.
    Exception,
}

/// What to do with a block.
pub enum Verdict {
    Run,
    /// Run only this many of its instructions, then stop.
    Part(u32, Stop),
}

pub struct Meter {
    /// Instructions left in the budget.
    pub left: u64,
    /// Instructions run beyond the budget, on a machine that finishes its blocks.
    pub overrun: u64,
    /// A block whose marks, masked with this, are not just `KNOWN` takes the slow path.
    attention: u8,
    /// As `attention`, for blocks that need nothing but to be traced.
    traced_attention: u8,
    marks: Box<[Cell<u8>]>,
    /// Instructions run in the OS's stubs.
    pub os: u64,
    float_allowed: bool,
    /// The last block has made a frame whose size was in a register.
    awaits_frame: bool,
    machine: Machine,
    pub memory: Rc<Memory>,
    pub tracer: Option<Tracer>,
    pub tally: Option<Tally>,
}

impl Meter {
    pub fn new(machine: Machine, memory: Rc<Memory>, tracer: Option<Tracer>) -> Self {
        Self {
            left: 0,
            overrun: 0,
            attention: 0,
            traced_attention: 0,
            marks: untouched(TOP / 4),
            os: 0,
            float_allowed: false,
            awaits_frame: false,
            machine,
            memory,
            tracer,
            tally: None,
        }
    }

    pub fn begin(&mut self, budget: u64, float_allowed: bool) {
        (self.left, self.os, self.float_allowed) = (budget, 0, float_allowed);
        self.overrun = 0;
        self.choose_attention();
    }

    /// Chooses the marks for which a block is judged.
    fn choose_attention(&mut self) {
        let always = mark::KNOWN | mark::GATE | mark::OS | mark::SPECIAL;
        let attention = always | if self.float_allowed { 0 } else { mark::FLOAT };
        (self.attention, self.traced_attention) = match (&self.tally, &self.tracer) {
            (None, None) => (attention, 0),
            (None, Some(_)) if self.awaits_frame => (0, 0),
            (None, Some(_)) => (0, attention | mark::FRAME),
            (Some(_), _) => (0, 0),
        };
    }

    fn marks_at(&self, pc: u32) -> &Cell<u8> {
        &self.marks[(pc % TOP / 4) as usize]
    }

    pub fn add_gate(&self, address: u32) {
        self.marks_at(address).set(mark::KNOWN | mark::GATE);
    }

    pub fn is_gate(&self, address: u32) -> bool {
        address < TOP && self.marks_at(address).get() & mark::GATE != 0
    }

    pub fn forget(&self, code: Range<u32>) {
        for address in code.step_by(4) {
            // Reading first leaves the host's pages untouched where nothing ever ran.
            if self.marks_at(address).get() != 0 && !self.is_gate(address) {
                self.marks_at(address).set(0);
            }
        }
    }

    #[inline(always)]
    fn count_unless(&mut self, attention: u8, pc: u32, count: u32) -> bool {
        let plain = self.marks_at(pc).get() & attention == mark::KNOWN;
        let fits = plain && u64::from(count) <= self.left;
        if fits {
            self.left -= u64::from(count);
        }
        fits
    }

    /// Counts a block if there is nothing else to do about it.
    #[inline(always)]
    pub fn count_plain(&mut self, pc: u32, count: u32) -> bool {
        self.count_unless(self.attention, pc, count)
    }

    /// Counts and traces a block if there is nothing else to do about it.
    #[inline(always)]
    pub fn count_traced(&mut self, pc: u32, count: u32, register: impl Fn(u32) -> u32) -> bool {
        let (counted, exit) = (
            self.count_unless(self.traced_attention, pc, count),
            self.exit_at(pc),
        );
        if counted && let Some(tracer) = &mut self.tracer {
            tracer.block(pc, count, exit, register);
        }
        counted
    }

    #[inline(always)]
    fn exit_at(&self, pc: u32) -> Exit {
        const EXITS: [Exit; 4] = [Exit::Direct, Exit::Call, Exit::Return, Exit::Indirect];
        EXITS[usize::from(self.marks_at(pc).get() >> mark::EXIT_SHIFT & 3)]
    }

    fn special_at(&self, address: u32) -> Option<Special> {
        let special = Instruction(self.memory.load(address, 4)).special();
        special.filter(|special| match special {
            Special::Lwsync => !self.machine.has_lwsync(),
            Special::StringMove => !self.machine.has_string_instructions(),
            _ => true,
        })
    }

    fn is_float(&self, special: Special) -> bool {
        special == Special::Float || special == Special::Vector && self.machine.has_altivec()
    }

    /// What each instruction that makes or grows a frame, among these, adds to r1.
    fn frame_steps(&self, pc: u32, count: u32) -> impl Iterator<Item = i32> {
        (0..count)
            .filter_map(move |index| Instruction(self.memory.load(pc + 4 * index, 4)).frame_step())
    }

    /// Tells the truth how deep the instructions that are about to run take r1. The size of a frame of
    /// over 32 KB, or of an `alloca`, shows only at the start of the next block.
    fn follow_depth(&mut self, pc: u32, count: u32, stack_pointer: u32) {
        let step = self.frame_steps(pc, count).next();
        let is_unknown = self.frame_steps(pc, count).any(|step| step == 0);
        if is_unknown != std::mem::replace(&mut self.awaits_frame, is_unknown) {
            self.choose_attention();
        }
        if let Some(tracer) = &mut self.tracer {
            tracer.reach(stack_pointer);
            tracer.reach(stack_pointer.wrapping_add_signed(step.unwrap_or(0)));
        }
    }

    fn classify(&self, pc: u32, count: u32) -> u8 {
        let exit = Instruction(self.memory.load(pc + 4 * count - 4, 4)).exit();
        let os = if KICKSTART.contains(&pc) { mark::OS } else { 0 };
        let follows_depth = self.tracer.as_ref().is_some_and(Tracer::follows_depth);
        let has_frame = follows_depth && self.frame_steps(pc, count).next().is_some();
        let frame = if has_frame { mark::FRAME } else { 0 };
        let specials = (0..count).filter_map(|index| self.special_at(pc + 4 * index));
        specials
            .map(|special| {
                if self.is_float(special) {
                    mark::FLOAT
                } else {
                    mark::SPECIAL
                }
            })
            .fold(
                mark::KNOWN | os | frame | (exit as u8) << mark::EXIT_SHIFT,
                |all, one| all | one,
            )
    }

    /// Counts as much of a block as may run.
    #[inline(never)]
    pub fn judge(&mut self, pc: u32, count: u32, register: impl Fn(u32) -> u32) -> Verdict {
        if self.marks_at(pc).get() == 0 {
            self.marks_at(pc).set(self.classify(pc, count.max(1)));
        }
        let marks = self.marks_at(pc).get();
        let (mut run, mut stop) = (self.left.min(count.into()) as u32, Stop::Budget);
        if run > 0 && self.machine.finishes_blocks() {
            run = count;
        }
        if marks & mark::GATE != 0 {
            (run, stop) = (0, Stop::Gate);
        } else if self.tally.as_ref().is_some_and(Tally::is_due) {
            run = 0;
        } else if marks & mark::SPECIAL != 0 || marks & mark::FLOAT != 0 && !self.float_allowed {
            let first = (0..run).find_map(|index| {
                let special = self.special_at(pc + 4 * index)?;
                let allowed = self.float_allowed && self.is_float(special);
                (!allowed).then_some((index, Stop::Special(special)))
            });
            (run, stop) = first.unwrap_or((run, stop));
        }
        self.overrun += u64::from(run).saturating_sub(self.left);
        self.left = self.left.saturating_sub(run.into());
        if marks & mark::OS != 0 {
            self.os += u64::from(run);
        }
        if let Some(tally) = &mut self.tally {
            tally.block(&self.memory, pc, run);
        }
        let exit = if run == count {
            self.exit_at(pc)
        } else {
            Exit::Direct
        };
        if marks & mark::FRAME != 0 || self.awaits_frame {
            self.follow_depth(pc, run, register(1));
        }
        if let Some(tracer) = &mut self.tracer {
            tracer.block(pc, run, exit, register);
        }
        if run == count {
            Verdict::Run
        } else {
            Verdict::Part(run, stop)
        }
    }
}
