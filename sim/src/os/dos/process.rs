//! Processes: what DOS adds to a task, from its making to its end.

use std::collections::BTreeMap;

use super::error::DosError;
use super::guard::{self, List};
use super::streams::{self, Stream};
use super::{DosResult, MINUS_ONE, io_err, locks, this_process, variables};
use crate::abi::{Field, constant, field, struct_size};
use crate::kernel::access::{Tags, to_latin1};
use crate::kernel::tasks::NewTask;
use crate::{Owner, Result, Sim};

/// What the heap calls memory that is freed with its process.
pub const PART: &str = "part of a process";
/// The smallest minimum stack for a process that the DOS preferences allow.
pub const MIN_STACK: u32 = 8 * 1024;
/// A command's name is a BCPL string.
const COMMAND_NAME_BYTES: u32 = 257;

/// What DOS knows of a process beyond its struct.
#[derive(Default)]
pub struct Process {
    pub id: u32,
    /// The process that cannot end before this one, with `NP_Child`.
    pub dependent_parent: Option<u32>,
    /// The signal that the process wants when the list of processes changes.
    pub change_signal: Option<u32>,
    /// The seglist that it was created with.
    pub seglist: u32,
    /// The seglist that DOS made for its `NP_Start` function.
    pub entry_seglist: u32,
    pub variables: BTreeMap<variables::Name, variables::Variable>,
    pub parts: Vec<u32>,
    /// The streams that are closed when it ends.
    streams: Vec<u32>,
}

#[derive(Default)]
pub struct Processes {
    pub by_address: BTreeMap<u32, Process>,
    last_id: u32,
    /// The processes that have been given the console's Ctrl-C. The last one gets it.
    pub foreground: Vec<u32>,
}

/// A stream of a new process, and whether the process closes it.
pub type Given = (u32, bool);

/// The properties of a process that is to be created. Others come from `NP_` tags or from its
/// parent.
pub struct NewProcess<'a> {
    pub name: &'a str,
    pub owner: Owner,
    pub stack_size: u32,
    /// Input, output and error.
    pub streams: [Given; 3],
    pub has_cli: bool,
    pub tags: &'a Tags,
}

pub fn with_process<T>(sim: &Sim, action: impl FnOnce(&mut Process) -> T) -> T {
    let address = sim.task().address;
    sim.with(|all: &mut Processes| action(all.by_address.entry(address).or_default()))
}

/// Sets a field of the running process, and returns what it held.
pub fn swap_field(sim: &Sim, field: Field, value: u32) -> u32 {
    let process = sim.task().address;
    let old = sim.memory.peek(process, field);
    sim.memory.poke(process, field, value);
    old
}

/// The running process's `CommandLineInterface`, or 0.
pub fn cli(sim: &Sim) -> u32 {
    this_process(sim).map_or(0, |process| {
        sim.memory.peek(process, field!(Process.pr_CLI)) << 2
    })
}

pub fn set_command_name(sim: &Sim, cli: u32, name: &str) -> Result<()> {
    let mut name = to_latin1(name);
    name.truncate(u8::MAX.into());
    let buffer = sim.get(cli, field!(CommandLineInterface.cli_CommandName))? << 2;
    sim.write_bytes(buffer, &[&[name.len() as u8], &name[..], &[0]].concat())
}

/// A stream to `NIL:` for a new process to close.
pub fn nil(sim: &Sim) -> Given {
    (streams::create(sim, Stream::Nil), true)
}

/// Signals those who asked to hear when a process or a command starts or ends.
pub fn announce_change(sim: &Sim) -> Result<()> {
    let listeners: Vec<_> = sim.with(|all: &mut Processes| {
        all.by_address
            .iter()
            .filter_map(|(&task, process)| Some((task, process.change_signal?)))
            .collect()
    });
    listeners
        .into_iter()
        .try_for_each(|(task, bit)| sim.signal(task, 1 << bit))
}

