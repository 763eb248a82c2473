//! Traces a function from its entry, which settles what [`analyse`](crate::analyse) cannot.
//!
//! Direct branches carry the state from the entry exactly. What is left begins after a call, which
//! may never return, or is reached by an indirect jump: a case of a `switch`, or the label of a
//! computed `goto`. Such code has the state that the call or one of the jumps leaves. If several of
//! those fit it, it stays unsettled.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use crate::code::Code;
use crate::forward;
use crate::helpers::is_helper;
use crate::instruction::{Effect, changes_saved_register, effect, is_link_copy};
use crate::top_frame::{Holder, TopFrame};

/// A longer function is traced only so far, which bounds time and memory.
const MOST_INSTRUCTIONS: usize = 1 << 16;
/// How often the blocks that are left are tried again, once others have been settled.
const MOST_ROUNDS: usize = 8;

/// What is certain of the addresses that are given as a function's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bounds {
    /// They are all of one function, from its entry.
    Exact,
    /// They begin at its entry, but may hold less or more than the function.
    Start,
    Guessed,
}

/// How things stand before an instruction runs.
#[derive(Clone, Copy, PartialEq, Eq)]
struct State {
    is_framed: bool,
    holder: Holder,
    /// The register that `mflr` has put the return address in, until it is saved or put back.
    copy: Option<u8>,
    /// An epilogue has given the frame up, so an indirect jump is a tail call.
    is_popped: bool,
    /// LR has been loaded since the return address was saved: with that again, or with a variable.
    is_reloaded: bool,
}

impl State {
    const ENTRY: Self = Self::new(false, Holder::Lr);
    const AFTER_CALL: Self = Self::new(true, Holder::Stack);
    const FRAMED_LEAF: Self = Self::new(true, Holder::Lr);

    const fn new(is_framed: bool, holder: Holder) -> Self {
        Self {
            is_framed,
            holder,
            copy: None,
            is_popped: false,
            is_reloaded: false,
        }
    }

    fn answer(self) -> TopFrame {
        TopFrame::new(self.is_framed, self.holder)
    }

    /// Whether it may join a path on which the return address was never saved, as a part of a
    /// function does that saves and restores LR for itself.
    fn may_join(self, unsaved: Self) -> bool {
        self.is_reloaded && unsaved.holder == Holder::Lr && self.is_framed == unsaved.is_framed
    }

    /// LR has been given another address.
    fn lose_link(&mut self) {
        if self.holder == Holder::Lr {
            self.holder = (self.copy).map_or(Holder::Elsewhere, |it| Holder::register(it.into()));
        }
    }
}

/// The state at each instruction of a function, as far as it can be known.
pub struct Trace {
    start: u32,
    states: Vec<Option<State>>,
}

impl Trace {
    pub fn of(function: Range<u32>, bounds: Bounds, code: &mut Code) -> Self {
        let length = function.len() / 4;
        let mut tracer = Tracer {
            trace: Self {
                start: function.start,
                states: vec![None; length.min(MOST_INSTRUCTIONS)],
            },
            code,
            dispatches: Vec::new(),
            entered: Vec::new(),
        };
        if bounds != Bounds::Exact || length > MOST_INSTRUCTIONS {
            // Code outside these addresses may jump into them, in any state.
            tracer.dispatches = vec![State::ENTRY, State::AFTER_CALL, State::FRAMED_LEAF];
        }
        if bounds != Bounds::Guessed {
            tracer.flood(function.start, State::ENTRY);
        }
        tracer.settle_blocks();
        tracer.trace
    }

    /// Where the callers of `pc` are, if the trace has settled that.
    pub fn top_frame(&self, pc: u32) -> Option<TopFrame> {
        Some(self.states[self.index(pc)?]?.answer()).filter(|top| !top.is_unsettled())
    }

    fn index(&self, at: u32) -> Option<usize> {
        let index = at.wrapping_sub(self.start).rotate_right(2) as usize;
        (index < self.states.len()).then_some(index)
    }

