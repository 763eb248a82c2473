//! From a record to a stack id.

use alloc::vec::Vec;

use amiga::debug::Debugger;
use hieronymus_recording::{Event, Frame, ModuleId, NoModule, SampleFlags, StackId};
use hieronymus_unwind::TopFrame;

use super::map::AddressMap;
use super::modules::{Modules, Place};
use super::recent::{Lookup, Recent, Top};
use super::stacks::Stacks;
use crate::capture::{Ending, Record};

/// Beyond so many addresses, all are forgotten and asked for again.
const MOST_PLACES: usize = 28_000;

pub struct Resolver {
    modules: Modules,
    stacks: Stacks,
    places: AddressMap<Place>,
    /// Code may yet be loaded where there was none.
    has_places_without_module: bool,
    recent: Recent,
    depth: usize,
    scratch: Vec<Place>,
    /// How many stacks have met the memory limit.
    pub merged: u64,
}

impl Resolver {
    pub fn new(debugger: Debugger, depth: u32) -> Self {
        Self {
            modules: Modules::new(debugger),
            stacks: Stacks::new(),
            places: AddressMap::default(),
            has_places_without_module: false,
            recent: Recent::new(depth != 0),
            depth: depth as usize,
            scratch: Vec::new(),
            merged: 0,
        }
    }

    pub fn debugger(&self) -> &Debugger {
        &self.modules.debugger
    }

    /// The file in which a stack begins.
    pub fn outermost_path(&self, stack: StackId) -> Option<&str> {
        self.modules.path(self.stacks.outermost_module(stack))
    }

