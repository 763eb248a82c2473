//! `utility.library`: tag lists, hooks, strings, memory and dates.

use super::dos::text::{to_lower, to_upper};
use super::dos::{variadic, write_string};
use super::raw_format;
use crate::abi::{constant, field, struct_size};
use crate::kernel::access::to_latin1;
use crate::{Args, Library, Result, Rule, Sim, cost};
use chrono::{Datelike, Months, NaiveDate, NaiveDateTime, TimeDelta, Timelike};

/// The first item from `item` on that is no control tag, or 0.
fn real_item(sim: &Sim, mut item: u32) -> Result<u32> {
    const MAX_STEPS: usize = 10_000;
    for _ in 0..MAX_STEPS {
        let tag = if item == 0 {
            0
        } else {
            sim.get(item, field!(TagItem.ti_Tag))?
        };
        let data = || sim.get(item, field!(TagItem.ti_Data));
        item = match tag {
            _ if tag == constant!(TAG_DONE) => return Ok(0),
            _ if tag == constant!(TAG_MORE) => data()?,
            _ if tag == constant!(TAG_IGNORE) => item + struct_size!(TagItem),
            _ if tag == constant!(TAG_SKIP) => {
                item.wrapping_add(data()?.wrapping_add(1).wrapping_mul(struct_size!(TagItem)))
            }
            _ => return Ok(item),
        };
    }
    Rule::BadArgument.broken("a tag list without an end")
}

async fn next_tag_item(sim: &Sim, args: Args) -> Result<u32> {
    let item = real_item(sim, sim.read_u32(args[0])?)?;
    sim.write_u32(
        args[0],
        if item == 0 {
            0
        } else {
            item + struct_size!(TagItem)
        },
    )?;
    Ok(item)
}

async fn find_tag_item(sim: &Sim, args: Args) -> Result<u32> {
    // Reading the whole list first refuses one that is a loop.
    sim.read_tags(args[1])?;
    let mut item = real_item(sim, args[1])?;
    while item != 0 && sim.get(item, field!(TagItem.ti_Tag))? != args[0] {
        item = real_item(sim, item + struct_size!(TagItem))?;
    }
    Ok(item)
}

fn string(sim: &Sim, address: u32) -> Result<Vec<u8>> {
    Ok(to_latin1(&sim.read_string(address)?))
}

fn compare(sim: &Sim, args: Args, limit: u32) -> Result<u32> {
    for index in 0..limit {
        let byte = |start: u32| {
            sim.read_bytes(start.wrapping_add(index), 1)
                .map(|byte| to_upper(byte[0]))
        };
        match (byte(args[0])?, byte(args[1])?) {
            (0, 0) => break,
            (one, other) if one != other => return Ok(u32::from(one).wrapping_sub(other.into())),
            _ => {}
        }
    }
    Ok(0)
}

/// `Strlcpy` and, with `append`, `Strlcat`. Either string may be null.
fn copy(sim: &Sim, args: Args, append: bool) -> Result<u32> {
    let optional = |address| {
        if address == 0 {
            Ok(Vec::new())
        } else {
            string(sim, address)
        }
    };
    let text = [
        optional(if append { args[0] } else { 0 })?,
        optional(args[1])?,
    ]
    .concat();
    if args[0] != 0 {
        write_string(sim, (args[0], args[2]), &text)?;
    }
    Ok(text.len() as u32)
}

async fn fill(sim: &Sim, address: u32, byte: u8, size: u32) -> Result<u32> {
    sim.check_writable(address, size)?;
    sim.memory.fill(address, size, byte);
    sim.spend(cost::bytes(size)).await;
    Ok(address)
}

async fn move_memory(sim: &Sim, args: Args) -> Result<u32> {
    sim.write_bytes(args[1], &sim.read_bytes(args[0], args[2])?)?;
    sim.spend(cost::bytes(args[2])).await;
    Ok(0)
}

/// Returns the size that the whole text needs, with its NUL.
async fn print_to_buffer(sim: &Sim, args: Args) -> Result<u32> {
    let text = to_latin1(&raw_format::expand(sim, args[2], args[3])?);
    let size = text.len() as u32 + 1;
    if args[0] != 0 {
        write_string(sim, (args[0], args[1].min(size)), &text)?;
    }
    Ok(size)
}

/// The autodoc gives only the range, 1 to 2^31 - 1. This is Park and Miller's generator.
async fn random(sim: &Sim, args: Args) -> Result<u32> {
    const MODULUS: u64 = (1 << 31) - 1;
    if args[0] == 0 {
        return Ok(0);
    }
    let (high, low) = (field!(RandomState.rs_High), field!(RandomState.rs_Low));
    let seed = u64::from(sim.get(args[0], high)?) << 32 | u64::from(sim.get(args[0], low)?);
    let number = ((seed % MODULUS).max(1) * 48_271 % MODULUS) as u32;
    sim.set(args[0], high, 0)?;
    sim.set(args[0], low, number).map(|()| number)
}

/// The start of the Amiga's time.
fn epoch() -> NaiveDateTime {
    NaiveDate::from_ymd_opt(1978, 1, 1)
        .expect("it is a date")
        .into()
}