/// Creates a process that runs `body`, whose result is its return code. `parent` is the process
/// that it inherits from. The caller has waited until the list of processes may change.
pub fn create(
    sim: &Sim,
    parent: Option<u32>,
    new: NewProcess,
    body: impl AsyncFnOnce(&Sim) -> Result<u32> + 'static,
) -> DosResult<u32> {
    let tags = new.tags;
    let inherited = |field| parent.map_or(0, |parent| sim.memory.peek(parent, field));
    let priority = tags
        .get(constant!(NP_Priority))
        .unwrap_or_else(|| inherited(field!(Node.ln_Pri)));
    let task = NewTask {
        name: Some(new.name),
        priority: priority as i8,
        stack_size: new.stack_size,
        lock_stack: tags.flag(constant!(NP_LockStack), false),
        owner: new.owner,
        is_process: true,
    };
    let life = async move |sim: &Sim| {
        let return_code = body(sim).await?;
        end(sim, return_code).await
    };
    let address = sim.create_task(task, life)?.ok_or(DosError::NoFreeStore)?;

    let directory = |tag, field| match (tags.get(tag), inherited(field)) {
        (Some(lock), _) => Ok(lock),
        (None, 0) => Ok(0),
        (None, lock) => locks::path_of(sim, lock).map(|path| locks::create(sim, path, false)),
    };
    let window =
        Some(inherited(field!(Process.pr_WindowPtr))).filter(|&window| window == MINUS_ONE);
    let death_task = tags.get(constant!(NP_NotifyOnDeathSigTask));
    let death_task = death_task.map(|task| if task == 0 { sim.task().address } else { task });
    let death_message = tags.get(constant!(NP_NotifyOnDeathMessage)).unwrap_or(0);
    let id = sim.with(|all: &mut Processes| {
        all.last_id += 1;
        all.last_id
    });
    for (field, value) in [
        (
            field!(Task.tc_UserData),
            tags.get(constant!(NP_UserData)).unwrap_or(0),
        ),
        (field!(Process.pr_Size), struct_size!(Process)),
        (field!(Process.pr_StackSize), new.stack_size),
        (field!(Process.pr_ProcessID), id),
        (
            field!(Process.pr_ParentID),
            inherited(field!(Process.pr_ProcessID)),
        ),
        (field!(Process.pr_CIS), new.streams[0].0),
        (field!(Process.pr_COS), new.streams[1].0),
        (field!(Process.pr_CES), new.streams[2].0),
        (
            field!(Process.pr_CurrentDir),
            directory(constant!(NP_CurrentDir), field!(Process.pr_CurrentDir))?,
        ),
        (
            field!(Process.pr_ProgramDir),
            directory(constant!(NP_ProgramDir), field!(Process.pr_ProgramDir))?,
        ),
        (
            field!(Process.pr_ConsolePort),
            tags.get(constant!(NP_ConsolePort))
                .unwrap_or_else(|| inherited(field!(Process.pr_ConsolePort))),
        ),
        (
            field!(Process.pr_WindowPtr),
            tags.get(constant!(NP_WindowPtr)).or(window).unwrap_or(0),
        ),
        (
            field!(Process.pr_EntryData),
            tags.get(constant!(NP_EntryData)).unwrap_or(0),
        ),
        (field!(Process.pr_DeathMessage), death_message),
        (field!(Process.pr_DeathSigTask), death_task.unwrap_or(0)),
        (
            field!(Process.pr_DeathSigBit),
            tags.get(constant!(NP_NotifyOnDeathSignalBit))
                .unwrap_or(constant!(SIGB_CHILD)),
        ),
    ] {
        sim.set(address, field, value)?;
    }
    sim.init_port(
        address + field!(Process.pr_MsgPort).offset,
        address,
        constant!(SIGB_DOS),
    )?;
    sim.new_list(address + field!(Process.pr_LocalVars).offset)?;
    if death_message != 0 || death_task.is_some() {
        // The receiver of the death message or signal must outlive the process, which points to it
        // in these fields.
        let fields = [
            field!(Process.pr_DeathMessage),
            field!(Process.pr_DeathSigTask),
        ];
        let pointers = fields.map(|field| address + field.offset);
        sim.hold_through(
            "death notice",
            id,
            format!("of \"{}\"", new.name),
            &pointers,
        );
    }

    let mut process = Process {
        id,
        dependent_parent: parent.filter(|_| tags.flag(constant!(NP_Child), false)),
        seglist: tags.get(constant!(NP_Seglist)).unwrap_or(0),
        streams: new
            .streams
            .iter()
            .filter(|stream| stream.1)
            .map(|stream| stream.0)
            .collect(),
        ..Process::default()
    };
    if new.has_cli {
        process
            .parts
            .push(attach_cli(sim, address, new.stack_size)?);
    }
    sim.with(|all: &mut Processes| {
        let parent = parent.filter(|_| tags.flag(constant!(NP_CopyVars), true));
        if let Some(parent) = parent.and_then(|parent| all.by_address.get(&parent)) {
            process.variables = parent.variables.clone();
        }
        all.by_address.insert(address, process);
    });
    announce_change(sim)?;
    Ok(address)
}

