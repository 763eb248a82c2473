//! From a record to a stack id.

mod callees;
mod foreign;
mod unread;
mod unsettled;

use alloc::vec::Vec;
use core::sync::atomic::AtomicU32;

use hieronymus_recording::{
    Encoder, Module, ModuleId, NoModule, ReturnAddress, RuntimeAddress, SampleFlags, StackId,
};
use hieronymus_unwind::TopFrame;

use crate::frequent::Frequent;
use crate::interner::{Interner, in_zone, split_zone};
use crate::map::ModuleMap;
use crate::record::{Ending, Record};
use crate::region::ResolvedAddress;
use crate::system::System;
use crate::word::Word;
use callees::{Callees, DOUBTFUL};

/// Once the table is full, callers must have been met this often to be stored. That doubles with
/// each eighth of the spare room that is used, so there is always room for a hot stack.
const FREQUENT: u32 = 4;
/// From so many callers on, it pays to compare them with the last sample's in rows.
const DEEP: usize = 32;

/// A sample's return addresses, and what stands outside them.
#[derive(Clone, Copy)]
struct Callers<'a> {
    /// Innermost first.
    returns: &'a [AtomicU32],
    /// Why the outer callers are missing, if they are.
    missing: Option<NoModule>,
}

/// Tries to intern a stack, within a limit on the number of stacks.
type Attempt<'a, S> = &'a dyn Fn(&mut Resolver<S>, u32, &mut Encoder) -> Option<StackId>;

/// Turns records into stacks.
pub struct Resolver<S> {
    pub map: ModuleMap<S>,
    /// How many samples have lost callers for lack of room, or because a stack was paged out.
    pub merged: u64,
    interner: Interner,
    frequent: Frequent,
    callees: Callees,
    depth: usize,
    most_stacks: u32,
    /// The last callers, outermost first, each with its stack. The next sample shares the outer
    /// ones as a rule, and comparing them is all that they then cost.
    path: Vec<(ReturnAddress, StackId)>,
    /// The stack outside the path, and the map's version when the path was resolved.
    path_root: (StackId, u32),
}

impl<S: System> Resolver<S> {
    /// A `depth` of 0 takes no callers. Beyond `most_stacks`, only frequent stacks are stored whole,
    /// in a fifth as much spare room. A rare one keeps its innermost frame, under `?merged`.
    pub fn new(system: S, depth: u32, most_stacks: u32) -> Self {
        Self {
            map: ModuleMap::new(system),
            merged: 0,
            interner: Interner::default(),
            frequent: Frequent::default(),
            callees: Callees::default(),
            depth: depth as usize,
            most_stacks,
            path: Vec::new(),
            path_root: (StackId::EMPTY, 0),
        }
    }

    /// Forgets every stack.
    pub(crate) fn renew(&mut self) {
        self.interner.renew();
        self.path.clear();
        self.frequent = Frequent::default();
        self.map.forget_answers();
    }

    /// The module in which a stack begins.
    pub fn outermost_module(&self, stack: StackId) -> Option<&Module> {
        self.map.module(self.interner.outermost_module(stack))
    }

    /// Whether a stack has code that was not known to be any file's at the time.
    pub(crate) fn has_unloaded(&self, stack: StackId) -> bool {
        let parts = |stack| self.interner.parts(stack);
        let mut frames = core::iter::successors(parts(stack), |it| parts(it.0));
        frames.any(|it| it.1 == NoModule::Unloaded.frame())
    }

    /// A stack with the frame for `why` in the place of its innermost one, if that is the kernel's,
    /// and otherwise below it.
    pub(crate) fn in_place_of_kernel_call(
        &mut self,
        stack: StackId,
        why: NoModule,
        zone: u32,
        out: &mut Encoder,
    ) -> StackId {
        let parts = self.interner.parts(stack);
        let call = parts.filter(|it| self.map.module(it.1.module).is_some_and(Module::is_kernel));
        let callers = call.map_or(stack, |(callers, _)| callers);
        (self
            .interner
            .intern(callers, in_zone(why.frame(), zone), u32::MAX, out))
        .unwrap_or(stack)
    }

    /// `is_68k` says why the task might be where no module is.
    #[inline(always)]
    pub fn stack(&mut self, record: Record, is_68k: bool, out: &mut Encoder) -> StackId {
        let (mut innermost, top) = self.innermost(record, is_68k, out);
        innermost.frame = in_zone(innermost.frame, record.zone());
        if !top.is_usual() {
            return self.unusual_stack(record, innermost, top, out);
        }
        let callers = self.callers(record, top, out);
        self.intern_or_merge(callers, innermost, out)
    }

