//! The calls that create processes and ask about them.

use super::command::{Command, run_command};
use super::error::DosError;
use super::guard::{self, List};
use super::process::{self, MIN_STACK, NewProcess, Processes, swap_field};
use super::{
    DosResult, MINUS_ONE, locks, segments, set_io_err, streams, this_process, truth, variadic,
    write_whole_string,
};
use crate::abi::{Field, constant, field};
use crate::kernel::access::{Tags, from_latin1};
use crate::{Args, Library, Quirk, Result, Sim, cost};

/// Models a pair of calls that read and replace a field of the caller's `Process`.
pub fn add_accessors(
    dos: &mut Library,
    (get, set): (&'static str, &'static str),
    field: Field,
    check: fn(&Sim, u32) -> Result<()>,
) {
    dos.call(get, cost::TRIVIAL, async move |sim, _| {
        sim.get(sim.task().address, field)
    })
    .process_only();
    let replace = async move |sim: &Sim, args: Args| {
        check(sim, args[0]).map(|()| swap_field(sim, field, args[0]))
    };
    dos.call(set, cost::TRIVIAL, replace).process_only();
}

/// Checks the tags of `CreateNewProc` or `System`, and takes from the caller the locks that they
/// hand over. `own` are those that only this call knows.
pub fn accept_tags(sim: &Sim, tags: &Tags, own: &[u32]) -> Result<()> {
    let common = [
        constant!(NP_Name),
        constant!(NP_Priority),
        constant!(NP_StackSize),
        constant!(NP_LockStack),
        constant!(NP_Child),
        constant!(NP_UserData),
        constant!(NP_EntryData),
        constant!(NP_CurrentDir),
        constant!(NP_CloseError),
        constant!(NP_ConsolePort),
        constant!(NP_WindowPtr),
        constant!(NP_CopyVars),
        constant!(NP_NotifyOnDeathMessage),
        constant!(NP_NotifyOnDeathSigTask),
        constant!(NP_NotifyOnDeathSignalBit),
    ];
    tags.expect_only(&[&common, own].concat())?;
    let directories = [constant!(NP_CurrentDir), constant!(NP_ProgramDir)];
    directories
        .into_iter()
        .filter_map(|tag| tags.get(tag))
        .try_for_each(|lock| locks::take(sim, lock))
}

/// Gives a stream to a new process. If that process is to close it, it is taken from the caller,
/// who must own it.
pub fn hand_over(sim: &Sim, file: u32, close: bool) -> Result<process::Given> {
    if close {
        streams::take(sim, file)?;
    }
    Ok((file, close))
}

pub fn string_tag(sim: &Sim, tags: &Tags, tag: u32) -> Result<Option<String>> {
    tags.get(tag)
        .filter(|&text| text != 0)
        .map(|text| sim.read_string(text))
        .transpose()
}

async fn create_new_proc(sim: &Sim, args: Args) -> DosResult<u32> {
    create_process(sim, args, true).await
}

/// The call may also succeed, and the process then find no memory for the stack of its code.
async fn fail_to_create(sim: &Sim, args: Args) -> Result<u32> {
    let result = match sim.has_quirk(Quirk::StillbornProcess) {
        true => create_process(sim, args, false).await,
        false => Err(DosError::NoFreeStore.into()),
    };
    super::finish_call(sim, result, 0)
}

