//! The kernel's `debug` interface: other tasks' registers, and the Kickstart modules.

use alloc::string::String;
use core::mem::MaybeUninit;
use core::ptr::{self, NonNull};

use amiga_sys::{
    DEBUG_SYMBOL_68K_MODULE, DEBUG_SYMBOL_KERNEL_MODULE, DEBUG_SYMBOL_MODULE,
    DEBUG_SYMBOL_MODULE_STABS, DebugIFace, ExceptionContext, RTCF_GENERAL, RTCF_SPECIAL,
    RTCF_STATE,
};

use crate::dos::tracking;
use crate::ledger::{Held, Order};
use crate::library::Interface;
use crate::system::system;
use crate::task::Alive;
use crate::{Error, Result, text};

/// The registers that say where a task is, and how it got there.
#[derive(Clone, Copy, Default)]
pub struct Registers {
    pub pc: u32,
    pub lr: u32,
    /// These two hold the return address for a moment in some functions.
    pub r0: u32,
    pub r12: u32,
    pub sp: u32,
}

impl Registers {
    /// # Safety
    /// These registers must have been filled in.
    #[inline(always)]
    pub unsafe fn of(context: *const ExceptionContext) -> Self {
        // SAFETY: passed on to the caller.
        unsafe {
            Self {
                pc: (*context).ip,
                lr: (*context).lr,
                r0: (*context).gpr[0],
                r12: (*context).gpr[12],
                sp: (*context).gpr[1],
            }
        }
    }
}

/// The first kernel with all that is used here; older than AmigaOS 4.1 Update 6.
pub const OLDEST_KERNEL: (u16, u16) = (53, 41);

/// The interface. Any task may use it.
pub struct Debugger(Interface<DebugIFace>);

/// Reads other tasks' registers, while the [`Debugger`] that it came from lives.
#[derive(Clone, Copy)]
pub struct RegisterReader(DebugIFace);

/// What the kernel knows of an address that DOS does not track.
pub enum Kickstart {
    Module {
        name: String,
        /// From the start of its code; the kernel tells none for itself.
        offset: Option<u32>,
    },
    M68k,
}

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

    /// # Safety
    /// The result must not be used once this is dropped.
    pub unsafe fn register_reader(&self) -> RegisterReader {
        RegisterReader(*self.0)
    }

    /// The registers of a task that is not running.
    pub fn registers(&self, task: Alive) -> Option<Registers> {
        RegisterReader(*self.0).read(task)
    }

    /// The Kickstart module at `address`.
    ///
    /// Only for an address that DOS does not track: for a loaded file the kernel would reopen the
    /// loader's ELF handle, which can clash with the crash reporter.
    pub fn kickstart(&self, address: u32) -> Option<Kickstart> {
        // SAFETY: any address may be asked for. The symbol is read while it is held.
        unsafe {
            let symbol = NonNull::new(
                self.0
                    .ObtainDebugSymbol(address as *const _, ptr::null_mut()),
            )?;
            let release = |[debug, symbol, _]: [u32; 3]| {
                DebugIFace(NonNull::new_unchecked(debug as *mut _))
                    .ReleaseDebugSymbol(symbol as *mut _);
            };
            let words = [self.0.0.as_ptr() as u32, symbol.as_ptr() as u32, 0];
            let _held = Held::new(Order::Passive, words, release).ok()?;
            let symbol = symbol.as_ref();
            let name = text::decode(text::c_bytes(symbol.Name, 255));
            let (name, offset) = match symbol.Type {
                DEBUG_SYMBOL_68K_MODULE => return Some(Kickstart::M68k),
                DEBUG_SYMBOL_KERNEL_MODULE if name.is_empty() => ("kernel".into(), None),
                DEBUG_SYMBOL_KERNEL_MODULE => (name, None),
                DEBUG_SYMBOL_MODULE | DEBUG_SYMBOL_MODULE_STABS => {
                    (name, Some(symbol.SegmentOffset))
                }
                _ => (name, Some(symbol.Offset)),
            };
            Some(Kickstart::Module { name, offset })
        }
    }
}

impl RegisterReader {
    /// The registers of a task that is not running.
    #[inline]
    pub fn read(self, task: Alive) -> Option<Registers> {
        let mut context = MaybeUninit::<ExceptionContext>::uninit();
        let wanted = RTCF_STATE | RTCF_SPECIAL | RTCF_GENERAL;
        // SAFETY: the task is alive, and the call fills the registers that are then read.
        unsafe {
            let copied =
                self.0
                    .ReadTaskContext(task.address() as *mut _, context.as_mut_ptr(), wanted);
            (copied != 0).then(|| Registers::of(context.as_ptr()))
        }
    }
}

/// Reads the code of Kickstart modules, which never unload, but whose sizes nobody tells.
#[derive(Default)]
pub struct KickstartCode {
    /// Pages in which such a module was found, the latest first.
    pages: heapless::Vec<u32, 32>,
}

impl KickstartCode {
    const PAGE: u32 = 4096;

    /// The word at `address`, if a Kickstart module is known to reach into its page.
    #[inline]
    pub fn word(&mut self, debugger: &Debugger, address: u32) -> Option<u32> {
        if self.pages.first() != Some(&(address / Self::PAGE)) {
            self.turn_to(debugger, address)?;
        }
        // SAFETY: memory is mapped by the page, and this one stays so until the machine is reset.
        address
            .is_multiple_of(4)
            .then(|| unsafe { *(address as *const u32) })
    }

    /// Makes the page of `address` the first, if it has Kickstart code.
    #[inline(never)]
    fn turn_to(&mut self, debugger: &Debugger, address: u32) -> Option<()> {
        let page = address / Self::PAGE;
        if let Some(known) = self.pages.iter().position(|&known| known == page) {
            self.pages.swap(0, known);
            return Some(());
        } else if tracking::find(address, |_| ()).is_some() {
            return None;
        }
        debugger.kickstart(address)?;
        self.pages.truncate(self.pages.capacity() - 1);
        self.pages.insert(0, page).ok()
    }
}