    fn is_untraced(&self, at: u32) -> bool {
        self.index(at).is_some_and(|it| self.states[it].is_none())
    }
}

/// An instruction that nothing before it falls into, and so from which a trace must start anew.
#[derive(Clone, Copy)]
struct Block {
    start: u32,
    follows_call: bool,
    /// A direct branch leads here, so it need not be the target of an indirect jump.
    is_target: bool,
}

struct Tracer<'a, 'b> {
    trace: Trace,
    code: &'a mut Code<'b>,
    /// The distinct states at the indirect jumps that may stay in the function.
    dispatches: Vec<State>,
    /// The indices of the states that the last flood has set.
    entered: Vec<usize>,
}

impl Tracer<'_, '_> {
    fn settle_blocks(&mut self) {
        let mut blocks = self.blocks();
        for block in &blocks {
            if self.trace.is_untraced(block.start)
                && let Ok((is_framed, holder)) = forward::search(block.start, self.code)
            {
                self.flood(block.start, State::new(is_framed, holder));
            }
        }
        // Any state may lead to a block until all indirect jumps are known. What is left after
        // that changes no state, and so brings no new one to a jump.
        let any = [State::ENTRY, State::AFTER_CALL, State::FRAMED_LEAF];
        self.settle_by(&mut blocks, &|_, dispatches| [&any, dispatches].concat());
        let ways_in = |block: Block, dispatches: &[State]| {
            let after_call = block.follows_call.then_some(State::AFTER_CALL);
            Vec::from_iter(dispatches.iter().copied().chain(after_call))
        };
        // The target of a branch gets its state from that branch, unless only its own loop has one.
        self.settle_by(&mut blocks, &|block, dispatches| match block.is_target {
            true if !block.follows_call => Vec::new(),
            _ => ways_in(block, dispatches),
        });
        let may_follow_call = blocks.iter().any(|block| block.follows_call);
        self.settle_by(&mut blocks, &|block, dispatches| {
            let follows_call = may_follow_call;
            ways_in(
                Block {
                    follows_call,
                    ..block
                },
                dispatches,
            )
        });
    }

    /// Settles each of `blocks` that just one of its `candidates` fits, and leaves the others.
    fn settle_by(
        &mut self,
        blocks: &mut Vec<Block>,
        candidates: &dyn Fn(Block, &[State]) -> Vec<State>,
    ) {
        for _ in 0..MOST_ROUNDS {
            let count = blocks.len();
            blocks.retain(|&block| {
                if self.trace.is_untraced(block.start) {
                    let mut states = candidates(block, &self.dispatches);
                    states.retain(|&state| self.fits(block.start, state));
                    if let [state, others @ ..] = &states[..]
                        && others.iter().all(|other| other.answer() == state.answer())
                    {
                        self.flood(block.start, *state);
                    }
                }
                self.trace.is_untraced(block.start)
            });
            if blocks.len() == count {
                break;
            }
        }
    }

    fn blocks(&mut self) -> Vec<Block> {
        let (mut blocks, mut is_target) = (Vec::new(), vec![false; self.trace.states.len()]);
        let (mut at, mut before) = (self.trace.start, Effect::Stop);
        while self.trace.index(at).is_some() {
            let effect = effect(at, self.code).unwrap_or(Effect::Stop);
            let follows_call = matches!(before, Effect::Call(_));
            if effect != Effect::Padding {
                if follows_call || before.ends_block() {
                    blocks.push(Block {
                        start: at,
                        follows_call,
                        is_target: false,
                    });
                }
                before = effect;
            }
            if let Effect::Jump(to) | Effect::Branch(to) = effect
                && let Some(index) = self.trace.index(to)
            {
                is_target[index] = true;
            }
            at = match effect {
                Effect::Locate(to) if to > at => to,
                _ => at.wrapping_add(4),
            };
        }
        for block in &mut blocks {
            block.is_target = self
                .trace
                .index(block.start)
                .is_some_and(|it| is_target[it]);
        }
        blocks
    }

