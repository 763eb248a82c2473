//! `timer.device`. Its E-clock is the CPU's time base.

use super::exec::devices::Device;
use crate::abi::{constant, field, struct_size};
use crate::kernel::Source;
use crate::kernel::clock::{Alarm, MICROSECONDS};
use crate::kernel::interrupts::Cause;
use crate::{Args, Library, Owner, Result, Rule, Sim, cost};
use rustc_hash::FxHashMap;

const PENDING: &str = "pending timer request";

#[derive(Default)]
struct Timer {
    /// The units' structs, by number.
    units: Vec<u32>,
    /// Each pending request's alarm, and whether its reply will interrupt for the profiler.
    pending: FxHashMap<u32, (Alarm, bool)>,
    /// How many of the pending requests will interrupt for the profiler.
    sampling: u32,
    /// The state of the generator that says how late a request is.
    random: u64,
}

pub fn install(sim: &Sim) -> Result<()> {
    let mut timer = Library::new("timer.device", "timer.device.kmod").version((53, 5), (53, 2));
    timer
        .call("ReadEClock", cost::LIGHT, async |sim, args| {
            let ticks = sim.time_base_at(sim.now());
            sim.set(args[0], field!(EClockVal.ev_hi), (ticks >> 32) as u32)?;
            sim.set(args[0], field!(EClockVal.ev_lo), ticks as u32)?;
            Ok(sim.options.machine.time_base_hz() as u32)
        })
        .in_interrupts();
    timer
        .call("GetSysTime", cost::LIGHT, async |sim, args| {
            write_time(sim, args[0], sim.system_time())
        })
        .in_interrupts();
    timer
        .call("GetUpTime", cost::LIGHT, async |sim, args| {
            write_time(sim, args[0], sim.up_time())
        })
        .in_interrupts();
    type Arithmetic = fn(u64, u64) -> u64;
    for (name, combine) in [
        ("AddTime", u64::wrapping_add as Arithmetic),
        ("SubTime", u64::saturating_sub),
    ] {
        let handler = async move |sim: &Sim, args: Args| {
            write_time(
                sim,
                args[0],
                combine(read_time(sim, args[0])?, read_time(sim, args[1])?),
            )
        };
        timer.call(name, cost::TRIVIAL, handler).in_interrupts();
    }
    timer
        .call("CmpTime", cost::TRIVIAL, async |sim, args| {
            Ok(read_time(sim, args[1])?.cmp(&read_time(sim, args[0])?) as u32)
        })
        .in_interrupts();
    timer
        .call("MicroDelay", cost::LIGHT, async |sim, args| {
            sim.spend(sim.microseconds(args[0].into())).await;
            Ok(0)
        })
        .in_interrupts();
    let units =
        (0..=constant!(UNIT_WAITECLOCK)).map(|_| sim.allocate_system(struct_size!(Unit), "unit"));
    sim.with(|timer: &mut Timer| timer.units = units.collect());
    sim.with(|timer: &mut Timer| timer.random = sim.options.seed);
    let device = Device {
        open: |sim, unit| Ok(sim.with(|timer: &mut Timer| timer.units.get(unit as usize).copied())),
        begin,
        abort: |sim, request| {
            forget(sim, request);
            Ok(())
        },
    };
    sim.add_device(timer.install(sim)?, device);
    Ok(())
}

/// A `TimeVal` in microseconds.
fn read_time(sim: &Sim, time: u32) -> Result<u64> {
    let microseconds = u64::from(sim.get(time, field!(TimeVal.Microseconds))?);
    if microseconds >= MICROSECONDS && sim.owner() == Owner::Profiler {
        return Rule::BadArgument.broken(format!("a time with {microseconds} microseconds"));
    }
    Ok(u64::from(sim.get(time, field!(TimeVal.Seconds))?) * MICROSECONDS + microseconds)
}

