//! A key that reaches this task from any screen, through `commodities.library`.

use core::ptr::{self, NonNull};

use amiga_sys::{
    COERR_BADFILTER, CX_FILTER, CX_SEND, CX_TRANSLATE, CXCMD_DISABLE, CXCMD_ENABLE, CXCMD_KILL,
    CXM_IEVENT, CommoditiesIFace, NB_VERSION, NBU_DUPLICATE, NewBroker,
};

use crate::ledger::{Held, Order};
use crate::library::Library;
use crate::port::Port;
use crate::signal::Signals;
use crate::system::{exec, system};
use crate::{Error, Result, text};

pub struct Hotkey {
    _held: Held,
    broker: *mut i32,
    port: Port,
    library: Library<CommoditiesIFace>,
}

impl Hotkey {
    /// Claims a key. `key` is a description such as `ctrl alt p`; `None` if the system makes no
    /// sense of it. Exchange shows `purpose`. No other program sees the key while this lives.
    pub fn new(key: &str, purpose: &str) -> Result<Option<Self>> {
        let (key, purpose, port) = (text::c_string(key), text::c_string(purpose), Port::new()?);
        if key.is_empty() {
            return Ok(None);
        }
        // SAFETY: the library copies the strings. Every object is attached to the broker as soon as
        // it is made, and the broker is deleted once, before the port.
        unsafe {
            let library = Library::<CommoditiesIFace>::open(c"commodities.library", 50)?;
            let mut new: NewBroker = core::mem::zeroed();
            new.nb_Version = NB_VERSION as i8;
            new.nb_Name = c"Hieronymus".as_ptr().cast();
            new.nb_Title = new.nb_Name;
            new.nb_Descr = purpose.as_ptr().cast();
            new.nb_Unique = NBU_DUPLICATE as u16;
            new.nb_Port = port.as_ptr();
            let broker = library.CxBroker(&raw const new, ptr::null_mut());
            if broker.is_null() {
                return Err(Error::Memory);
            }
            let words = [
                library.0.as_ptr() as u32,
                broker as u32,
                port.as_ptr() as u32,
            ];
            let held = Held::new(Order::Passive, words, Self::delete)?;
            let attach = |parent, kind, argument: u32| {
                let object = library.CreateCxObj(kind, argument as i32, 0);
                library.AttachCxObj(parent, object);
                (!object.is_null()).then_some(object).ok_or(Error::Memory)
            };
            let filter = attach(broker, CX_FILTER, key.as_ptr() as u32)?;
            if library.CxObjError(filter) as u32 & COERR_BADFILTER != 0 {
                return Ok(None);
            }
            attach(filter, CX_SEND, port.as_ptr() as u32)?;
            attach(filter, CX_TRANSLATE, 0)?;
            library.ActivateCxObj(broker, 1);
            Ok(Some(Self {
                _held: held,
                broker,
                port,
                library,
            }))
        }
    }

    unsafe fn delete([library, broker, port]: [u32; 3]) {
        // SAFETY: all three are still held, and nothing more comes once the broker has gone.
        unsafe {
            CommoditiesIFace(NonNull::new_unchecked(library as *mut _))
                .DeleteCxObjAll(broker as *mut _);
            while let Some(message) = NonNull::new(exec().GetMsg(port as *mut _)) {
                exec().ReplyMsg(message.as_ptr());
            }
        }
    }

    pub fn signals(&self) -> Signals {
        self.port.signals()
    }

    /// Takes one press of the key, if there has been any. On the way it obeys Exchange, whose
    /// "Remove" becomes a Ctrl-C.
    pub fn take_press(&self) -> bool {
        // SAFETY: all that comes to this port is a commodity message, read before it is replied.
        unsafe {
            while let Some(message) = NonNull::new(exec().GetMsg(self.port.as_ptr())) {
                let raw = message.as_ptr().cast::<i32>();
                let (kind, id) = (
                    self.library.CxMsgType(raw),
                    self.library.CxMsgID(raw) as u32,
                );
                exec().ReplyMsg(message.as_ptr());
                match id {
                    _ if kind == CXM_IEVENT => return true,
                    CXCMD_KILL => exec().Signal(system().this_task(), Signals::CTRL_C.bits()),
                    CXCMD_ENABLE | CXCMD_DISABLE => {
                        (self.library).ActivateCxObj(self.broker, (id == CXCMD_ENABLE).into());
                    }
                    _ => {}
                }
            }
        }
        false
    }
}
