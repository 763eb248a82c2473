//! The code of Kickstart modules, which never unload, but whose sizes nobody tells.

use core::ptr::{self, NonNull};

use amiga_sys::{
    DEBUG_SYMBOL_68K_MODULE, DEBUG_SYMBOL_KERNEL_MODULE, DEBUG_SYMBOL_MODULE,
    DEBUG_SYMBOL_MODULE_STABS, DebugIFace,
};

use crate::debug::Debugger;
use crate::dos::tracking::{self, PathBytes};
use crate::ledger::{Held, Order};
use crate::paging::PAGE_BYTES;
use crate::text;

/// What the kernel knows of an address that DOS does not track.
#[expect(
    clippy::large_enum_variant,
    reason = "it lives only for a moment, on the stack"
)]
pub enum Kickstart {
    Module(KickstartModule),
    M68k,
}

pub struct KickstartModule {
    pub name: PathBytes,
    /// Where its code starts. The kernel tells that of every module but itself.
    pub start: Option<u32>,
    /// The code from the module's start, or else from the start of the page that was asked for, to
    /// the end of that page.
    pub words: &'static [u32],
}

/// The Kickstart module at `address`.
///
/// Only for an address that DOS does not track: for a loaded file the kernel would reopen the
/// loader's ELF handle, which can clash with the crash reporter.
pub fn find(debugger: &Debugger, address: u32) -> Option<Kickstart> {
    let debug = debugger.raw();
    // SAFETY: any address may be asked for, and the symbol is read while it is held. A module's
    // code is in one piece, memory is mapped by the page, and both stay until the machine is reset.
    unsafe {
        let symbol = NonNull::new(debug.ObtainDebugSymbol(address as *const _, ptr::null_mut()))?;
        let release = |[debug, symbol, _]: [u32; 3]| {
            DebugIFace(NonNull::new_unchecked(debug as *mut _))
                .ReleaseDebugSymbol(symbol as *mut _);
        };
        let words = [debug.0.as_ptr() as u32, symbol.as_ptr() as u32, 0];
        let _held = Held::new(Order::Passive, words, release).ok()?;
        let symbol = symbol.as_ref();
        let name = text::c_bytes(symbol.Name, tracking::LONGEST_PATH);
        let (name, offset) = match symbol.Type {
            DEBUG_SYMBOL_68K_MODULE => return Some(Kickstart::M68k),
            DEBUG_SYMBOL_KERNEL_MODULE if name.is_empty() => (&b"kernel"[..], None),
            DEBUG_SYMBOL_KERNEL_MODULE => (name, None),
            DEBUG_SYMBOL_MODULE | DEBUG_SYMBOL_MODULE_STABS => (name, Some(symbol.SegmentOffset)),
            _ => (name, Some(symbol.Offset)),
        };
        let start = offset.and_then(|offset| address.checked_sub(offset));
        let first = start.unwrap_or(address & !(PAGE_BYTES - 1)) & !3;
        let count = ((address | (PAGE_BYTES - 1)) - first) as usize / 4 + 1;
        Some(Kickstart::Module(KickstartModule {
            name: PathBytes::from_slice(name).unwrap_or_default(),
            start,
            words: NonNull::new(first as *mut u32).map_or(&[], |first| {
                NonNull::slice_from_raw_parts(first, count).as_ref()
            }),
        }))
    }
}

/// Reads Kickstart code word by word, whether or not DOS tracks it.
#[derive(Default)]
pub struct KickstartCode {
    /// The last page in which Kickstart code was found, which need not be asked about again.
    page: Option<u32>,
}

impl KickstartCode {
    /// The word at `address`, if a Kickstart module is known to reach into its page.
    #[inline]
    pub fn word(&mut self, debugger: &Debugger, address: u32) -> Option<u32> {
        if self.page != Some(address / PAGE_BYTES) {
            let is_tracked = tracking::find(address, |code| {
                code.is_kickstart() && code.word(address).is_some()
            });
            is_tracked
                .unwrap_or_else(|| find(debugger, address).is_some())
                .then_some(())?;
            self.page = Some(address / PAGE_BYTES);
        }
        // SAFETY: memory is mapped by the page, and this one stays so until the machine is reset.
        (address.is_multiple_of(4)).then(|| unsafe { *(address as *const u32) })
    }
}
