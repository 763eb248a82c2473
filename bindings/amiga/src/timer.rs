//! `timer.device`: a timer that wakes a task, and one that causes a software interrupt.

use core::cell::Cell;
use core::ffi::CStr;
use core::ptr;

use amiga_sys::{
    ASO_MemoryOvr, ASOIOR_ReplyPort, ASOIOR_Size, ASOPORT_Action, ASOPORT_AllocSig, ASOPORT_Target,
    ASOT_IOREQUEST, ASOT_PORT, EClockVal, END, FALSE, IORequest, Interrupt, MEMF_PUBLIC, MsgPort,
    PA_SOFTINT, TR_ADDREQUEST, TimeRequest, TimeVal, TimerIFace, UNIT_MICROHZ, tag, tag_pointer,
};

use crate::interrupt::{self, Handler, Kind};
use crate::ledger::{Held, Order};
use crate::library::Interface;
use crate::memory::{Locked, SysObject};
use crate::port::Port;
use crate::signal::{Handshake, Signals};
use crate::system::{System, exec, system};
use crate::{Error, Result};

const NAME: &CStr = c"timer.device";
const MISSING: Error = Error::Library {
    name: NAME,
    version: 50,
};

/// A request on the open device, in memory that interrupts may touch.
struct Request {
    _open: Held,
    object: SysObject<TimeRequest>,
}

impl Request {
    /// The port must outlive the result.
    unsafe fn open(port: *mut MsgPort) -> Result<Self> {
        let tags = [
            tag(ASOIOR_Size, size_of::<TimeRequest>() as u32),
            tag_pointer(ASOIOR_ReplyPort, port),
            tag(ASO_MemoryOvr, MEMF_PUBLIC),
            END,
        ];
        // SAFETY: the tags make a `TimeRequest`, whose device is closed before it is freed.
        unsafe {
            let object = SysObject::<TimeRequest>::new(ASOT_IOREQUEST, &tags)?;
            if exec().OpenDevice(
                NAME.as_ptr().cast(),
                UNIT_MICROHZ,
                object.as_ptr().cast(),
                0,
            ) != 0
            {
                return Err(MISSING);
            }
            let close = |[request, ..]: [u32; 3]| {
                exec().CloseDevice(request as *mut _);
            };
            let open = Held::new(Order::Passive, [object.as_ptr() as u32, 0, 0], close)?;
            Ok(Self {
                _open: open,
                object,
            })
        }
    }
}

/// Sends a request that is not under way, to come back after less than a second.
#[inline]
unsafe fn send(system: System, request: *mut TimeRequest, micros: u32) {
    // SAFETY: the caller owns the request until this call hands it to the device.
    unsafe {
        (*request).Request.io_Command = TR_ADDREQUEST as u16;
        (*request).Request.io_Flags = 0;
        (*request).Time = TimeVal {
            Seconds: 0,
            Microseconds: micros,
        };
        system.exec().BeginIO(request.cast());
    }
}

/// Signals this task after a while.
pub struct Timer {
    _idle: Held,
    pending: Locked<Cell<bool>>,
    device: Interface<TimerIFace>,
    request: Request,
    port: Port,
}

impl Timer {
    pub fn new() -> Result<Self> {
        let port = Port::new()?;
        // SAFETY: the fields are dropped in the order in which they depend on each other.
        unsafe {
            let request = Request::open(port.as_ptr())?;
            let base = (*request.object.as_ptr()).Request.io_Device;
            let device = Interface::get(base.cast(), c"main").ok_or(MISSING)?;
            let pending = Locked::new(Cell::new(false))?;
            let words = [request.object.as_ptr() as u32, pending.as_ptr() as u32, 0];
            let idle = Held::new(Order::Passive, words, Self::cancel)?;
            Ok(Self {
                _idle: idle,
                pending,
                device,
                request,
                port,
            })
        }
    }

    unsafe fn cancel([request, pending, _]: [u32; 3]) {
        let request = request as *mut IORequest;
        // SAFETY: both are still held, and only a request that was sent is waited for.
        unsafe {
            if (*(pending as *const Cell<bool>)).replace(false) {
                exec().AbortIO(request);
                exec().WaitIO(request);
            }
        }
    }

    pub fn signals(&self) -> Signals {
        self.port.signals()
    }

