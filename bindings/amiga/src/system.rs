//! The kernel's base, and the two ways to keep others out.

use core::cell::{Cell, UnsafeCell};
use core::marker::PhantomData;
use core::ptr::{self, NonNull};
use core::sync::atomic::{AtomicPtr, AtomicU32, Ordering::Relaxed};

use amiga_sys::{ExecBase, ExecIFace, Task};

static BASE: AtomicPtr<ExecBase> = AtomicPtr::new(ptr::null_mut());

/// `SysBase`. Interrupt code is handed one, and so needs no static, which could be paged out.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct System(NonNull<ExecBase>);

/// The `SysBase` that the program was started with.
#[inline]
pub fn system() -> System {
    // SAFETY: `System::install` stored it before any other code of this crate ran.
    System(unsafe { NonNull::new_unchecked(BASE.load(Relaxed)) })
}

/// `IExec`.
#[inline]
pub fn exec() -> ExecIFace {
    system().exec()
}

/// Reads a field that other tasks and interrupts change.
macro_rules! field {
    ($system:expr, $($field:ident).+) => {{
        ppc_asm::barrier();
        // SAFETY: ExecBase is always mapped and never moves.
        unsafe { (*$system.0.as_ptr()).$($field).+ }
    }};
}

impl System {
    /// Makes this the one that [`system`] returns.
    pub fn install(self) {
        BASE.store(self.0.as_ptr(), Relaxed);
    }

    #[inline]
    pub fn base(self) -> *mut ExecBase {
        self.0.as_ptr()
    }

    #[inline]
    pub fn exec(self) -> ExecIFace {
        let interface = field!(self, MainInterface);
        // SAFETY: every AmigaOS 4 kernel has a main interface.
        ExecIFace(unsafe { NonNull::new_unchecked(interface) })
    }

    /// The running task or, in an interrupt, the interrupted one.
    #[inline]
    pub fn this_task(self) -> *mut Task {
        field!(self, ThisTask)
    }

    /// Rises by one for each nested `Forbid()`. Where it rests is not documented.
    #[inline]
    pub fn forbid_count(self) -> i8 {
        field!(self, TDNestCnt)
    }

    /// The address of the ready task that is the next to run.
    #[inline]
    pub fn next_task(self) -> u32 {
        field!(self, TaskReady.lh_Head) as u32
    }

    /// Rises by one for each task switch.
    #[inline]
    pub fn switches(self) -> u32 {
        field!(self, DispCount)
    }

    /// How many vertical blanks a task runs before another of its priority has a turn.
    pub fn quantum(self) -> u16 {
        field!(self, Quantum)
    }

    /// The kernel's version and revision.
    pub fn version(self) -> (u16, u16) {
        (
            field!(self, LibNode.lib_Version),
            field!(self, LibNode.lib_Revision),
        )
    }
}

/// While this lives no other task runs, unless this one waits. Allocating may wait, and so may
/// any call of DOS.
pub struct Forbid(PhantomData<*const ()>);

impl Forbid {
    #[inline]
    #[expect(clippy::new_without_default, reason = "it acts on the machine")]
    pub fn new() -> Self {
        // SAFETY: `Drop` undoes it, or the catch point of a panic.
        unsafe { exec().Forbid() };
        Self(PhantomData)
    }
}

impl Drop for Forbid {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: pairs with `new`, in the same task.
        unsafe { exec().Permit() }
    }
}

/// How many calls of [`disabled`] are under way. No other task runs meanwhile, so all are one task's.
static DISABLES: AtomicU32 = AtomicU32::new(0);

/// Runs `work` with interrupts off. It should be short, and should not wait or allocate, which
/// would let others run. A panic turns interrupts on again.
#[inline]
pub fn disabled<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: undone below, or by `end_disables`.
    unsafe { exec().Disable() };
    DISABLES.store(DISABLES.load(Relaxed) + 1, Relaxed);
    let result = work();
    enable();
    result
}

#[inline]
fn enable() {
    DISABLES.store(DISABLES.load(Relaxed).saturating_sub(1), Relaxed);
    // SAFETY: pairs with a call in `disabled`.
    unsafe { exec().Enable() };
}

/// Ends the calls of [`disabled`] that a panic is about to skip.
pub(crate) fn end_disables() {
    while DISABLES.load(Relaxed) != 0 {
        enable();
    }
}

/// Runs `work` in supervisor mode.
///
/// # Safety
/// `work` must not wait or panic.
pub unsafe fn supervisor<R>(work: impl FnOnce() -> R) -> R {
    // SAFETY: the mode is left as it was found.
    unsafe {
        let stack = exec().SuperState();
        let result = work();
        if !stack.is_null() {
            exec().UserState(stack);
        }
        result
    }
}

/// A value that tasks share. No task ever waits for it, so none can hold up another.
#[derive(Default)]
pub struct Guarded<T> {
    value: UnsafeCell<T>,
    busy: Cell<bool>,
}

// SAFETY: `with` lets one task at a time reach the fields.
unsafe impl<T: Send> Sync for Guarded<T> {}

impl<T> Guarded<T> {
    pub const fn new(value: T) -> Self {
        Self {
            value: UnsafeCell::new(value),
            busy: Cell::new(false),
        }
    }

    /// Lends the value under `Forbid()`.
    ///
    /// # Panics
    /// If another task waited, allocated or freed while it had the value.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let _alone = Forbid::new();
        assert!(
            !self.busy.replace(true),
            "a task waited while it held a shared value"
        );
        // SAFETY: `busy` was clear, so there is no other reference.
        let result = work(unsafe { &mut *self.value.get() });
        self.busy.set(false);
        result
    }
}
