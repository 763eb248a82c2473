//! Numbers from text: `strtol`, `strtod` and their kin.

use super::program::{fail, wide_result};
use crate::abi::constant;
use crate::{Args, Library, Result, Rule, Sim, cost};

pub fn add_calls(newlib: &mut Library) {
    for (name, bits, is_signed) in [
        ("strtol", 32, true),
        ("strtoul", 32, false),
        ("strtoll", 64, true),
        ("strtoull", 64, false),
    ] {
        newlib.call(name, cost::MODERATE, async move |sim, args| {
            let (value, used) = integer(&sim.read_string(args[0])?, args[2]);
            set_end(sim, args, used)?;
            let limited = limit(value, bits, is_signed);
            if limited != value {
                fail(sim, constant!(ERANGE), 0)?;
            }
            match bits {
                64 => wide_result(sim, limited as u64),
                _ => Ok(limited as u32),
            }
        });
    }
    newlib.call("atoi", cost::MODERATE, async |sim, args| {
        Ok(limit(integer(&sim.read_string(args[0])?, 10).0, 32, true) as u32)
    });
    newlib.call("strtod", cost::HEAVY, async |sim, args| {
        let (value, used) = double(&sim.read_string(args[0])?)?;
        sim.set_float_register(1, value);
        set_end(sim, args, used)
    });
    newlib.call("atof", cost::HEAVY, async |sim, args| {
        sim.set_float_register(1, double(&sim.read_string(args[0])?)?.0);
        Ok(0)
    });
}

/// Tells the caller where its number ended, if it has asked.
fn set_end(sim: &Sim, args: Args, used: usize) -> Result<u32> {
    if args[1] != 0 {
        sim.write_u32(args[1], args[0] + used as u32)?;
    }
    Ok(0)
}

/// `isspace` in the "C" locale.
pub fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t'..='\r')
}

/// The nearest value that a type holds. An unsigned type takes a negative one, and wraps it.
fn limit(value: i128, bits: u32, is_signed: bool) -> i128 {
    let most = (1 << (bits - u32::from(is_signed))) - 1;
    match is_signed {
        true => value.clamp(-most - 1, most),
        false if value.abs() > most => most,
        false => value,
    }
}

/// The integer that `text` begins with, and the bytes that it takes: 0 if there is none.
/// With the base 0, its prefix decides.
pub fn integer(text: &str, base: u32) -> (i128, usize) {
    let signed = text.trim_start_matches(is_space);
    let unsigned = signed.strip_prefix(['+', '-']).unwrap_or(signed);
    let hexadecimal = (unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X")))
        .filter(|digits| digits.starts_with(|c: char| c.is_ascii_hexdigit()));
    let (digits, base) = match (base, hexadecimal) {
        (0 | 16, Some(digits)) => (digits, 16),
        (0, _) if unsigned.starts_with('0') => (unsigned, 8),
        (0, _) => (unsigned, 10),
        (2..=36, _) => (unsigned, base),
        _ => return (0, 0),
    };
    let values = Vec::from_iter(digits.chars().map_while(|c| c.to_digit(base)));
    let size = values.iter().fold(0_i128, |sum, &digit| {
        sum.saturating_mul(base.into()).saturating_add(digit.into())
    });
    match values.len() {
        0 => (0, 0),
        count => (
            if signed.starts_with('-') { -size } else { size },
            text.len() - digits.len() + count,
        ),
    }
}

/// The double that `text` begins with, and the bytes that it takes: 0 if there is none.
pub fn double(text: &str) -> Result<(f64, usize)> {
    let number = text.trim_start_matches(is_space);
    if matches!(
        number.trim_start_matches(['+', '-']).get(..2),
        Some("0x" | "0X")
    ) {
        return Rule::UnmodelledCall.broken("a hexadecimal number");
    }
    let is_part = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    let mut lengths = (1..=number.bytes().take_while(is_part).count()).rev();
    let longest = lengths.find_map(|length| {
        let value = number[..length].parse().ok()?;
        Some((value, text.len() - number.len() + length))
    });
    Ok(longest.unwrap_or((0.0, 0)))
}
