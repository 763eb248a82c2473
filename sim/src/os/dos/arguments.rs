//! `ReadArgs` and the pattern calls.

use super::error::DosError;
use super::pattern::Pattern;
use super::template::{self, Value};
use super::{DosResult, MINUS_ONE, allocate_copy, required_string, set_io_err, streams, truth};
use crate::abi::{constant, field, struct_size};
use crate::kernel::access::to_latin1;
use crate::{Args, Library, Quirk, Result, Rule, Sim, cost};

const RESULTS: &str = "result of ReadArgs";
const OWN_ANCHOR: &str = "RDArgs of ReadArgs";

/// The line that the caller's `RDArgs` supplies, if it does.
fn source_line(sim: &Sim, anchor: u32) -> Result<Option<Vec<u8>>> {
    let source = anchor + field!(RDArgs.RDA_Source).offset;
    let buffer = sim.get(source, field!(CSource.CS_Buffer))?;
    if buffer == 0 {
        return Ok(None);
    }
    let text = sim.read_bytes(buffer, sim.get(source, field!(CSource.CS_Length))?)?;
    let start = sim.get(source, field!(CSource.CS_CurChr))?;
    let rest = text.get(start as usize..).unwrap_or_default();
    let Some(end) = rest.iter().position(|&byte| byte == b'\n') else {
        return Rule::BadArgument.broken("RDA_Source does not end in a newline");
    };
    sim.set(source, field!(CSource.CS_CurChr), start + end as u32 + 1)?;
    Ok(Some(rest[..=end].to_vec()))
}

/// Reads a line from `Input()`. A `?` is answered with the template, and a second with the help.
async fn input_line(sim: &Sim, template: &[u8], anchor: u32) -> DosResult<Vec<u8>> {
    let option = |field| {
        if anchor == 0 {
            Ok(0)
        } else {
            sim.get(anchor, field)
        }
    };
    let stream = |field| sim.memory.peek(sim.task().address, field);
    let (input, output) = (
        stream(field!(Process.pr_CIS)),
        stream(field!(Process.pr_COS)),
    );
    let prompts = option(field!(RDArgs.RDA_Flags))? & constant!(RDAF_NOPROMPT) == 0 && output != 0;
    let (mut line, mut prompt) = (Vec::new(), template.to_vec());
    if input == 0 {
        return Err(DosError::RequiredArgMissing.into());
    }
    loop {
        let typed = streams::read_until(sim, input, u32::MAX, b"\n").await?;
        let Some(before) = template::before_question(&typed).filter(|_| prompts) else {
            return Ok([line, typed].concat());
        };
        line.extend(before);
        streams::write(sim, output, &[&prompt[..], b": "].concat()).await?;
        if let help @ 1.. = option(field!(RDArgs.RDA_ExtHelp))? {
            prompt = to_latin1(&sim.read_string(help)?);
        }
    }
}

/// Puts a value in guest memory, and returns what goes in its slot. Each block starts with a
/// link to the one before, from `RDA_DAList`.
fn store(sim: &Sim, anchor: u32, value: &Value) -> DosResult<u32> {
    let bytes = match value {
        Value::Switch(on) => return Ok(truth(*on)),
        Value::Text(text) => [text, &[0][..]].concat(),
        Value::Number(number) => number.to_be_bytes().into(),
        Value::List(values) => {
            let slots = values.iter().map(|value| store(sim, anchor, value));
            let slots = slots.chain([Ok(0)]).collect::<DosResult<Vec<_>>>()?;
            slots.iter().flat_map(|slot| slot.to_be_bytes()).collect()
        }
    };
    let link = sim.get(anchor, field!(RDArgs.RDA_DAList))?.to_be_bytes();
    let block = allocate_copy(sim, &[&link[..], &bytes].concat(), RESULTS)?;
    sim.set(anchor, field!(RDArgs.RDA_DAList), block)?;
    Ok(block + 4)
}

