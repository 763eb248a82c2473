//! The framework that every modelled library stands on.
//!
//! A [`Sim`] is a cheap handle to one simulated machine. Its methods are spread over this folder:
//!
//! | File | What for |
//! |---|---|
//! | `library` | declaring a modelled library and its calls |
//! | `access` | reading, writing and allocating guest memory |
//! | `thread` | spending time, and calling guest code from a handler |
//! | `registers` | the registers of the running code |
//! | `tasks`, `signals` | creating tasks, blocking and waking them |
//! | `clock` | the time, and things that happen later |
//! | `held` | who owns what, and leaks |
//! | `code` | making loaded code known to backtraces and the truth |
//! | `console` | standard output and error |
//!
//! A call's handler is an `async fn(&Sim, Args) -> Result<u32>`. It runs in no simulated time and
//! is never interrupted, except at an `.await`: there other tasks may run, and its own task may be
//! removed, which drops the handler. So no borrow of [`Sim::state`] may live across one.

pub mod access;
pub mod clock;
pub mod code;
pub mod console;
pub mod counters;
mod dispatch;
mod faults;
mod held;
pub mod interrupts;
pub mod library;
pub mod lists;
mod paging;
mod registers;
mod run;
mod scheduler;
mod signals;
mod stats;
mod stubs;
pub mod tasks;
pub mod thread;
mod timeline;

pub use held::{Owner, PUBLIC};
pub use library::{Args, Library};
pub use stats::{Ending, Source};

use crate::abi::struct_size;
use crate::cpu::Cpu;
use crate::memory::Memory;
use crate::memory::heap::{Allocation, Heap, Shortage};
use crate::os::exec::interfaces::with_extension;
use crate::truth::Tracer;
use crate::truth::symbols::CodeMap;
use crate::{Options, Quirk};
use rustc_hash::FxHashMap;
use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

/// A handle to one simulated machine.
#[derive(Clone)]
pub struct Sim(Rc<World>);

/// Everything that a [`Sim`] has.
pub struct World {
    pub options: Options,
    /// Memory without checks, for what the OS itself keeps there.
    pub memory: Rc<Memory>,
    pub heap: RefCell<Heap>,
    /// The address of `ExecBase`.
    pub exec_base: u32,
    cpu: RefCell<Cpu>,
    code: Rc<RefCell<CodeMap>>,
    clock: clock::Clock,
    console: console::Console,
    counters: RefCell<counters::Counters>,
    held: held::Held,
    interrupts: interrupts::Interrupts,
    kickstart: stubs::Kickstart,
    scheduler: scheduler::Scheduler,
    stats: stats::Stats,
    threads: thread::Threads,
    states: RefCell<FxHashMap<TypeId, Rc<dyn Any>>>,
    ending: Cell<Option<Ending>>,
}

impl std::ops::Deref for Sim {
    type Target = World;

    fn deref(&self) -> &World {
        &self.0
    }
}

impl Sim {
    /// A machine with nothing installed and nothing running.
    pub fn new(options: Options, console: console::Console) -> Result<Self, String> {
        let memory = Rc::new(Memory::new());
        let code = Rc::<RefCell<CodeMap>>::default();
        let wanted = [
            &options.truth,
            &options.truth_samples,
            &options.truth_back_chain,
            &options.truth_profiler,
            &options.truth_calls,
            &options.truth_addresses,
            &options.truth_memory,
            &options.truth_timeline,
        ];
        let traced = wanted.iter().any(|file| file.is_some());
        let tracer = traced.then(|| Tracer::new(code.clone(), memory.clone(), &options));
        let cpu = Cpu::new(options.machine, memory.clone(), tracer)
            .map_err(|error| format!("the emulator did not start: {error:?}"))?;
        // The byte in fresh memory is odd, so that a word of it is neither a valid pointer nor
        // zero.
        let dirt = 0xa5 ^ (options.seed % 16 * 2) as u8;
        let shortage = options.memory_out_at.map(|at| Shortage {
            at,
            is_greedy: options.quirks.contains(&crate::Quirk::GreedyNeighbours),
        });
        let mut heap = Heap::new(dirt, options.memory, shortage);
        let base = Allocation::shared(with_extension(struct_size!(ExecBase)), "ExecBase").cleared();
        let exec_base = heap.allocate(&memory, base, Owner::System);
        let sim = Self(Rc::new(World {
            exec_base: exec_base.ok_or("there is no memory for ExecBase")?,
            heap: RefCell::new(heap),
            cpu: RefCell::new(cpu),
            clock: clock::Clock::new(&options),
            threads: thread::Threads::new(),
            memory,
            code,
            console,
            options,
            counters: Default::default(),
            held: Default::default(),
            interrupts: Default::default(),
            kickstart: Default::default(),
            scheduler: Default::default(),
            stats: Default::default(),
            states: Default::default(),
            ending: Default::default(),
        }));
        sim.start_scheduler();
        Ok(sim)
    }

    pub fn has_quirk(&self, quirk: Quirk) -> bool {
        (self.options.quirks.iter()).any(|&chosen| chosen.includes(quirk))
    }

    /// A modelled library's own state: one value of each type, made when first asked for.
    pub fn state<T: Default + 'static>(&self) -> Rc<RefCell<T>> {
        let mut states = self.states.borrow_mut();
        let state = states.entry(TypeId::of::<T>());
        let state = state.or_insert_with(|| Rc::new(RefCell::new(T::default())));
        state.clone().downcast().expect("states are kept by type")
    }

    /// Runs `action` on the state of this type.
    pub fn with<T: Default + 'static, R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        action(&mut self.state::<T>().borrow_mut())
    }

    /// Drops every suspended handler. They hold handles to the machine, which would keep it alive.
    pub fn shut_down(&self) {
        self.drop_tasks();
        self.drop_interrupts();
        self.clock.clear();
        drop(self.states.take());
    }
}
