//! The kernel's `debug` interface, and other tasks' registers.

use core::mem::MaybeUninit;

use amiga_sys::{DebugIFace, ExceptionContext, RTCF_GENERAL, RTCF_SPECIAL, RTCF_STATE};

use crate::library::Interface;
use crate::system::{Forbid, system};
use crate::task::{self, Alive};
use crate::{Error, Result};

/// The registers that say where a task is, and how it got there.
#[derive(Clone, Copy, Default)]
pub struct Registers {
    pub pc: u32,
    pub lr: u32,
    /// CTR, r0 and r12 hold the return address for a moment in some functions.
    pub ctr: u32,
    pub r0: u32,
    pub r12: u32,
    pub sp: u32,
}

impl Registers {
    /// # Safety
    /// These registers must have been filled in.
    #[inline]
    pub unsafe fn of(context: *const ExceptionContext) -> Self {
        // SAFETY: passed on to the caller.
        unsafe {
            Self {
                pc: (*context).ip,
                lr: (*context).lr,
                ctr: (*context).ctr,
                r0: (*context).gpr[0],
                r12: (*context).gpr[12],
                sp: (*context).gpr[1],
            }
        }
    }
}

/// Whether an exception came in user mode, and so in a task rather than in another interrupt.
///
/// # Safety
/// The context's MSR must have been filled in.
#[inline]
pub unsafe fn is_user_mode(context: *const ExceptionContext) -> bool {
    /// The architecture's "problem state" bit.
    const MSR_PR: u32 = 1 << 14;
    // SAFETY: passed on to the caller.
    unsafe { (*context).msr & MSR_PR != 0 }
}

/// The first kernel version that has every call used here. It is older than AmigaOS 4.1 Update 6.
pub const OLDEST_KERNEL: (u16, u16) = (53, 41);

/// The interface. Any task may use it.
pub struct Debugger(Interface<DebugIFace>);

/// Reads other tasks' registers. The interface is one of the kernel's own, and so outlives the
/// [`Debugger`] that it came from.
#[derive(Clone, Copy)]
pub struct RegisterReader(DebugIFace);

impl Debugger {
    pub fn open() -> Result<Self> {
        let missing = Error::Library {
            name: c"exec.library",
            version: OLDEST_KERNEL.0.into(),
        };
        if system().version() < OLDEST_KERNEL {
            return Err(missing);
        }
        // SAFETY: exec is always open.
        unsafe {
            Interface::get(system().base().cast(), c"debug")
                .map(Self)
                .ok_or(missing)
        }
    }

    pub(crate) fn raw(&self) -> DebugIFace {
        *self.0
    }

    pub fn register_reader(&self) -> RegisterReader {
        RegisterReader(*self.0)
    }

    /// The registers of the task at `address`, if one is ready or waiting there.
    pub fn registers(&self, address: u32) -> Option<Registers> {
        let alone = Forbid::new();
        // SAFETY: reading the registers does not wait.
        (self.register_reader()).read(unsafe { task::find(&alone, address) }?)
    }
}

impl RegisterReader {
    /// The registers of a task that is not running.
    #[inline]
    pub fn read(self, task: Alive) -> Option<Registers> {
        // SAFETY: they have been filled in.
        self.with_context(task, |context| unsafe { Registers::of(context) })
    }

    /// The PC and all general registers of a task that is not running.
    pub fn read_all(self, task: Alive) -> Option<(u32, [u32; 32])> {
        // SAFETY: they have been filled in.
        self.with_context(task, |context| unsafe { ((*context).ip, (*context).gpr) })
    }

    #[inline(always)]
    fn with_context<T>(
        self,
        task: Alive,
        read: impl Fn(*const ExceptionContext) -> T,
    ) -> Option<T> {
        let mut context = MaybeUninit::<ExceptionContext>::uninit();
        let wanted = RTCF_STATE | RTCF_SPECIAL | RTCF_GENERAL;
        // SAFETY: the task is alive, and the call fills the registers that are then read.
        unsafe {
            let copied =
                self.0
                    .ReadTaskContext(task.address() as *mut _, context.as_mut_ptr(), wanted);
            (copied != 0).then(|| read(context.as_ptr()))
        }
    }
}
