//! Running a program or a function in the current process, as `RunCommand` does.

use super::error::DosError;
use super::fs::path::file_part;
use super::process::{self, swap_field, with_process};
use super::streams::with_handle;
use super::{DosResult, MINUS_ONE, segments, set_io_err, visit};
use crate::abi::{constant, field, struct_size};
use crate::kernel::access::to_latin1;
use crate::kernel::thread::Launch;
use crate::os::exec::alerts;
use crate::{Args, Library, Owner, Quirk, Result, Sim, cost};

/// Code to run in the current process.
pub struct Command {
    /// The program's seglist, or 0 for a bare function.
    pub seglist: u32,
    pub entry: u32,
    pub owner: Owner,
    /// The task's name in the truth while the command runs.
    pub name: Option<String>,
    pub arguments: Option<String>,
    /// The least size of its own stack, or `None` to run on the process's.
    pub stack_size: Option<u32>,
}

/// Runs a command and returns its return code, or -1 if there is no memory for its stack.
pub async fn run_command(sim: &Sim, command: Command) -> Result<u32> {
    let Command {
        entry,
        owner,
        arguments,
        ..
    } = command;
    let process = sim.task().address;
    let least = sim.get(process, field!(Process.pr_StackSize))?;
    let cli = process::cli(sim);
    let default_stack = field!(CommandLineInterface.cli_DefaultStack);
    let shell_words = (cli != 0).then(|| sim.memory.peek(cli, default_stack));
    let least = least.max(shell_words.unwrap_or(0).saturating_mul(4));
    let stack_size = command.stack_size.unwrap_or(0).max(least);
    let stack = match command
        .stack_size
        .map(|_| sim.allocate_stack(stack_size, false, owner))
    {
        Some(None) => return super::finish_call(sim, Err(DosError::NoFreeStore.into()), MINUS_ONE),
        stack => stack.flatten(),
    };
    let seglist = if command.seglist == 0 {
        entry_seglist(sim, entry)?
    } else {
        command.seglist
    };
    let text = arguments
        .as_deref()
        .map_or(0, |text| sim.allocate_string(text));
    let mut line = to_latin1(arguments.as_deref().unwrap_or(""));
    let length = line.len() as u32;
    line.extend((line.last() != Some(&b'\n')).then_some(b'\n'));
    let input = sim.get(process, field!(Process.pr_CIS))?;
    let buffer = |line: Vec<u8>| {
        if input == 0 {
            Ok(())
        } else {
            with_handle(sim, input, |h| h.buffered = line.into())
        }
    };
    buffer(line)?;
    let outer = [
        (field!(Process.pr_CurrentSeg), seglist),
        (field!(Process.pr_Arguments), text),
        (field!(Process.pr_StackSize), stack_size),
        (
            field!(Process.pr_WindowPtr),
            sim.get(process, field!(Process.pr_WindowPtr))?,
        ),
    ]
    .map(|(field, value)| (field, swap_field(sim, field, value)));
    if cli != 0 {
        sim.set(cli, default_stack, stack_size / 4)?;
    }
    set_io_err(sim, 0);
    match sim.has_quirk(Quirk::LateProcessNews) {
        true => _ = sim.at(sim.now() + sim.seconds(0.005), process::announce_change),
        false => process::announce_change(sim)?,
    }

    let name = command.name.as_deref().map(file_part);
    let launch = Launch {
        entry,
        arguments: &[text, length, sim.exec_base],
        name,
        owner,
        stack: stack.clone(),
    };
    // Forgets a failure to open a library by an earlier command, or by an earlier task at this
    // address.
    alerts::take_failure(sim);
    let return_code = match visit::replaces_command(sim, seglist).await {
        true => 0,
        false => sim.launch(launch).await?,
    };
    if let (Some(name), Some(failure)) = (name, alerts::take_failure(sim))
        && return_code >= constant!(RETURN_ERROR)
    {
        sim.note(&format!(
            "\"{name}\" failed, after it could not open {failure}"
        ));
    }

    for (field, value) in outer {
        swap_field(sim, field, value);
    }
    // A size that the command has set, as `Stack` does, stays.
    if let Some(words) = shell_words
        && sim.get(cli, default_stack)? == stack_size / 4
    {
        sim.set(cli, default_stack, words)?;
    }
    // The command may have closed a stream that it had selected.
    _ = buffer(Vec::new());
    (text != 0).then(|| sim.free(text, "string")).transpose()?;
    stack
        .map(|stack| sim.free_stack(stack, name.unwrap_or("command")))
        .transpose()?;
    process::announce_change(sim)?;
    Ok(if return_code == MINUS_ONE {
        constant!(RETURN_FAIL)
    } else {
        return_code
    })
}

/// The seglist that DOS makes for a process that starts at a function.
fn entry_seglist(sim: &Sim, entry: u32) -> Result<u32> {
    let segment = sim.allocate_system(struct_size!(PseudoSegList), process::PART);
    sim.set(segment, field!(PseudoSegList.ps_Entry), entry)?;
    with_process(sim, |process| {
        process.parts.push(segment);
        process.entry_seglist = segment >> 2;
    });
    Ok(segment >> 2)
}

async fn run_command_call(sim: &Sim, args: Args) -> DosResult<u32> {
    if args[0] == 0 {
        return Err(DosError::RequiredArgMissing.into());
    }
    let (file, arguments) = (
        segments::loaded(sim, args[0])?,
        super::required_string(sim, args[2])?,
    );
    let command = Command {
        name: None,
        ..file.command(arguments.chars().take(args[3] as usize).collect(), args[1])
    };
    Ok(run_command(sim, command).await?)
}

pub fn add_calls(dos: &mut Library) {
    dos.fallible_call(
        "RunCommand",
        cost::HEAVY,
        (MINUS_ONE, DosError::NoFreeStore),
        run_command_call,
    );
}