async fn create_process(sim: &Sim, args: Args, runs: bool) -> DosResult<u32> {
    guard::wait_to_change(sim, List::Processes).await?;
    let tags = sim.read_tags(args[0])?;
    let seglist = tags.get(constant!(NP_Seglist)).unwrap_or(0);
    let file = (seglist != 0)
        .then(|| segments::loaded(sim, seglist))
        .transpose()?;
    let (entry, owner) = match (tags.get(constant!(NP_Start)), &file) {
        (Some(entry), _) => (entry, sim.owner()),
        (None, Some(file)) => (file.entry, file.owner),
        (None, None) => return Err(DosError::RequiredArgMissing.into()),
    };
    accept_tags(
        sim,
        &tags,
        &[
            constant!(NP_Start),
            constant!(NP_Seglist),
            constant!(NP_FreeSeglist),
            constant!(NP_Input),
            constant!(NP_Output),
            constant!(NP_Error),
            constant!(NP_CloseInput),
            constant!(NP_CloseOutput),
            constant!(NP_ProgramDir),
            constant!(NP_Arguments),
            constant!(NP_Cli),
            constant!(NP_CommandName),
        ],
    )?;
    let stream = |tag, close| match tags.get(tag) {
        Some(file) => hand_over(sim, file, tags.flag(close, true)),
        None => Ok(process::nil(sim)),
    };
    let error = tags.get(constant!(NP_Error)).unwrap_or(0);
    let streams = [
        stream(constant!(NP_Input), constant!(NP_CloseInput))?,
        stream(constant!(NP_Output), constant!(NP_CloseOutput))?,
        hand_over(sim, error, tags.flag(constant!(NP_CloseError), false))?,
    ];
    let frees_seglist = seglist != 0 && tags.flag(constant!(NP_FreeSeglist), false);
    if frees_seglist {
        segments::take(sim, seglist)?;
    }
    let parent = this_process(sim);
    let inherited = parent.map(|parent| sim.memory.peek(parent, field!(Process.pr_StackSize)));
    let stack_size = tags.get(constant!(NP_StackSize)).or(inherited).unwrap_or(0);
    let stack_size = stack_size
        .max(file.map_or(0, |file| file.stack_size))
        .max(MIN_STACK);
    let name = string_tag(sim, &tags, constant!(NP_Name))?.unwrap_or_else(|| "New Process".into());
    let command_name = string_tag(sim, &tags, constant!(NP_CommandName))?;
    let arguments = string_tag(sim, &tags, constant!(NP_Arguments))?;
    let has_cli = tags.flag(constant!(NP_Cli), false);
    let body = async move |sim: &Sim| {
        let name = command_name.filter(|_| has_cli);
        if let Some(name) = &name {
            process::set_command_name(sim, process::cli(sim), name)?;
        }
        let command = Command {
            seglist,
            entry,
            owner,
            name,
            arguments,
            stack_size: None,
        };
        let return_code = match runs {
            true => run_command(sim, command).await?,
            false => constant!(RETURN_FAIL),
        };
        if frees_seglist {
            process::wait_for_child(sim, 0).await?;
            segments::unload_segments(sim, seglist).await?;
        }
        Ok(return_code)
    };
    let new = NewProcess {
        name: &name,
        owner,
        stack_size,
        streams,
        has_cli,
        tags: &tags,
    };
    let address = process::create(sim, parent, new, body)?;
    set_io_err(sim, sim.get(address, field!(Process.pr_ProcessID))?);
    Ok(address)
}

async fn process_scan(sim: &Sim, args: Args) -> Result<u32> {
    if args[2] != 0 {
        return Ok(0);
    }
    let scan = async {
        // Processes may have ended while this one waited for the list.
        let mut processes: Vec<_> = sim.with(|all: &mut Processes| {
            all.by_address
                .iter()
                .map(|(&address, p)| (p.id, address))
                .collect()
        });
        processes.sort_unstable();
        for &(_, process) in processes.iter().rev() {
            sim.spend(cost::PER_ITEM).await;
            if let result @ 1.. = sim.call_hook(args[0], [args[1], process], None).await? {
                return Ok(result);
            }
        }
        Ok(0)
    };
    guard::reading(sim, List::Processes, scan).await
}

/// The process that a call was given, or with null the caller; `None` for a plain task.
fn process_argument(sim: &Sim, address: u32) -> Result<Option<u32>> {
    Ok(Some(sim.task_argument(address)?.address).filter(|&task| sim.is_process(task)))
}

async fn notify_change(sim: &Sim, args: Args) -> DosResult<u32> {
    let address = process_argument(sim, args[0])?.ok_or(DosError::ObjectWrongType)?;
    let signal = Some(args[1]).filter(|&bit| bit != constant!(NPLC_END));
    if signal > Some(31) {
        return Err(DosError::BadSignalBit.into());
    }
    sim.with(|all: &mut Processes| {
        all.by_address.entry(address).or_default().change_signal = signal
    });
    // DOS ends the notification with the process, but a shell outlives its command.
    sim.release("process list notification", address);
    if signal.is_some() && sim.get(address, field!(Process.pr_CLI))? != 0 {
        sim.hold("process list notification", address, "");
    }
    Ok(MINUS_ONE)
}

