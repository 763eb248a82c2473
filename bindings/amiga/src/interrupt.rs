//! Interrupt handlers, and the vertical blank.

use core::ffi::{CStr, c_void};
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use amiga_sys::{
    ASOINTR_Code, ASOINTR_Data, ASOINTR_SoftInt, ASOT_INTERRUPT, END, ExceptionContext, INTB_VERTB,
    Interrupt, NT_EXTINTERRUPT, tag, tag_pointer,
};

use crate::ledger::{Held, Order};
use crate::memory::SysObject;
use crate::system::{System, exec};
use crate::{Error, Result};

/// Runs in an interrupt, perhaps on a tiny stack: it must not wait, allocate, call DOS, panic or
/// touch memory that can be paged out. A software interrupt gets no context.
pub type Handler<T> = unsafe extern "C" fn(*const ExceptionContext, System, *const T) -> u32;

/// A 64-bit number that an interrupt writes. Its halves are read one by one, so a reader must know
/// in some other way that no write came between them.
#[derive(Default)]
pub struct SharedU64([AtomicU32; 2]);

impl SharedU64 {
    #[inline]
    pub fn get(&self) -> u64 {
        u64::from(self.0[0].load(Relaxed)) << 32 | u64::from(self.0[1].load(Relaxed))
    }

    #[inline]
    pub fn set(&self, value: u64) {
        self.0[0].store((value >> 32) as u32, Relaxed);
        self.0[1].store(value as u32, Relaxed);
    }
}

pub(crate) fn new<T>(name: &'static CStr, handler: Handler<T>, data: *const T) -> Interrupt {
    // SAFETY: it is only numbers and pointers, which may all be zero.
    let mut interrupt: Interrupt = unsafe { core::mem::zeroed() };
    interrupt.is_Node.ln_Type = NT_EXTINTERRUPT as u8;
    interrupt.is_Node.ln_Name = name.as_ptr().cast_mut().cast();
    interrupt.is_Data = data.cast_mut().cast();
    interrupt.is_Code = handler as *const c_void;
    interrupt
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Hardware,
    Software,
}

/// Has exec make the interrupt, in the memory that it wants for its lists. The node has the native
/// type, as those of working drivers do.
pub(crate) fn allocate<T>(
    kind: Kind,
    name: &'static CStr,
    handler: Handler<T>,
    data: *const T,
) -> Result<SysObject<Interrupt>> {
    let tags = [
        tag_pointer(ASOINTR_Code, handler as *const c_void),
        tag_pointer(ASOINTR_Data, data),
        tag(ASOINTR_SoftInt, (kind == Kind::Software).into()),
        END,
    ];
    // SAFETY: these are an interrupt's tags, and nobody else knows the object yet.
    unsafe {
        let interrupt = SysObject::<Interrupt>::new(ASOT_INTERRUPT, &tags)?;
        (*interrupt.as_ptr()).is_Node.ln_Name = name.as_ptr().cast_mut().cast();
        if kind == Kind::Hardware {
            (*interrupt.as_ptr()).is_Node.ln_Type = NT_EXTINTERRUPT as u8;
        }
        Ok(interrupt)
    }
}

/// A handler that runs at each vertical blank. It must return 0, so that the others run too.
pub struct VerticalBlank {
    _installed: Held,
    _interrupt: SysObject<Interrupt>,
}

impl VerticalBlank {
    /// # Safety
    /// `data` and the handler's code must be locked, and stay so while the result lives.
    pub unsafe fn install<T>(
        name: &'static CStr,
        handler: Handler<T>,
        data: *const T,
    ) -> Result<Self> {
        let interrupt = allocate(Kind::Hardware, name, handler, data)?;
        // SAFETY: the server is removed before its memory is freed.
        unsafe {
            if exec().AddIntServer(INTB_VERTB, interrupt.as_ptr()) == 0 {
                return Err(Error::Memory);
            }
            let remove = |[server, ..]: [u32; 3]| exec().RemIntServer(INTB_VERTB, server as *mut _);
            let installed = Held::new(Order::Interrupt, [interrupt.as_ptr() as u32, 0, 0], remove)?;
            Ok(Self {
                _installed: installed,
                _interrupt: interrupt,
            })
        }
    }
}