fn attach_cli(sim: &Sim, process: u32, stack_size: u32) -> Result<u32> {
    let size = struct_size!(CommandLineInterface);
    let cli = sim.allocate_system(size + COMMAND_NAME_BYTES, PART);
    for (field, value) in [
        (
            field!(CommandLineInterface.cli_CommandName),
            (cli + size) >> 2,
        ),
        (
            field!(CommandLineInterface.cli_FailLevel),
            constant!(RETURN_ERROR),
        ),
        (
            field!(CommandLineInterface.cli_DefaultStack),
            stack_size / 4,
        ),
        (
            field!(CommandLineInterface.cli_PathList),
            super::shell::path_list(sim),
        ),
    ] {
        sim.set(cli, field, value)?;
    }
    sim.set(process, field!(Process.pr_CLI), cli >> 2)?;
    sim.set(
        process,
        field!(Process.pr_CliNum),
        sim.get(process, field!(Process.pr_ProcessID))?,
    )?;
    Ok(cli)
}

/// Whether the running process has a dependent child: the one with this id or, with 0, any.
pub fn has_child(sim: &Sim, id: u32) -> bool {
    let parent = Some(sim.task().address);
    let is_wanted =
        |process: &Process| process.dependent_parent == parent && (id == 0 || id == process.id);
    sim.with(|all: &mut Processes| all.by_address.values().any(is_wanted))
}

pub async fn wait_for_child(sim: &Sim, id: u32) -> Result<()> {
    while has_child(sim, id) {
        sim.block().await?;
    }
    Ok(())
}

/// Frees what the running process was given, and tells of its end. Its task ends before any other
/// runs.
async fn end(sim: &Sim, return_code: u32) -> Result<()> {
    let address = sim.task().address;
    wait_for_child(sim, 0).await?;
    guard::wait_to_change(sim, List::Processes).await?;
    let (id, files, parts) = with_process(sim, |process| {
        (process.id, process.streams.clone(), process.parts.clone())
    });
    files
        .into_iter()
        .try_for_each(|file| streams::destroy(sim, file))?;
    parts
        .into_iter()
        .try_for_each(|part| sim.free(part, PART).map(drop))?;
    for directory in [field!(Process.pr_CurrentDir), field!(Process.pr_ProgramDir)] {
        locks::destroy(sim, swap_field(sim, directory, 0))?;
    }
    sim.release("death notice", id);
    if let message @ 1.. = sim.get(address, field!(Process.pr_DeathMessage))? {
        if sim.get(message, field!(Message.mn_Length))? >= struct_size!(DeathMessage) {
            sim.set(message, field!(DeathMessage.dm_ReturnCode), return_code)?;
            sim.set(message, field!(DeathMessage.dm_Result2), io_err(sim))?;
        }
        sim.reply_message(message)?;
    }
    if let task @ 1.. = sim.get(address, field!(Process.pr_DeathSigTask))? {
        sim.signal(
            task,
            1 << (sim.get(address, field!(Process.pr_DeathSigBit))? & 31),
        )?;
    }
    Ok(())
}

/// Takes a task off the list of processes, however it has ended.
fn forget(sim: &Sim, task: u32) -> Result<()> {
    let process = sim.with(|all: &mut Processes| {
        all.foreground.retain(|&other| other != task);
        all.by_address.remove(&task)
    });
    let Some(process) = process else {
        return Ok(());
    };
    process
        .dependent_parent
        .map_or(Ok(()), |parent| sim.wake(parent))?;
    announce_change(sim)
}

pub fn install(sim: &Sim) {
    sim.on_task_end(forget);
    sim.on_break(
        |sim| match sim.with(|all: &mut Processes| all.foreground.last().copied()) {
            Some(process) => sim.signal(process, constant!(SIGBREAKF_CTRL_C)),
            None => Ok(()),
        },
    );
}
