//! `printf` and its kin.

use super::stdio::{standard, write_text};
use super::variadic::{Arguments, integer_bits};
use crate::kernel::access::to_latin1;
use crate::os::dos::write_string;
use crate::{Args, Library, Result, Rule, Sim, cost};
use fish_printf::Arg;

/// Finds the values that follow the format, which is the argument at an index.
type Values = for<'a> fn(&'a Sim, Args, usize) -> Result<Arguments<'a>>;

/// Formats one conversion. `options` is all between the percent sign and `kind`.
fn convert(sim: &Sim, arguments: &mut Arguments, options: &str, kind: char) -> Result<String> {
    let length = options.trim_start_matches(|c: char| !c.is_ascii_alphabetic());
    let options = &options[..options.len() - length.len()];
    let mut values = Vec::new();
    for _ in options.matches('*') {
        values.push(Arg::SInt(arguments.word()?.cast_signed().into(), 32));
    }
    let bits = integer_bits(length);
    let mut integer = || match bits {
        64 => arguments.long_long(),
        _ => arguments.word().map(|word| u64::from(word) << (64 - bits)),
    };
    let (kind, value) = match kind {
        'd' | 'i' => (kind, Arg::SInt(integer()?.cast_signed() >> (64 - bits), 64)),
        'u' | 'o' | 'x' | 'X' => (kind, Arg::UInt(integer()? >> (64 - bits))),
        'p' => ('s', Arg::String(format!("{:#x}", arguments.word()?))),
        'c' => ('s', Arg::String(char::from(arguments.word()? as u8).into())),
        's' => {
            let text = string(sim, arguments.word()?, options, &values)?;
            ('s', Arg::String(text))
        }
        'a' | 'e' | 'f' | 'g' | 'A' | 'E' | 'F' | 'G' if length != "L" => {
            (kind, Arg::Float(arguments.double()?))
        }
        _ => return Rule::UnmodelledCall.broken(format!("the format %{length}{kind}")),
    };
    values.push(value);
    let (format, mut text) = (format!("%{options}{kind}"), String::new());
    match fish_printf::printf_c_locale(&mut text, &*format, &mut values) {
        Ok(_) => Ok(text),
        Err(_) => Rule::BadArgument.broken(format!("the format {format}")),
    }
}

/// A string need not end if the conversion has a precision.
fn string(sim: &Sim, address: u32, options: &str, stars: &[Arg]) -> Result<String> {
    let limit = match (options.split_once('.'), stars.last()) {
        (Some((_, "*")), Some(&Arg::SInt(limit, _))) => limit as u32,
        (Some((_, digits)), _) => digits.parse().unwrap_or(0),
        (None, _) => u32::MAX,
    };
    match address {
        0 => Ok("(null)".into()),
        _ => sim.read_string_up_to(address, limit),
    }
}

/// Expands the format that is the argument at `index`, and spends the time that it takes.
async fn expand(sim: &Sim, args: Args, index: usize, values: Values) -> Result<String> {
    let mut arguments = values(sim, args, index)?;
    let format = sim.read_string(args[index])?;
    let (mut rest, mut text) = (&*format, String::new());
    while let Some((before, after)) = rest.split_once('%') {
        text += before;
        let mut tail = after
            .trim_start_matches(|c: char| "-+ #.*hljztL".contains(c) || c.is_ascii_digit())
            .chars();
        let options = &after[..after.len() - tail.as_str().len()];
        match tail.next() {
            Some('%') | None => text.push('%'),
            Some(kind) => text += &convert(sim, &mut arguments, options, kind)?,
        }
        rest = tail.as_str();
    }
    text += rest;
    sim.spend(cost::PER_ITEM * text.chars().count() as u64)
        .await;
    Ok(text)
}

pub fn add_calls(newlib: &mut Library) {
    let forms: [(_, Values); 2] = [
        (
            ["printf", "fprintf", "sprintf", "snprintf"],
            |sim, args, index| Arguments::after(sim, args, index),
        ),
        (
            ["vprintf", "vfprintf", "vsprintf", "vsnprintf"],
            |sim, args, index| Arguments::listed_after(sim, args, index),
        ),
    ];
    for ([printf, fprintf, sprintf, snprintf], values) in forms {
        newlib.call(printf, cost::MODERATE, async move |sim, args| {
            write_text(sim, standard(sim, 1)?, &expand(sim, args, 0, values).await?).await
        });
        newlib.call(fprintf, cost::MODERATE, async move |sim, args| {
            write_text(sim, args[0], &expand(sim, args, 1, values).await?).await
        });
        newlib.call(sprintf, cost::MODERATE, async move |sim, args| {
            let text = to_latin1(&expand(sim, args, 1, values).await?);
            write_string(sim, (args[0], text.len() as u32 + 1), &text)
        });
        newlib.call(snprintf, cost::MODERATE, async move |sim, args| {
            let text = to_latin1(&expand(sim, args, 2, values).await?);
            let length = text.len() as u32;
            write_string(sim, (args[0], args[1].min(length + 1)), &text).map(|_| length)
        });
    }
}