    /// Starts the timer, for less than a second, unless it is still running. Returns whether it
    /// has started it.
    pub fn keep_running(&self, micros: u32) -> bool {
        // SAFETY: the request is ours unless it was sent and has not come back to the port.
        unsafe {
            let idle = !self.pending.replace(true) || !exec().GetMsg(self.port.as_ptr()).is_null();
            if idle {
                send(system(), self.request.object.as_ptr(), micros.min(999_999));
            }
            idle
        }
    }

    /// The E-clock, and its ticks a second.
    pub fn e_clock(&self) -> (u64, u32) {
        let mut value = EClockVal { ev_hi: 0, ev_lo: 0 };
        // SAFETY: the device is open, and fills the value.
        let rate = unsafe { self.device.ReadEClock(&raw mut value) };
        (u64::from(value.ev_hi) << 32 | u64::from(value.ev_lo), rate)
    }

    /// Seconds since 1970 by the machine's local clock.
    pub fn date(&self) -> u64 {
        const DAYS_FROM_1970_TO_1978: u64 = 8 * 365 + 2;
        let mut time = TimeVal {
            Seconds: 0,
            Microseconds: 0,
        };
        // SAFETY: the device is open, and fills the value.
        unsafe { self.device.GetSysTime(&raw mut time) };
        u64::from(time.Seconds) + DAYS_FROM_1970_TO_1978 * 24 * 60 * 60
    }

    /// Seconds since the machine started.
    pub fn uptime(&self) -> u32 {
        let mut time = TimeVal {
            Seconds: 0,
            Microseconds: 0,
        };
        // SAFETY: the device is open, and fills the value.
        unsafe { self.device.GetUpTime(&raw mut time) };
        time.Seconds
    }
}

/// Calls a handler in a software interrupt, again and again.
pub struct SoftTimer<T> {
    _running: Held,
    _request: Request,
    _port: SysObject<MsgPort>,
    _interrupt: SysObject<Interrupt>,
    _ticker: Locked<Ticker<T>>,
}

/// What the handler of a [`SoftTimer`] gets. It must call [`Ticker::tick`], and nothing else.
pub struct Ticker<T> {
    stop: Handshake,
    port: *mut MsgPort,
    data: *const T,
}

impl<T> SoftTimer<T> {
    /// Starts the ticks. The first comes after `micros`, which must be less than a million.
    ///
    /// # Safety
    /// `data` and the handler's code must be locked, and stay so while the result lives.
    pub unsafe fn start(
        name: &'static CStr,
        handler: Handler<Ticker<T>>,
        data: *const T,
        micros: u32,
    ) -> Result<Self> {
        let ticker = Locked::new(Ticker {
            stop: Handshake::new(),
            port: ptr::null_mut(),
            data,
        })?;
        let interrupt = interrupt::allocate(Kind::Software, name, handler, ticker.as_ptr())?;
        let tags = [
            tag(ASOPORT_AllocSig, FALSE),
            tag(ASOPORT_Action, PA_SOFTINT),
            tag_pointer(ASOPORT_Target, interrupt.as_ptr()),
            END,
        ];
        // SAFETY: `stop` takes the request back before any of these is freed.
        unsafe {
            let port = SysObject::new(ASOT_PORT, &tags)?;
            (*ticker.as_ptr()).port = port.as_ptr();
            let request = Request::open(port.as_ptr())?;
            send(system(), request.object.as_ptr(), micros);
            let words = [
                &raw const ticker.stop as u32,
                request.object.as_ptr() as u32,
                0,
            ];
            let running = Held::new(Order::Interrupt, words, Self::stop)?;
            Ok(Self {
                _running: running,
                _request: request,
                _port: port,
                _interrupt: interrupt,
                _ticker: ticker,
            })
        }
    }

    /// Ends the ticks. After a bare `AbortIO` the handler would send the request again, so it is
    /// first asked to stop.
    unsafe fn stop([stop, request, _]: [u32; 3]) {
        // SAFETY: both are still held, and aborting a request that has come back does nothing.
        unsafe { (*(stop as *const Handshake)).ask(|| exec().AbortIO(request as *mut _)) }
    }
}

impl<T> Ticker<T> {
    /// Runs `work`, which returns the microseconds until the next tick: less than a million.
    #[inline]
    pub fn tick(&self, system: System, work: impl FnOnce(&T) -> u32) {
        // SAFETY: `SoftTimer` keeps all this alive, and only our request comes to the port.
        unsafe {
            let request = system.exec().GetMsg(self.port);
            if request.is_null() {
            } else if self.stop.is_asked() {
                self.stop.answer(system);
            } else {
                send(system, request.cast(), work(&*self.data));
            }
        }
    }
}
