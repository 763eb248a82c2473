//! The time of day, which is UTC, and `clock`, which counts microseconds.

use super::headers::{CLOCK_REALTIME, RU_STIME, RUSAGE_SELF};
use super::program::wide_result;
use crate::{Library, Result, Sim, cost};

/// The Amiga counts from 1978: eight years with two leap days after Unix.
pub const UNIX_SECONDS_AT_EPOCH: u64 = (8 * 365 + 2) * 86_400;
const SECOND: u64 = 1_000_000;

fn unix_time(sim: &Sim) -> u64 {
    sim.system_time() + UNIX_SECONDS_AT_EPOCH * SECOND
}

/// Fills a `timeval` or, with 1,000 units to the microsecond, a `timespec`.
fn write_time(sim: &Sim, address: u32, microseconds: u64, units: u64) -> Result<u32> {
    sim.write_u32(address, (microseconds / SECOND) as u32)?;
    sim.write_u32(address + 4, (microseconds % SECOND * units) as u32)?;
    Ok(0)
}

pub fn add_calls(newlib: &mut Library) {
    newlib.call("time", cost::MODERATE, async |sim, args| {
        let seconds = (unix_time(sim) / SECOND) as u32;
        if args[0] != 0 {
            sim.write_u32(args[0], seconds)?;
        }
        Ok(seconds)
    });
    newlib.call("clock", cost::MODERATE, async |sim, _| {
        wide_result(sim, sim.up_time())
    });
    newlib.call("gettimeofday", cost::MODERATE, async |sim, args| {
        write_time(sim, args[0], unix_time(sim), 1)
    });
    newlib.call("clock_gettime", cost::MODERATE, async |sim, args| {
        let time = match args[0] {
            CLOCK_REALTIME => unix_time(sim),
            _ => sim.up_time(),
        };
        write_time(sim, args[1], time, 1000)
    });
    // The OS keeps no account of a task's time, so this is the time that `clock` gives.
    newlib.call("getrusage", cost::MODERATE, async |sim, args| {
        let time = if args[0] == RUSAGE_SELF {
            sim.up_time()
        } else {
            0
        };
        write_time(sim, args[1], time, 1)?;
        write_time(sim, args[1] + RU_STIME, 0, 1)
    });
    newlib.call("difftime", cost::TRIVIAL, async |sim, args| {
        let [later, earlier] = [args[0], args[1]].map(|time| f64::from(time.cast_signed()));
        sim.set_float_register(1, later - earlier);
        Ok(0)
    });
}