    /// Whether the code from `start` keeps to the ABI if it begins in `state`.
    fn fits(&mut self, start: u32, state: State) -> bool {
        let dispatches = self.dispatches.len();
        let fits = self.spread(start, state, true);
        self.dispatches.truncate(dispatches);
        for index in self.entered.drain(..) {
            self.trace.states[index] = None;
        }
        fits
    }

    /// Carries `state` from `start` along every direct branch, as far as code that has one already.
    fn flood(&mut self, start: u32, state: State) {
        self.spread(start, state, false);
    }

    /// Returns whether all that it met agrees with `state`. A trial changes no known state.
    fn spread(&mut self, start: u32, state: State, is_trial: bool) -> bool {
        self.entered.clear();
        let (mut arrivals, mut agrees) = (vec![(start, state)], true);
        while let Some((at, mut state)) = arrivals.pop() {
            let Some(index) = self.trace.index(at) else {
                continue;
            };
            // Where such paths join, only LR has the return address on both.
            let is_kept = |known: &State| is_trial || !known.may_join(state);
            if let Some(known) = self.trace.states[index].filter(is_kept) {
                agrees &= known.answer() == state.answer()
                    || known.may_join(state)
                    || state.may_join(known);
                continue;
            }
            self.trace.states[index] = Some(state);
            self.entered.push(index);
            let effect = effect(at, self.code).unwrap_or(Effect::Stop);
            agrees &= self.allows(at, effect, state);
            let next = self.step(at, effect, &mut state);
            if let Effect::Branch(to) = effect {
                arrivals.push((to, state));
            }
            arrivals.extend(next.map(|next| (next, state)));
        }
        agrees
    }

    /// Whether a compiler could have put this instruction where things stand so.
    fn allows(&mut self, at: u32, effect: Effect, state: State) -> bool {
        match effect {
            Effect::Push => !state.is_framed,
            Effect::Pop | Effect::Resize => state.is_framed,
            Effect::Return | Effect::MaybeReturn => state.answer() == TopFrame::ENTRY,
            Effect::ToLink(_) => state.holder == Holder::Stack || state.copy.is_some(),
            Effect::Call(_) => state.holder == Holder::Stack || state.copy.is_some(),
            _ => state.is_framed || !self.code.word(at).is_some_and(changes_saved_register),
        }
    }

    /// Runs the instruction at `at`. Returns the one that is certain to follow, unless it branches.
    fn step(&mut self, at: u32, effect: Effect, state: &mut State) -> Option<u32> {
        match effect {
            Effect::Jump(to) => return Some(to),
            Effect::Locate(to) => {
                state.lose_link();
                return Some(to);
            }
            Effect::Call(Some(to)) if is_helper(to, self.code) => state.lose_link(),
            // Only `_mcount` is called without a frame. It puts the return address back in LR.
            Effect::Call(_) if !state.is_framed => *state = State::ENTRY,
            Effect::Call(_) | Effect::Return | Effect::Stop => return None,
            Effect::Indirect => {
                if !state.is_popped && !self.dispatches.contains(state) {
                    self.dispatches.push(*state);
                }
                return None;
            }
            Effect::Push => (state.is_framed, state.is_popped) = (true, false),
            Effect::Pop => (state.is_framed, state.is_popped) = (false, true),
            Effect::Switch => *state = State::new(false, Holder::Elsewhere),
            Effect::FromLink(register) if state.holder == Holder::Lr && is_link_copy(register) => {
                state.copy = Some(register as u8);
            }
            Effect::Store { register, .. } if state.copy == Some(register as u8) => {
                (state.holder, state.copy) = (Holder::Stack, None);
            }
            Effect::ToLink(register) if state.copy == Some(register as u8) => {
                (state.holder, state.copy) = (Holder::Lr, None);
            }
            Effect::ToLink(_) if state.holder == Holder::Stack => state.is_reloaded = true,
            Effect::ToLink(_) => state.lose_link(),
            _ => {}
        }
        if state.is_popped && state.is_reloaded {
            (state.holder, state.is_reloaded) = (Holder::Lr, false);
        }
        Some(at.wrapping_add(4))
    }
}