async fn amiga_to_date(sim: &Sim, args: Args) -> Result<u32> {
    let time = epoch() + TimeDelta::seconds(args[0].into());
    for (field, value) in [
        (field!(ClockData.sec), time.second()),
        (field!(ClockData.min), time.minute()),
        (field!(ClockData.hour), time.hour()),
        (field!(ClockData.mday), time.day()),
        (field!(ClockData.month), time.month()),
        (field!(ClockData.year), time.year().cast_unsigned()),
        (
            field!(ClockData.wday),
            time.weekday().num_days_from_sunday(),
        ),
    ] {
        sim.set(args[1], field, value)?;
    }
    Ok(0)
}

/// The seconds since 1978 of a `ClockData`, and whether each of its fields is in its range.
/// `Date2Amiga` checks nothing, so a field past its range counts on into the next.
fn date_to_seconds(sim: &Sim, date: u32) -> Result<(u32, bool)> {
    let part = |field| sim.get(date, field);
    let (year, month) = (
        part(field!(ClockData.year))?,
        part(field!(ClockData.month))?,
    );
    let (day, hour) = (part(field!(ClockData.mday))?, part(field!(ClockData.hour))?);
    let (minute, second) = (part(field!(ClockData.min))?, part(field!(ClockData.sec))?);
    let first = NaiveDate::from_ymd_opt(year.cast_signed(), 1, 1).expect("16 bits are in range");
    let first = NaiveDateTime::from(first + Months::new(month.saturating_sub(1)));
    let hours = (i64::from(day) - 1) * 24 + i64::from(hour);
    let seconds = (first - epoch()).num_seconds() + hours * 3600 + i64::from(minute * 60 + second);
    let exact = NaiveDate::from_ymd_opt(year.cast_signed(), month, day)
        .and_then(|date| date.and_hms_opt(hour, minute, second));
    Ok((
        seconds as u32,
        exact.is_some() && u32::try_from(seconds).is_ok(),
    ))
}

pub fn install(sim: &Sim) -> Result<()> {
    let mut utility = Library::new("utility.library", "kernel").version((54, 2), (53, 3));
    utility
        .call("NextTagItem", cost::TRIVIAL, next_tag_item)
        .never_waits();
    utility
        .call("FindTagItem", cost::LIGHT, find_tag_item)
        .never_waits();
    let get_tag_data =
        async |sim: &Sim, args: Args| Ok(sim.read_tags(args[2])?.get(args[0]).unwrap_or(args[1]));
    utility
        .call("GetTagData", cost::LIGHT, get_tag_data)
        .never_waits();
    utility
        .call("CallHookPkt", cost::TRIVIAL, async |sim, args| {
            sim.call_hook(args[0], [args[1], args[2]], None).await
        })
        .never_waits();
    utility
        .call("Stricmp", cost::LIGHT, async |sim, args| {
            compare(sim, args, u32::MAX)
        })
        .never_waits();
    utility
        .call("Strnicmp", cost::LIGHT, async |sim, args| {
            compare(sim, args, args[2])
        })
        .never_waits();
    utility
        .call("Strlen", cost::LIGHT, async |sim, args| {
            Ok(string(sim, args[0])?.len() as u32)
        })
        .never_waits();
    utility
        .call("Strlcpy", cost::LIGHT, async |sim, args| {
            copy(sim, args, false)
        })
        .never_waits();
    utility
        .call("Strlcat", cost::LIGHT, async |sim, args| {
            copy(sim, args, true)
        })
        .never_waits();
    utility
        .call("ToUpper", cost::TRIVIAL, async |_, args| {
            Ok(to_upper(args[0] as u8).into())
        })
        .never_waits();
    utility
        .call("ToLower", cost::TRIVIAL, async |_, args| {
            Ok(to_lower(args[0] as u8).into())
        })
        .never_waits();
    utility
        .call("SetMem", cost::TRIVIAL, async |sim, args| {
            fill(sim, args[0], args[1] as u8, args[2]).await
        })
        .never_waits();
    utility
        .call("ClearMem", cost::TRIVIAL, async |sim, args| {
            fill(sim, args[0], 0, args[1]).await
        })
        .never_waits();
    utility
        .call("MoveMem", cost::TRIVIAL, move_memory)
        .never_waits();
    utility
        .call("Amiga2Date", cost::MODERATE, amiga_to_date)
        .never_waits();
    utility
        .call("Date2Amiga", cost::MODERATE, async |sim, args| {
            Ok(date_to_seconds(sim, args[0])?.0)
        })
        .never_waits();
    utility
        .call("CheckDate", cost::MODERATE, async |sim, args| {
            let (seconds, is_legal) = date_to_seconds(sim, args[0])?;
            Ok(if is_legal { seconds } else { 0 })
        })
        .never_waits();
    utility
        .call("VSNPrintf", cost::HEAVY, print_to_buffer)
        .never_waits();
    utility
        .call("SNPrintf", cost::HEAVY, variadic(3, print_to_buffer))
        .never_waits();
    utility.call("Random", cost::LIGHT, random).never_waits();
    utility.install(sim).map(drop)
}
