//! Whether another program's memory can be read without a page fault.
//!
//! A page fault waits for the disk, and so breaks a `Forbid()`. The task whose stack or name was
//! being read could end meanwhile, and the read would go on in freed memory. So none is caused.

use core::ptr::NonNull;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use amiga_sys::{MEMATTRF_NOT_MAPPED, MMUIFace};

use crate::dos::swap;
use crate::library::Interface;
use crate::system::{supervisor, system};

pub const PAGE_BYTES: u32 = 4096;

/// What [`Paging::get`] has found: one of these, or the address of the MMU's interface.
static FOUND: AtomicU32 = AtomicU32::new(NOT_ASKED);
const NOT_ASKED: u32 = 0;
const OFF: u32 = 1;
const UNKNOWN: u32 = 2;

/// What is known of paging on this machine.
#[derive(Clone, Copy)]
pub enum Paging {
    /// No swap partition is mounted.
    Off,
    /// Pages may be on the disk, and the MMU tells which.
    On(MMUIFace),
    /// Pages may be on the disk, and nothing tells which.
    Unknown,
}

impl Paging {
    /// Whether this machine pages. The first call asks DOS, and so must come from a process that
    /// may wait.
    pub fn get() -> Self {
        if FOUND.load(Relaxed) == NOT_ASKED {
            let found = match swap::may_page().then(mmu) {
                None => OFF,
                Some(mmu) => mmu.map_or(UNKNOWN, |mmu| mmu.0.as_ptr() as u32),
            };
            FOUND.store(found, Relaxed);
        }
        match FOUND.load(Relaxed) {
            OFF => Self::Off,
            UNKNOWN => Self::Unknown,
            address => {
                NonNull::new(address as *mut _).map_or(Self::Unknown, |it| Self::On(it.into()))
            }
        }
    }

    #[inline(always)]
    pub fn is_off(self) -> bool {
        matches!(self, Self::Off)
    }

    /// Whether the page of `address` is in memory, if that can be told. The answer holds for as long
    /// as a `Forbid()` does. Not for interrupts.
    #[inline]
    pub fn is_resident(self, address: u32) -> Option<bool> {
        match self {
            Self::Off => Some(true),
            Self::On(mmu) => Some(is_mapped(mmu, address)),
            Self::Unknown => None,
        }
    }
}

#[inline(never)]
fn is_mapped(mmu: MMUIFace, address: u32) -> bool {
    // SAFETY: any address may be asked for, and with no flags the call changes nothing.
    let attributes = unsafe { supervisor(|| mmu.GetMemoryAttrs(address as *mut _, 0)) };
    attributes & MEMATTRF_NOT_MAPPED == 0
}

/// The interface, if it finds a page that is certainly in memory. It is one of the kernel's own,
/// and so stays when it is dropped.
fn mmu() -> Option<MMUIFace> {
    // SAFETY: exec is always open. The SDK spells the name one way, and working programs the other.
    let get = |name| unsafe { Interface::<MMUIFace>::get(system().base().cast(), name) };
    let mmu = *get(c"mmu").or_else(|| get(c"MMU"))?;
    is_mapped(mmu, &raw const mmu as u32).then_some(mmu)
}
