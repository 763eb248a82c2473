//! The time base and its speed.

use core::ptr::{self, NonNull};

use amiga::machine::cpu_info;
use amiga::system::{Forbid, exec, system};
use amiga_sys::{EClockVal, GCIT_TimeBaseSpeed, TimerIFace};
use ppc_asm::TimeBase;

/// The time base and its speed. It is packed because a library base is aligned to four bytes only.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct Clock {
    pub time_base: TimeBase,
    ticks_per_second: u64,
}

impl Clock {
    pub fn new() -> Option<Self> {
        let time_base = amiga::clock::time_base();
        // SAFETY: the speed is a 64-bit number.
        let ticks_per_second = match unsafe { cpu_info(GCIT_TimeBaseSpeed, 0_u64) } {
            0 => measure(time_base)?,
            stated => stated,
        };
        Some(Self {
            time_base,
            ticks_per_second,
        })
    }

    #[inline]
    pub fn now(&self) -> u64 {
        self.time_base.read()
    }

    pub fn nanos(&self, ticks: u64) -> u64 {
        scale(ticks, 1_000_000_000, self.ticks_per_second)
    }
}

/// `value * times / over`; 0 if `over` is.
#[inline(never)]
pub fn scale(value: u64, times: u64, over: u64) -> u64 {
    let product = u128::from(value) * u128::from(times);
    product.checked_div(over.into()).unwrap_or(0) as u64
}

/// Times the time base against the E-clock for 5 ms, for a kernel that does not state its speed.
fn measure(time_base: TimeBase) -> Option<u64> {
    let _forbid = Forbid::new();
    // SAFETY: the device is part of the kernel, and reading its clock needs no request.
    unsafe {
        let devices = &raw mut (*system().base()).DeviceList;
        let device = NonNull::new(exec().FindName(devices, c"timer.device".as_ptr().cast()))?;
        let main = c"main".as_ptr().cast();
        let interface = exec().GetInterface(device.as_ptr().cast(), main, 1, ptr::null());
        let timer = TimerIFace(NonNull::new(interface)?);
        let read = || {
            let mut value = EClockVal { ev_hi: 0, ev_lo: 0 };
            let rate = timer.ReadEClock(&raw mut value);
            (time_base.read(), value.ev_lo, rate)
        };
        let (first_ticks, first, rate) = read();
        let speed = loop {
            let (ticks, now, _) = read();
            let passed = now.wrapping_sub(first);
            if passed > rate / 200 {
                break scale(ticks - first_ticks, rate.into(), passed.into());
            }
        };
        exec().DropInterface(interface);
        Some(speed)
    }
}