fn write_time(sim: &Sim, time: u32, microseconds: u64) -> Result<u32> {
    sim.set(
        time,
        field!(TimeVal.Seconds),
        (microseconds / MICROSECONDS) as u32,
    )?;
    sim.set(
        time,
        field!(TimeVal.Microseconds),
        (microseconds % MICROSECONDS) as u32,
    )
    .map(|()| 0)
}

fn read_ticks(sim: &Sim, value: u32) -> Result<u64> {
    let half = |field| sim.get(value, field).map(u64::from);
    Ok(half(field!(EClockVal.ev_hi))? << 32 | half(field!(EClockVal.ev_lo))?)
}

/// When a request is due, which depends on its unit.
fn due_time(sim: &Sim, request: u32, time: u32) -> Result<u64> {
    let unit = sim.get(request, field!(IORequest.io_Unit))?;
    let unit = sim.with(|timer: &mut Timer| timer.units.iter().position(|&known| known == unit));
    let unit = unit.ok_or_else(|| Rule::BadArgument.fault("the request has no open unit"))? as u32;
    let after = |microseconds| sim.now() + sim.microseconds(microseconds);
    Ok(if unit == constant!(UNIT_MICROHZ) {
        after(read_time(sim, time)?)
    } else if unit == constant!(UNIT_VBLANK) {
        sim.vertical_blank_after(after(read_time(sim, time)?))
    } else if unit == constant!(UNIT_WAITUNTIL) {
        sim.vertical_blank_after(after(
            read_time(sim, time)?.saturating_sub(sim.system_time()),
        ))
    } else if unit == constant!(UNIT_ECLOCK) {
        sim.time_of_time_base(
            sim.time_base_at(sim.now())
                .saturating_add(read_ticks(sim, time)?),
        )
    } else {
        sim.time_of_time_base(read_ticks(sim, time)?)
    })
}

/// By how many instructions the next request ends late.
fn lateness(sim: &Sim) -> u64 {
    let random = sim.with(|timer: &mut Timer| {
        timer.random = (timer.random.wrapping_mul(6_364_136_223_846_793_005)).wrapping_add(1);
        (timer.random >> 32) as u32
    });
    sim.microseconds(sim.options.machine.timer_lateness(random))
}

fn begin(sim: &Sim, request: u32) -> Result<()> {
    let command = sim.get(request, field!(IORequest.io_Command))?;
    let time = request + field!(TimeRequest.Time).offset;
    if sim.get(request, field!(Message.mn_Length))? < struct_size!(TimeRequest)
        && sim.owner() == Owner::Profiler
    {
        return Rule::BadArgument.broken("the request is shorter than a TimeRequest");
    }
    if command == constant!(TR_GETSYSTIME) {
        write_time(sim, time, sim.system_time())?;
        return sim.complete_request(request, 0, Cause::Software);
    }
    if command != constant!(TR_ADDREQUEST) {
        return Rule::UnmodelledCall.broken(format!("command {command} of timer.device"));
    }
    let interrupt = sim.port_interrupt(sim.get(request, field!(Message.mn_ReplyPort))?)?;
    let samples =
        interrupt.is_some_and(|interrupt| sim.handler_owner(interrupt) == Owner::Profiler);
    let alarm = sim.at(due_time(sim, request, time)? + lateness(sim), move |sim| {
        if samples {
            sim.set_sampling(Source::TimerReply, true);
        }
        forget(sim, request);
        write_time(sim, time, 0)?;
        sim.complete_request(request, 0, Cause::Timer)
    });
    sim.hold(PENDING, request, "");
    sim.with(|timer: &mut Timer| {
        timer.pending.insert(request, (alarm, samples));
        timer.sampling += u32::from(samples);
        sim.set_sampling(Source::Timer, timer.sampling > 0);
    });
    Ok(())
}

fn forget(sim: &Sim, request: u32) {
    sim.release(PENDING, request);
    sim.with(|timer: &mut Timer| {
        if let Some((alarm, samples)) = timer.pending.remove(&request) {
            sim.cancel(alarm);
            timer.sampling -= u32::from(samples);
            sim.set_sampling(Source::Timer, timer.sampling > 0);
        }
    });
}
