//! `System`, which starts a shell for a command.

use super::error::DosError;
use super::guard::{self, List};
use super::process::{self, Given, MIN_STACK, NewProcess, Processes};
use super::process_calls::{accept_tags, hand_over, string_tag};
use super::shell::run_script;
use super::streams::{self, Stream};
use super::{DosResult, MINUS_ONE, set_io_err, variadic};
use crate::abi::{constant, field};
use crate::kernel::access::Tags;
use crate::{Args, Library, Owner, Rule, Sim, cost};

/// The three streams of the shell that `System` starts.
fn system_streams(sim: &Sim, tags: &Tags, asynchronous: bool) -> DosResult<[Given; 3]> {
    let stream = |tag, field| {
        tags.get(tag)
            .unwrap_or_else(|| sim.memory.peek(sim.task().address, field))
    };
    let input = stream(constant!(SYS_Input), field!(Process.pr_CIS));
    let output = stream(constant!(SYS_Output), field!(Process.pr_COS));
    let error = match asynchronous {
        true => tags.get(constant!(SYS_Error)).unwrap_or(0),
        false => stream(constant!(SYS_Error), field!(Process.pr_CES)),
    };
    if input != 0 && (input == output || input == error) {
        Rule::BadArgument.broken("the same handle for input and for output")?;
    }
    let copy = (output == 0 && input != 0)
        .then(|| streams::duplicate(sim, input))
        .transpose()?;
    Ok([
        if input == 0 {
            process::nil(sim)
        } else {
            hand_over(sim, input, asynchronous)?
        },
        match output {
            0 => (streams::create(sim, copy.unwrap_or(Stream::Nil)), true),
            _ => hand_over(sim, output, asynchronous)?,
        },
        hand_over(sim, error, tags.flag(constant!(NP_CloseError), false))?,
    ])
}

async fn system(sim: &Sim, args: Args) -> DosResult<u32> {
    guard::wait_to_change(sim, List::Processes).await?;
    let (script, tags) = (
        super::required_string(sim, args[0])?,
        sim.read_tags(args[1])?,
    );
    let asynchronous = tags.flag(constant!(SYS_Asynch), false);
    let streams = system_streams(sim, &tags, asynchronous)?;
    accept_tags(
        sim,
        &tags,
        &[
            constant!(SYS_Input),
            constant!(SYS_Output),
            constant!(SYS_Error),
            constant!(SYS_Asynch),
            constant!(SYS_UserShell),
        ],
    )?;
    let name =
        string_tag(sim, &tags, constant!(NP_Name))?.unwrap_or_else(|| "Background CLI".into());
    let stack_size = tags
        .get(constant!(NP_StackSize))
        .unwrap_or(0)
        .max(MIN_STACK);
    let new = NewProcess {
        name: &name,
        owner: Owner::System,
        stack_size,
        streams,
        has_cli: true,
        tags: &tags,
    };
    let outcome = std::rc::Rc::new(std::cell::Cell::new(None));
    let (caller, result) = (sim.task().address, outcome.clone());
    let body = async move |sim: &Sim| {
        let return_code = run_script(sim, &script).await?;
        result.set(Some((return_code, super::io_err(sim))));
        if !asynchronous {
            sim.wake(caller)?;
        }
        Ok(return_code)
    };
    let shell = process::create(sim, Some(caller), new, body)?;
    match streams::stream_of(sim, streams[0].0)? {
        Stream::Console(_) => sim.with(|all: &mut Processes| all.foreground.push(shell)),
        // The shell takes its console from its input.
        Stream::Nil => sim.set(shell, field!(Process.pr_ConsolePort), 0)?,
        _ => {}
    }
    if asynchronous {
        outcome.set(Some((0, sim.get(shell, field!(Process.pr_ProcessID))?)));
    }
    loop {
        match outcome.get() {
            Some((return_code, code)) => {
                set_io_err(sim, code);
                return Ok(return_code);
            }
            None => sim.block().await?,
        }
    }
}

pub fn add_calls(dos: &mut Library) {
    const NO_MEMORY: (u32, DosError) = (MINUS_ONE, DosError::NoFreeStore);
    for name in ["System", "SystemTagList"] {
        dos.fallible_call(name, cost::CREATION, NO_MEMORY, system);
    }
    dos.fallible_call("SystemTags", cost::CREATION, NO_MEMORY, variadic(1, system));
}