    /// Overwrites the record's registers.
    #[inline(always)]
    fn callers<'a>(&mut self, record: Record<'a>, top: TopFrame, out: &mut Encoder) -> Callers<'a> {
        let returns = record.gather_returns(top);
        if record.ending() != Ending::Whole || returns.len() >= self.depth.max(1) {
            return self.shorten(returns, record.ending(), self.depth, out);
        }
        Callers {
            returns,
            missing: None,
        }
    }

    /// The stack of a counted call of the function at `entry`. `returns` are the innermost first.
    #[inline(never)]
    pub fn call(
        &mut self,
        entry: RuntimeAddress,
        returns: &[AtomicU32],
        missing: Option<NoModule>,
        out: &mut Encoder,
    ) -> StackId {
        let callers = Callers { returns, missing };
        let innermost = self.map.resolve(entry, out);
        let stack = self.intern_or_merge(callers, innermost, out);
        // Callers that have gone unseen look like the frames that start a task, and are left out with those.
        match self.interner.parts(stack) {
            Some((StackId::EMPTY, _)) if missing.is_none() && returns.len() > 1 => {
                self.call(entry, &[], Some(NoModule::Untracked), out)
            }
            _ => stack,
        }
    }

    #[inline(always)]
    fn intern_or_merge(
        &mut self,
        callers: Callers,
        innermost: ResolvedAddress,
        out: &mut Encoder,
    ) -> StackId {
        match self.intern(callers, innermost, self.most_stacks, out) {
            Some(stack) => stack,
            None => self.merge_unless_frequent(callers.returns, callers.missing, innermost, out),
        }
    }

    #[cold]
    #[inline(never)]
    fn merge_unless_frequent(
        &mut self,
        returns: &[AtomicU32],
        missing: Option<NoModule>,
        innermost: ResolvedAddress,
        out: &mut Encoder,
    ) -> StackId {
        let callers = Callers { returns, missing };
        let attempt: Attempt<S> = &|this, limit, out| this.intern(callers, innermost, limit, out);
        self.intern_beyond_limit(callers, innermost, attempt, out)
    }

    /// The innermost frame, and where its callers are.
    #[inline(always)]
    fn innermost(
        &mut self,
        record: Record,
        is_68k: bool,
        out: &mut Encoder,
    ) -> (ResolvedAddress, TopFrame) {
        if record.flags().contains(SampleFlags::NO_PC) || record.ending() == Ending::TaskEnded {
            core::hint::cold_path();
            let frame = match record.ending() {
                Ending::TaskEnded => NoModule::Ended.frame(),
                _ => NoModule::NoPc.frame(),
            };
            let is_launcher = true;
            let top = self.top_without_pc(record, out);
            return (ResolvedAddress { frame, is_launcher }, top);
        }
        let (mut place, top) = match self.depth {
            0 => (self.map.resolve_pc_alone(record.pc(), out), None),
            _ => self.map.resolve_pc(record.pc(), out),
        };
        if let Some(top) = top {
            return (place, top);
        } else if is_68k && place.frame == NoModule::Untracked.frame() {
            place.frame = NoModule::M68k.frame();
        }
        let top = match place.frame.module {
            _ if self.depth == 0 => TopFrame::FRAMED,
            ModuleId::NONE => self.top_without_code(record, out),
            _ => TopFrame::UNREAD,
        };
        (place, top)
    }

    /// Says why callers are missing, and cuts them if they and the innermost frame are more than the
    /// depth. The launcher's frames are left out anyway, and do not count.
    #[cold]
    #[inline(never)]
    fn shorten<'a>(
        &mut self,
        mut returns: &'a [AtomicU32],
        mut ending: Ending,
        depth: usize,
        out: &mut Encoder,
    ) -> Callers<'a> {
        if matches!(ending, Ending::Broken | Ending::Foreign) {
            (returns, ending) = self.true_returns(returns, ending, out);
        }
        let missing = why_missing(ending);
        if returns.len() >= depth.max(1) {
            let is_outside = |&address: &ReturnAddress| {
                missing.is_none() && is_outside_program(self.call_before(address, out))
            };
            let inside = returns.len() - outermost_first(returns).take_while(is_outside).count();
            if inside == 0 || inside >= depth {
                return Callers {
                    returns: &returns[..depth.saturating_sub(1)],
                    missing: Some(NoModule::Cut),
                };
            }
        }
        self.merged += u64::from(ending == Ending::Cut);
        Callers { returns, missing }
    }

    #[inline(always)]
    fn intern(
        &mut self,
        callers: Callers,
        innermost: ResolvedAddress,
        limit: u32,
        out: &mut Encoder,
    ) -> Option<StackId> {
        let stack = self.intern_callers(callers, innermost, limit, out)?;
        // No instruction has that offset.
        if innermost.is_launcher
            && stack != StackId::EMPTY
            && innermost.frame.offset == NoModule::NoPc.frame().offset
        {
            return self.intern_without_pc(stack, split_zone(innermost.frame).1, limit, out);
        }
        self.interner.intern(stack, innermost.frame, limit, out)
    }

    /// A sample without a PC ends at its innermost caller.
    #[inline(never)]
    fn intern_without_pc(
        &mut self,
        callers: StackId,
        zone: u32,
        limit: u32,
        out: &mut Encoder,
    ) -> Option<StackId> {
        if zone == 0 {
            return Some(callers);
        }
        let (outer, frame) = self.interner.parts(callers)?;
        self.interner
            .intern(outer, in_zone(frame, zone), limit, out)
    }

    #[inline(always)]
    fn intern_callers(
        &mut self,
        callers: Callers,
        innermost: ResolvedAddress,
        limit: u32,
        out: &mut Encoder,
    ) -> Option<StackId> {
        let root = match callers.missing {
            Some(why) => self.intern_root(why, limit, out)?,
            None => StackId::EMPTY,
        };
        let stack = self.intern_calls(root, callers.returns, limit, out)?;
        match stack {
            StackId::EMPTY if innermost.is_launcher => {
                self.intern_system_calls(callers.returns, limit, out)
            }
            // No task begins in a stub, so its callers have gone unseen.
            StackId::EMPTY
                if split_zone(innermost.frame).0 == NoModule::Counting.frame()
                    && !callers.returns.is_empty() =>
            {
                self.intern_root(NoModule::Untracked, limit, out)
            }
            _ => Some(stack),
        }
    }

    #[inline(never)]
    fn intern_root(&mut self, why: NoModule, limit: u32, out: &mut Encoder) -> Option<StackId> {
        (self.interner).intern(StackId::EMPTY, why.frame(), limit, out)
    }

    /// Leaves out the frames through which the system started the task or the command, so that a
    /// stack begins at `_start`.
    #[inline(always)]
    fn intern_calls(
        &mut self,
        root: StackId,
        returns: &[AtomicU32],
        limit: u32,
        out: &mut Encoder,
    ) -> Option<StackId> {
        if self.path_root != (root, self.map.version) {
            self.review_path(root, returns, out);
        }
        let (mut words, mut calls) = (returns, &self.path[..]);
        if words.len() >= DEEP {
            let shared = shared_rows(words, calls);
            (words, calls) = (&words[..words.len() - shared], &calls[shared..]);
        }
        while let ([inner @ .., outermost], [(known, _), rest @ ..]) = (words, calls)
            && outermost.get() == known.0
        {
            (words, calls) = (inner, rest);
        }
        // By address, so that the loop counts no lengths: that is a quarter of its instructions.
        let bytes = calls.as_ptr().addr() - self.path.as_ptr().addr();
        let shared = bytes / size_of::<(ReturnAddress, StackId)>();
        let returns = &returns[..returns.len() - shared];
        let mut stack = self.path[..shared].last().map_or(root, |call| call.1);
        if !returns.is_empty() {
            self.path.truncate(shared);
        }
        for address in outermost_first(returns) {
            let call = self.call_before(address, out);
            if !is_left_out(call, stack) {
                stack = self.interner.intern(stack, call.frame, limit, out)?;
            }
            self.path.push((address, stack));
        }
        Some(stack)
    }

    /// For when addresses may have got other meanings. Keeps what the path shares with `returns` and still holds. That
    /// is much quicker than interning a deep recursion again.
    #[cold]
    #[inline(never)]
    fn review_path(&mut self, root: StackId, returns: &[AtomicU32], out: &mut Encoder) {
        let (former, _) = core::mem::replace(&mut self.path_root, (root, self.map.version));
        let shared = match former == root && returns.len() >= DEEP {
            true => shared_rows(returns, &self.path),
            false => 0,
        };
        let (mut kept, mut callers, mut last) = (0, root, None);
        while let Some(&(address, stack)) = self.path[..shared].get(kept) {
            // A call that repeats the last has had its frame, and has it still.
            if last != Some(address) || stack == callers {
                let call = self.call_before(address, out);
                let holds = match is_left_out(call, callers) {
                    true => stack == callers,
                    false => self.interner.parts(stack) == Some((callers, call.frame)),
                };
                if !holds {
                    break;
                }
            }
            last = (stack != callers).then_some(address);
            (kept, callers) = (kept + 1, stack);
        }
        self.path.truncate(kept);
    }

    /// A task that never leaves the kernel or DOS was launched by only its first frame there.
    #[inline(never)]
    fn intern_system_calls(
        &mut self,
        returns: &[AtomicU32],
        limit: u32,
        out: &mut Encoder,
    ) -> Option<StackId> {
        let (mut stack, mut is_launched) = (StackId::EMPTY, false);
        for address in outermost_first(returns) {
            let frame = self.call_before(address, out).frame;
            if is_launched && frame != NoModule::Counting.frame() {
                stack = self.interner.intern(stack, frame, limit, out)?;
            }
            is_launched |= frame.module != ModuleId::NONE;
        }
        Some(stack)
    }

    #[inline(always)]
    fn call_before(&mut self, address: ReturnAddress, out: &mut Encoder) -> ResolvedAddress {
        match address.call() {
            Some(call) => self.map.resolve(call, out),
            None => ResolvedAddress {
                frame: match address {
                    DOUBTFUL => NoModule::Caller.frame(),
                    _ => NoModule::BadStack.frame(),
                },
                is_launcher: false,
            },
        }
    }

    /// The hash only decides whether there is room for these callers, never which they are.
    fn is_frequent(&mut self, returns: &[AtomicU32]) -> bool {
        let mix = |hash: u32, address: ReturnAddress| {
            (hash.rotate_left(13) ^ address.0).wrapping_mul(0x0100_0193)
        };
        let used = self.interner.count() - self.most_stacks;
        let eighths = used / (self.most_stacks / 40).max(1);
        self.frequent.count(outermost_first(returns).fold(0, mix)) >= FREQUENT << eighths.min(8)
    }

    /// Frequent callers get spare room. A rare stack keeps its innermost frame while there is any
    /// room, so that self shares stay right.
    fn intern_beyond_limit(
        &mut self,
        callers: Callers,
        innermost: ResolvedAddress,
        attempt: Attempt<S>,
        out: &mut Encoder,
    ) -> StackId {
        let most = self.most_stacks;
        if self.is_frequent(callers.returns)
            && let Some(whole) = attempt(self, most + most / 5, out)
        {
            return whole;
        }
        self.merged += u64::from(callers.missing != Some(NoModule::Merged));
        let root = (self.intern_root(NoModule::Merged, u32::MAX, out)).unwrap_or_default();
        (self
            .interner
            .intern(root, innermost.frame, most + most / 3, out))
        .unwrap_or(root)
    }
}