    #[inline(always)]
    pub fn recent(&self) -> Lookup<'_> {
        self.recent.with(self.stacks.known())
    }

    /// `is_68k` says why the task might be where no module is.
    #[inline]
    pub fn stack(&mut self, record: Record, is_68k: bool, events: &mut Vec<Event>) -> StackId {
        match self.recent().pc(record) {
            Some(&pc) => self.below(record, pc.frame, pc.top, events),
            None => self.unusual_stack(record, is_68k, events),
        }
    }

    #[inline]
    fn below(
        &mut self,
        record: Record,
        innermost: Frame,
        top: Top,
        events: &mut Vec<Event>,
    ) -> StackId {
        self.callers(record, top, events)
            .and_then(|callers| self.stacks.extend(callers, innermost, events))
            .unwrap_or_else(|| self.merge(innermost, events))
    }

    #[cold]
    fn merge(&mut self, innermost: Frame, events: &mut Vec<Event>) -> StackId {
        self.merged += 1;
        self.stacks.merged(innermost, events)
    }

    /// A PC that has not been met lately, or whose code cannot be read, or no PC.
    #[inline(never)]
    fn unusual_stack(&mut self, record: Record, is_68k: bool, events: &mut Vec<Event>) -> StackId {
        let registers = record.head.registers;
        let no_pc = { record.head.tick.flags }.contains(SampleFlags::NO_PC);
        if record.head.ending == Ending::TaskEnded {
            let frame = NoModule::Ended.frame();
            return self
                .stacks
                .extend(StackId::EMPTY, frame, events)
                .unwrap_or_else(|| self.merge(frame, events));
        }
        let mut place = if no_pc {
            Place::nowhere(NoModule::NoPc)
        } else {
            self.place(registers.pc, true, events)
        };
        if no_pc {
            let callers = self.callers(record, Top::new(TopFrame::FRAMED, true), events);
            if let Some(callers) = callers.filter(|&callers| callers != StackId::EMPTY) {
                return callers;
            }
        } else if let Some(top) = place.top {
            let top = Top::new(top, place.launches);
            self.recent.add_pc(registers.pc, place.frame, top);
        } else if is_68k && place.frame == NoModule::Untracked.frame() {
            place.frame = NoModule::M68k.frame();
        }
        let top = place
            .top
            .unwrap_or_else(|| self.guess_top(record, place.frame.module, events));
        self.below(record, place.frame, Top::new(top, place.launches), events)
    }

    /// A stale LR points into the running function itself. So one that points into another module,
    /// and has not been saved, is the caller.
    fn guess_top(&mut self, record: Record, module: ModuleId, events: &mut Vec<Event>) -> TopFrame {
        let lr = record.head.registers.lr;
        let caller = self.call_before(lr, events).frame.module;
        let is_live =
            caller != ModuleId::NONE && caller != module && record.chain.get(1) != Some(&lr);
        if is_live {
            TopFrame::ENTRY
        } else {
            TopFrame::FRAMED
        }
    }

    #[inline(never)]
    fn callers(&mut self, record: Record, top: Top, events: &mut Vec<Event>) -> Option<StackId> {
        self.recent().callers(record, &top).map_or_else(
            |hash| {
                let stack = self.intern_callers(record, top, events)?;
                self.recent.add_callers(hash, stack);
                Some(stack)
            },
            Some,
        )
    }

    #[inline(never)]
    fn intern_callers(
        &mut self,
        record: Record,
        top: Top,
        events: &mut Vec<Event>,
    ) -> Option<StackId> {
        let mut callers = core::mem::take(&mut self.scratch);
        callers.clear();
        let (held, saved) = top.returns(record);
        for address in held.into_iter().flatten() {
            callers.push(self.call_before(address, events));
        }
        callers.extend(
            saved
                .iter()
                .map(|&address| self.call_before(address, events)),
        );
        let mut root = match record.head.ending {
            Ending::Whole | Ending::TaskEnded => None,
            Ending::Cut => Some(NoModule::Cut),
            Ending::Broken => Some(NoModule::BadStack),
        };
        if root.is_none() {
            drop_launcher(&mut callers, top.is_inside_launcher());
        }
        if callers.len() >= self.depth {
            callers.truncate(self.depth - 1);
            root = Some(NoModule::Cut);
        }
        let frames = root
            .map(NoModule::frame)
            .into_iter()
            .chain(callers.iter().rev().map(|place| place.frame));
        let stack = frames.into_iter().try_fold(StackId::EMPTY, |stack, frame| {
            self.stacks.extend(stack, frame, events)
        });
        self.scratch = callers;
        stack
    }

    /// The call that a return address follows.
    #[inline]
    fn call_before(&mut self, return_address: u32, events: &mut Vec<Event>) -> Place {
        match return_address.checked_sub(4) {
            Some(call) if call.is_multiple_of(4) => self.place(call, false, events),
            _ => Place::nowhere(NoModule::BadStack),
        }
    }

    #[inline]
    fn place(&mut self, address: u32, is_pc: bool, events: &mut Vec<Event>) -> Place {
        match self.places.get(&address) {
            Some(&place)
                if !is_pc || place.top.is_some() || place.frame.module == ModuleId::NONE =>
            {
                place
            }
            _ => self.ask(address, is_pc, events),
        }
    }

    #[inline(never)]
    fn ask(&mut self, address: u32, is_pc: bool, events: &mut Vec<Event>) -> Place {
        let place = self.modules.place(address, is_pc, events);
        self.forget_stale(false);
        if self.places.len() >= MOST_PLACES {
            self.places.clear();
        }
        self.has_places_without_module |= place.frame.module == ModuleId::NONE;
        self.places.insert(address, place);
        if let Some(top) = place.top {
            let top = Top::new(top, place.launches);
            for pc in self.modules.alike.clone().step_by(4) {
                let offset = place.frame.offset.wrapping_add(pc).wrapping_sub(address);
                let frame = Frame {
                    offset,
                    ..place.frame
                };
                self.recent.add_pc(pc, frame, top);
            }
        }
        place
    }

    /// Until the next [`check_modules`](Self::check_modules), an address belongs to the module that
    /// was last known there. A program that has just been loaded in its place has not yet run.
    pub fn trust_known_modules(&mut self) {
        self.modules.trusts_known = true;
    }

    /// Forgets code that has been unloaded. The samples taken so far must have been resolved.
    pub fn check_modules(&mut self) {
        self.modules.check_loadings();
        self.forget_stale(self.has_places_without_module);
    }

    fn forget_stale(&mut self, without_module_too: bool) {
        if self.modules.stale.is_empty() && !without_module_too {
            return;
        }
        let stale = core::mem::take(&mut self.modules.stale);
        let is_stale = |address: &u32| stale.iter().any(|range| range.contains(address));
        self.places
            .retain(|address, place| place.frame.module != ModuleId::NONE && !is_stale(address));
        self.recent.forget(&stale);
        self.has_places_without_module = false;
    }
}

/// Leaves out the frames through which the system started the task or the command, so that a
/// stack begins at `_start`. Of a task that never leaves the kernel or DOS, that is only the first.
fn drop_launcher(callers: &mut Vec<Place>, inside_launcher: bool) {
    let is_named = |place: &Place| place.frame.module != ModuleId::NONE;
    let kept = match callers
        .iter()
        .rposition(|place| is_named(place) && !place.launches)
    {
        Some(outermost) => outermost + 1,
        None if inside_launcher => callers.iter().rposition(is_named).unwrap_or(0),
        None => 0,
    };
    callers.truncate(kept);
}