async fn get_seglist(sim: &Sim, args: Args) -> Result<u32> {
    let (Some(address), Some(_)) = (process_argument(sim, args[0])?, this_process(sim)) else {
        return Ok(0);
    };
    let cli = sim.get(address, field!(Process.pr_CLI))? << 2;
    let choices = [
        (
            constant!(GPSLF_CLI),
            if cli == 0 {
                0
            } else {
                sim.get(cli, field!(CommandLineInterface.cli_Module))?
            },
        ),
        (
            constant!(GPSLF_SEG),
            sim.with(|all: &mut Processes| all.by_address.get(&address).map_or(0, |p| p.seglist)),
        ),
        (
            constant!(GPSLF_ENT),
            sim.with(|all: &mut Processes| {
                all.by_address.get(&address).map_or(0, |p| p.entry_seglist)
            }),
        ),
        (
            constant!(GPSLF_RUN),
            sim.get(address, field!(Process.pr_CurrentSeg))?,
        ),
    ];
    let mut found = choices
        .into_iter()
        .filter(|&(flag, seglist)| args[1] & flag != 0 && seglist != 0);
    Ok(found.next().map_or(0, |(_, seglist)| seglist))
}

async fn get_id(sim: &Sim, args: Args) -> Result<u32> {
    let field = if args[1] == constant!(GPID_PARENT) {
        field!(Process.pr_ParentID)
    } else {
        field!(Process.pr_ProcessID)
    };
    process_argument(sim, args[0])?.map_or(Ok(0), |process| sim.get(process, field))
}

async fn wait_for_child(sim: &Sim, args: Args) -> DosResult<u32> {
    if !process::has_child(sim, args[0]) {
        return Err(DosError::ObjectNotFound.into());
    }
    process::wait_for_child(sim, args[0]).await?;
    Ok(MINUS_ONE)
}

async fn get_command_name(sim: &Sim, args: Args) -> DosResult<u32> {
    let cli = Some(process::cli(sim))
        .filter(|&cli| cli != 0)
        .ok_or(DosError::ObjectWrongType)?;
    let name = sim.get(cli, field!(CommandLineInterface.cli_CommandName))? << 2;
    let name = sim.read_bytes(name + 1, sim.read_bytes(name, 1)?[0].into())?;
    write_whole_string(sim, (args[0], args[1]), &from_latin1(&name))
}

pub fn add_calls(dos: &mut Library) {
    const NO_MEMORY: (u32, DosError) = (0, DosError::NoFreeStore);
    for name in ["CreateNewProc", "CreateNewProcTagList"] {
        dos.fallible_call(name, cost::CREATION, NO_MEMORY, create_new_proc)
            .may_fail_with(fail_to_create)
            .any_task();
    }
    dos.fallible_call(
        "CreateNewProcTags",
        cost::CREATION,
        NO_MEMORY,
        variadic(0, create_new_proc),
    )
    .any_task();
    dos.call("ProcessScan", cost::MODERATE, process_scan);
    dos.dos_call("NotifyProcListChange", cost::MODERATE, 0, notify_change)
        .may_fail_with(async |sim, args| {
            // Only starting the notification can fail; stopping it still works.
            let result = if args[1] == constant!(NPLC_END) {
                notify_change(sim, args).await
            } else {
                Err(NO_MEMORY.1.into())
            };
            super::finish_call(sim, result, 0)
        });
    dos.call("GetProcSegList", cost::LIGHT, get_seglist)
        .never_waits();
    dos.call("GetPID", cost::TRIVIAL, get_id).never_waits();
    dos.dos_call("WaitForChildExit", cost::MODERATE, 0, wait_for_child)
        .since(54, 94);
    dos.dos_call("CheckForChildExit", cost::MODERATE, 0, async |sim, args| {
        Ok(truth(process::has_child(sim, args[0])))
    })
    .since(54, 107);
    dos.call("Cli", cost::TRIVIAL, async |sim, _| Ok(process::cli(sim)))
        .process_only();
    dos.dos_call("GetCliProgramName", cost::MODERATE, 0, get_command_name);
    let entry_data = async |sim: &Sim, _| sim.get(sim.task().address, field!(Process.pr_EntryData));
    dos.call("GetEntryData", cost::TRIVIAL, entry_data)
        .process_only();
    let set_window =
        async |sim: &Sim, args: Args| Ok(swap_field(sim, field!(Process.pr_WindowPtr), args[0]));
    dos.call("SetProcWindow", cost::TRIVIAL, set_window)
        .process_only();
    add_accessors(
        dos,
        ("GetArgStr", "SetArgStr"),
        field!(Process.pr_Arguments),
        |_, _| Ok(()),
    );
    add_accessors(
        dos,
        ("GetConsolePort", "SetConsolePort"),
        field!(Process.pr_ConsolePort),
        |_, _| Ok(()),
    );
}