/// How many of the outermost `returns` are those of `path`, as far as whole rows of eight show. That takes a third
/// of the instructions for each.
#[inline(never)]
fn shared_rows(returns: &[AtomicU32], path: &[(ReturnAddress, StackId)]) -> usize {
    let rows = (returns.as_rchunks::<8>().1.iter().rev()).zip(path.as_chunks::<8>().0);
    let is_same = |(new, known): &(&[AtomicU32; 8], &[(ReturnAddress, StackId); 8])| {
        // The compiler would not unroll a loop.
        let one = |at: usize| new[7 - at].get() ^ known[at].0.0;
        one(0) | one(1) | one(2) | one(3) | one(4) | one(5) | one(6) | one(7) == 0
    };
    8 * rows.take_while(is_same).count()
}

fn why_missing(ending: Ending) -> Option<NoModule> {
    match ending {
        Ending::Whole | Ending::TaskEnded | Ending::Foreign => None,
        Ending::Cut => Some(NoModule::Merged),
        Ending::Broken => Some(NoModule::BadStack),
    }
}

#[inline(always)]
fn outermost_first(returns: &[AtomicU32]) -> impl Iterator<Item = ReturnAddress> {
    (returns.iter().rev()).map(|word| ReturnAddress(word.get()))
}

/// Whether a call is a launcher's, or that of a wrapper of ours, which would stand between a function and its real caller.
#[inline(always)]
fn is_left_out(call: ResolvedAddress, callers: StackId) -> bool {
    is_outside_program(call)
        && (callers == StackId::EMPTY || call.frame == NoModule::Counting.frame())
}

/// Code that has gone, or a caller that is not known, may well be the program's.
#[inline(always)]
fn is_outside_program(call: ResolvedAddress) -> bool {
    let unknown = [NoModule::Unloaded.frame(), NoModule::Caller.frame()];
    call.is_launcher || call.frame.module == ModuleId::NONE && !unknown.contains(&call.frame)
}
