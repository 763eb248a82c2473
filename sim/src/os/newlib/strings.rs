//! `string.h`, in the "C" locale. Each call costs by the bytes that it looks at.

use super::headers::error_text;
use super::program::{constant_text, with_program};
use crate::abi::Field;
use crate::kernel::access::to_latin1;
use crate::{Args, Library, Result, Sim, cost};

const BYTE: Field = Field { offset: 0, size: 1 };

/// A C string without its NUL, or its first `limit` bytes.
fn string(sim: &Sim, address: u32, limit: u32) -> Result<Vec<u8>> {
    Ok(to_latin1(&sim.read_string_up_to(address, limit)?))
}

fn whole(sim: &Sim, address: u32) -> Result<Vec<u8>> {
    string(sim, address, u32::MAX)
}

/// The address of the byte at `index`, or null.
fn found(start: u32, index: Option<usize>) -> u32 {
    index.map_or(0, |index| start + index as u32)
}

fn compare(one: &[u8], other: &[u8]) -> (u32, usize) {
    let same = one.iter().zip(other).take_while(|(a, b)| a == b).count();
    ((one.cmp(other) as i32).cast_unsigned(), same)
}

fn compare_without_case(sim: &Sim, args: Args, limit: u32) -> Result<(u32, usize)> {
    let lower = |address| string(sim, address, limit).map(|text| text.to_ascii_lowercase());
    Ok(compare(&lower(args[0])?, &lower(args[1])?))
}

fn copy(sim: &Sim, to: u32, bytes: &[u8], result: u32) -> Result<(u32, usize)> {
    sim.write_bytes(to, bytes).map(|()| (result, bytes.len()))
}

fn terminated(sim: &Sim, address: u32) -> Result<Vec<u8>> {
    Ok([whole(sim, address)?, vec![0]].concat())
}

/// How many bytes at the start of the first string are, or are not, in the second.
fn span(sim: &Sim, args: Args, inside: bool) -> Result<usize> {
    let set = whole(sim, args[1])?;
    for length in 0.. {
        let byte = sim.read_bytes(args[0] + length, 1)?[0];
        if byte == 0 || set.contains(&byte) != inside {
            return Ok(length as usize);
        }
    }
    unreachable!("memory ends before the addresses do")
}

fn next_token(sim: &Sim, mut args: Args) -> Result<(u32, usize)> {
    if args[0] == 0 {
        args.registers[0] = with_program(sim, |program| program.next_token);
    }
    args.registers[0] += span(sim, args, true)? as u32;
    let length = span(sim, args, false)?;
    let mut next = args[0] + length as u32;
    if sim.read_bytes(next, 1)? != [0] {
        sim.write_bytes(next, &[0])?;
        next += 1;
    }
    with_program(sim, |program| program.next_token = next);
    Ok((if length == 0 { 0 } else { args[0] }, length))
}

/// Returns the call's result, and how many bytes it worked on.
type Function = fn(&Sim, Args) -> Result<(u32, usize)>;

const FUNCTIONS: [(&[&str], Function); 18] = [
    (&["memcpy", "memmove"], |sim, args| {
        copy(sim, args[0], &sim.read_bytes(args[1], args[2])?, args[0])
    }),
    (&["memset"], |sim, args| {
        sim.check_writable(args[0], args[2])?;
        sim.memory.fill(args[0], args[2], args[1] as u8);
        Ok((args[0], args[2] as usize))
    }),
    (&["memcmp"], |sim, args| {
        let one = sim.read_bytes(args[0], args[2])?;
        Ok(compare(&one, &sim.read_bytes(args[1], args[2])?))
    }),
    // C says that it stops at the first match, and programs give it sizes past their blocks.
    (&["memchr"], |sim, args| {
        for index in 0..args[2] {
            if sim.get(args[0] + index, BYTE)? == args[1] & 0xff {
                return Ok((args[0] + index, index as usize));
            }
        }
        Ok((0, args[2] as usize))
    }),
    (&["strcmp", "strcoll"], |sim, args| {
        Ok(compare(&whole(sim, args[0])?, &whole(sim, args[1])?))
    }),
    (&["strncmp"], |sim, args| {
        let one = string(sim, args[0], args[2])?;
        Ok(compare(&one, &string(sim, args[1], args[2])?))
    }),
    (&["strcasecmp"], |sim, args| {
        compare_without_case(sim, args, u32::MAX)
    }),
    (&["strncasecmp"], |sim, args| {
        compare_without_case(sim, args, args[2])
    }),
    (&["strtok"], next_token),
    (&["strcpy"], |sim, args| {
        copy(sim, args[0], &terminated(sim, args[1])?, args[0])
    }),
    (&["strncpy"], |sim, args| {
        sim.check_writable(args[0], args[2])?;
        let mut bytes = string(sim, args[1], args[2])?;
        bytes.resize(args[2] as usize, 0);
        copy(sim, args[0], &bytes, args[0])
    }),
    (&["strcat"], |sim, args| {
        let end = args[0] + whole(sim, args[0])?.len() as u32;
        copy(sim, end, &terminated(sim, args[1])?, args[0])
    }),
    (&["strchr"], |sim, args| {
        let bytes = terminated(sim, args[0])?;
        let index = bytes.iter().position(|&byte| byte == args[1] as u8);
        Ok((found(args[0], index), index.unwrap_or(bytes.len())))
    }),
    (&["strrchr"], |sim, args| {
        let bytes = terminated(sim, args[0])?;
        let index = bytes.iter().rposition(|&byte| byte == args[1] as u8);
        Ok((found(args[0], index), bytes.len()))
    }),
    (&["strstr"], |sim, args| {
        let (bytes, wanted) = (whole(sim, args[0])?, whole(sim, args[1])?);
        let index = (0..=bytes.len()).find(|&index| bytes[index..].starts_with(&wanted));
        Ok((found(args[0], index), index.unwrap_or(bytes.len())))
    }),
    (&["strspn"], |sim, args| {
        span(sim, args, true).map(|length| (length as u32, length))
    }),
    (&["strcspn"], |sim, args| {
        span(sim, args, false).map(|length| (length as u32, length))
    }),
    (&["strpbrk"], |sim, args| {
        let length = span(sim, args, false)?;
        let is_end = sim.read_bytes(args[0] + length as u32, 1)? == [0];
        Ok((found(args[0], Some(length).filter(|_| !is_end)), length))
    }),
];

pub fn add_calls(newlib: &mut Library) {
    for (names, function) in FUNCTIONS {
        for name in names {
            newlib.call(name, cost::TRIVIAL, async move |sim, args| {
                let (result, bytes) = function(sim, args)?;
                sim.spend(cost::bytes(bytes as u64)).await;
                Ok(result)
            });
        }
    }
    newlib.call("strerror", cost::LIGHT, async |sim, args| {
        constant_text(sim, error_text(args[0]))
    });
}