async fn read_args(sim: &Sim, args: Args) -> DosResult<u32> {
    let (template, results, given) = (to_latin1(&sim.read_string(args[0])?), args[1], args[2]);
    let line = match if given == 0 {
        None
    } else {
        source_line(sim, given)?
    } {
        Some(line) => line,
        None => input_line(sim, &template, given).await?,
    };
    let values = template::parse(&template, &line)?;
    sim.check_writable(results, 4 * values.len() as u32)?;
    let anchor = match given {
        0 => allocate_copy(sim, &vec![0; struct_size!(RDArgs) as usize], OWN_ANCHOR)?,
        _ => given,
    };
    for (slot, value) in (results..).step_by(4).zip(&values) {
        if let Some(value) = value {
            sim.write_u32(slot, store(sim, anchor, value)?)?;
        }
    }
    Ok(anchor)
}

async fn free_args(sim: &Sim, args: Args) -> Result<u32> {
    let anchor = args[0];
    if anchor == 0 {
        return Ok(0);
    }
    while let block @ 1.. = sim.get(anchor, field!(RDArgs.RDA_DAList))? {
        sim.set(anchor, field!(RDArgs.RDA_DAList), sim.read_u32(block)?)?;
        sim.free(block, RESULTS)?;
    }
    let is_own = sim
        .heap
        .borrow()
        .block_at(anchor)
        .is_some_and(|block| block.what == OWN_ANCHOR);
    if is_own {
        sim.free(anchor, OWN_ANCHOR)
    } else {
        Ok(0)
    }
}

/// A parsed pattern is private to DOS. Here it is the source, after a byte that says how it was
/// parsed.
fn marker(ignore_case: bool) -> u8 {
    0x8e + u8::from(ignore_case)
}

fn parse_pattern(sim: &Sim, args: Args, ignore_case: bool) -> DosResult<u32> {
    let source = to_latin1(&required_string(sim, args[0])?);
    let pattern = Pattern::parse(&source, ignore_case).ok_or(DosError::BadTemplate)?;
    let only_tests = args[1] == 0 && args[2] == 0 && !sim.has_quirk(Quirk::OldKernel);
    if !only_tests {
        if args[1] == 0 || (args[2] as usize) < 2 * source.len() + 2 {
            return Err(DosError::LineTooLong.into());
        }
        super::write_string(
            sim,
            (args[1], args[2]),
            &[&[marker(ignore_case)], &source[..]].concat(),
        )?;
    }
    Ok(pattern.is_wild().into())
}

fn match_pattern(sim: &Sim, args: Args, ignore_case: bool) -> Result<u32> {
    let parsed = to_latin1(&sim.read_string(args[0])?);
    let pattern = parsed
        .strip_prefix(&[marker(ignore_case)])
        .and_then(|source| Pattern::parse(source, ignore_case));
    let pattern = pattern
        .ok_or_else(|| Rule::BadArgument.fault("the pattern was not parsed for this call"))?;
    set_io_err(sim, 0);
    Ok(truth(
        pattern.matches(&to_latin1(&sim.read_string(args[1])?)),
    ))
}

pub fn add_calls(dos: &mut Library) {
    dos.fallible_call(
        "ReadArgs",
        cost::PACKET,
        (0, DosError::NoFreeStore),
        read_args,
    );
    dos.call("FreeArgs", cost::HEAVY, free_args);
    for (parse, matches, ignore_case) in [
        ("ParsePattern", "MatchPattern", false),
        ("ParsePatternNoCase", "MatchPatternNoCase", true),
    ] {
        dos.dos_call(parse, cost::MODERATE, MINUS_ONE, async move |sim, args| {
            parse_pattern(sim, args, ignore_case)
        });
        dos.call(matches, cost::MODERATE, async move |sim, args| {
            match_pattern(sim, args, ignore_case)
        })
        .never_waits();
    }
}
