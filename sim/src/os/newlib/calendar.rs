//! Times as a `struct tm`. Local time is UTC.

use super::headers::{EOF, TM_SIZE, TM_ZONE};
use super::program::{constant_text, store, with_program};
use crate::kernel::access::to_latin1;
use crate::os::dos::write_string;
use crate::{Args, Library, Result, Rule, Sim, cost};
use chrono::{DateTime, Datelike, NaiveDate, Timelike};
use std::fmt::Write;

/// `tm_year` counts from this.
const FIRST_YEAR: i32 = 1900;

pub fn add_calls(newlib: &mut Library) {
    for name in ["gmtime_r", "localtime_r"] {
        newlib.call(name, cost::MODERATE, async |sim, args| {
            write_tm(sim, args[1], sim.read_u32(args[0])?.cast_signed())
        });
    }
    for name in ["gmtime", "localtime"] {
        newlib.call(name, cost::MODERATE, async |sim, args| {
            if with_program(sim, |program| program.shared_tm) == 0 {
                let tm = store(sim, &[0; TM_SIZE as usize])?;
                with_program(sim, |program| program.shared_tm = tm);
            }
            let tm = with_program(sim, |program| program.shared_tm);
            write_tm(sim, tm, sim.read_u32(args[0])?.cast_signed())
        });
    }
    newlib.call("mktime", cost::MODERATE, async |sim, args| {
        match read_tm(sim, args[0])?.and_then(|time| i32::try_from(time).ok()) {
            Some(time) => write_tm(sim, args[0], time).map(|_| time.cast_unsigned()),
            None => Ok(EOF),
        }
    });
    newlib.call("strftime", cost::HEAVY, format);
}

/// Fills a `struct tm`, and returns it.
fn write_tm(sim: &Sim, tm: u32, time: i32) -> Result<u32> {
    let time = DateTime::from_timestamp(time.into(), 0).expect("32 bits are in range");
    let fields = [
        time.second(),
        time.minute(),
        time.hour(),
        time.day(),
        time.month0(),
        (time.year() - FIRST_YEAR).cast_unsigned(),
        time.weekday().num_days_from_sunday(),
        time.ordinal0(),
    ];
    let mut bytes = fields.map(u32::to_be_bytes).concat();
    bytes.resize(TM_SIZE as usize, 0);
    sim.write_bytes(tm, &bytes)?;
    sim.set(tm, TM_ZONE, constant_text(sim, "UTC")?)
        .map(|()| tm)
}

/// The seconds since 1970 of a `struct tm`, whose fields may lie outside their ranges.
fn read_tm(sim: &Sim, tm: u32) -> Result<Option<i64>> {
    let field = |index: u32| Ok(i64::from(sim.read_u32(tm + 4 * index)?.cast_signed()));
    let (second, minute, hour, day) = (field(0)?, field(1)?, field(2)?, field(3)?);
    let months = field(4)? + 12 * (field(5)? + i64::from(FIRST_YEAR));
    let year = i32::try_from(months.div_euclid(12)).ok();
    let month =
        year.and_then(|year| NaiveDate::from_ymd_opt(year, months.rem_euclid(12) as u32 + 1, 1));
    let seconds = (((day - 1) * 24 + hour) * 60 + minute) * 60 + second;
    Ok(month.map(|month| month.and_time(Default::default()).and_utc().timestamp() + seconds))
}

async fn format(sim: &Sim, args: Args) -> Result<u32> {
    let (format, mut text) = (sim.read_string(args[2])?, String::new());
    let time = read_tm(sim, args[3])?.and_then(|time| DateTime::from_timestamp(time, 0));
    if time.is_none_or(|time| write!(text, "{}", time.format(&format)).is_err()) {
        return Rule::UnmodelledCall.broken(format!("this time in the format {format}"));
    }
    let text = to_latin1(&text);
    match text.len() as u32 {
        length if length < args[1] => write_string(sim, (args[0], length + 1), &text),
        _ => Ok(0),
    }
}
