//! Mounts the volumes, and starts the profiler and its neighbours as the options say.

use super::command::{Command, run_command};
use super::disk::{Disk, with_fs};
use super::fs::{FileSystem, Path, Volume};
use super::guard::{self, List};
use super::process::{self, Given, NewProcess, Processes};
use super::segments::{self, Segments};
use super::shell::{self, CommandLine};
use super::streams::{self, Stream};
use super::template::{Item, Line};
use super::{DosResult, Failure, devices, kickstart, locks, text};
use crate::abi::{constant, field, struct_size};
use crate::kernel::access::{Tags, from_latin1, to_latin1};
use crate::kernel::console;
use crate::{Owner, Result, Rule, Sim, Start, guests};

const PROFILER: &str = "hieronymus";
const DEMO: &str = "game";
const DAY: u64 = 86_400 * 1_000_000;

fn add_carried(sim: &Sim, path: Path, bytes: &'static [u8], unstripped: &'static [u8]) {
    sim.with(|all: &mut Segments| all.unstripped.insert(path.key(), unstripped));
    with_fs(sim, |fs| fs.add_fixed(path, bytes.into()));
}

/// Copies a file or a drawer of the host, if it is there.
fn copy_in(fs: &mut FileSystem, host: &std::path::Path, path: &Path, depth: usize) {
    if host.is_file()
        && let Ok(bytes) = std::fs::read(host)
    {
        fs.add_fixed(path.clone(), bytes.into());
    }
    for entry in host
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter(|_| depth > 0)
    {
        copy_in(
            fs,
            &entry.path(),
            &path.child(&entry.file_name().to_string_lossy()),
            depth - 1,
        );
    }
}

/// Puts a program from outside `Work:` on `System:`, with what it would look for beside itself.
fn import(sim: &Sim, host: &std::path::Path) -> Path {
    let home = Path::new(Volume::System, &["Program"]);
    let name = host.file_name().unwrap_or_default().to_string_lossy();
    for name in [
        &*name,
        &*format!("{name}.info"),
        &format!("{name}.debug"),
        "Catalogs",
        "Libs",
        "SObjs",
    ] {
        with_fs(sim, |fs| {
            copy_in(fs, &host.with_file_name(name), &home.child(name), 2)
        });
    }
    let path = home.child(&name);
    sim.with(|all: &mut Segments| all.imported.insert(path.key(), host.into()));
    path
}

/// Mounts the volumes, and returns the profiler's path.
fn mount(sim: &Sim) -> std::result::Result<Path, String> {
    let options = &sim.options;
    let fs = FileSystem::mount(&options.dir)
        .map_err(|error| format!("cannot use --dir {}: {error}", options.dir.display()))?;
    sim.with(|disk: &mut Disk| {
        (disk.fs, disk.first_date) = (fs, sim.system_time() / DAY * DAY - DAY)
    });
    if let Some(path) = &options.serial {
        streams::connect_serial(sim, path)
            .map_err(|error| format!("cannot use --serial {}: {error}", path.display()))?;
    }
    kickstart::install(sim);
    for file in guests::DEMO {
        add_carried(
            sim,
            Path::new(Volume::Work, &Vec::from_iter(file.path.split('/'))),
            file.bytes,
            file.unstripped.unwrap_or(file.bytes),
        );
    }
    let carried = match options.program {
        Some(_) => Path::new(Volume::System, &["C", PROFILER]),
        None => Path::new(Volume::Work, &[PROFILER]),
    };
    add_carried(
        sim,
        carried.clone(),
        guests::PROFILER,
        guests::PROFILER_UNSTRIPPED,
    );
    with_fs(sim, |fs| fs.pin(&carried));
    match &options.program {
        None => Ok(carried),
        Some(host) if !host.is_file() => Err(format!("--program {} is not a file", host.display())),
        Some(host) => Ok(with_fs(sim, |fs| fs.path_of(host)).unwrap_or_else(|| import(sim, host))),
    }
}

/// A process with no parent, whose current directory is `Work:`.
fn create_process(
    sim: &Sim,
    (name, has_cli): (&str, bool),
    streams: [Given; 3],
    body: impl AsyncFnOnce(&Sim) -> Result<u32> + 'static,
) -> Result<u32> {
    let tags = Tags(vec![
        (
            constant!(NP_CurrentDir),
            locks::create(sim, Path::new(Volume::Work, &[]), false),
        ),
        (
            constant!(NP_ConsolePort),
            if has_cli {
                devices::handler_port(sim)
            } else {
                0
            },
        ),
    ]);
    let new = NewProcess {
        name,
        owner: Owner::System,
        stack_size: sim.options.stack.next_multiple_of(4),
        streams,
        has_cli,
        tags: &tags,
    };
    process::create(sim, None, new, body).map_err(|failure| match failure {
        Failure::Fault(fault) => fault,
        _ => Rule::BadArgument.fault("there is no memory for a shell"),
    })
}

fn console(sim: &Sim, stream: console::Stream) -> Given {
    (streams::create(sim, Stream::Console(stream)), true)
}

/// Ends the run if a program cannot be loaded, and says why.
fn or_refuse<T>(sim: &Sim, name: &str, result: DosResult<T>) -> Result<Option<T>> {
    let reason = match result {
        Ok(value) => return Ok(Some(value)),
        Err(Failure::Fault(fault)) => return Err(fault),
        Err(Failure::Load(error)) => error.to_string(),
        Err(Failure::Dos(error)) => {
            format!("{} (--dir is {})", error.text(), sim.options.dir.display())
        }
    };
    sim.refuse(&format!("cannot run {name}: {reason}"));
    Ok(None)
}

/// Whether a neighbour's programs can be loaded, so that a mistake is found before the run.
async fn check_neighbour(sim: &Sim, start: &Start) -> Result<bool> {
    for line in start
        .command
        .lines()
        .map(CommandLine::parse)
        .filter(|line| !line.name.is_empty())
    {
        let load = |path: Path| segments::load_at_once(sim, &path.to_string(), Owner::System);
        match or_refuse(
            sim,
            &line.name,
            shell::find_command(sim, &line.name).and_then(load),
        )? {
            Some(seglist) => segments::unload_segments(sim, seglist).await?,
            None => return Ok(false),
        }
    }
    Ok(true)
}

/// Opens a shell for a neighbour. What it prints goes to the error stream, clear of any result.
fn start_neighbour(sim: &Sim, start: Start) -> Result<()> {
    let streams = [
        process::nil(sim),
        console(sim, console::Stream::Error),
        (0, false),
    ];
    let body = async move |sim: &Sim| {
        if start.second > 0.0 {
            sim.sleep(sim.seconds(start.second).saturating_sub(sim.now()))
                .await?;
        }
        shell::run_script(sim, &start.command).await
    };
    create_process(sim, ("Shell Process", true), streams, body).map(drop)
}

/// The neighbours: those asked for, or the demo if the profiler has nothing else to look at.
fn neighbours(sim: &Sim, arguments: &[u8]) -> Vec<Start> {
    let mut line = Line(arguments);
    let mut items = std::iter::from_fn(|| line.item().ok()?);
    let runs =
        items.any(|item| matches!(item, Item::Plain(word) if word.eq_ignore_ascii_case(b"RUN")));
    match sim.options.start.is_empty()
        && !runs
        && sim.options.program.as_deref().is_none_or(is_profiler)
    {
        true => vec![Start {
            command: DEMO.into(),
            second: 0.0,
        }],
        false => sim.options.start.clone(),
    }
}

fn is_profiler(program: &std::path::Path) -> bool {
    program
        .file_name()
        .is_some_and(|name| name.eq_ignore_ascii_case(PROFILER))
}

/// Runs a program as Workbench does: it has no streams, and gets a message that it must reply.
async fn run_from_workbench(sim: &Sim, seglist: u32) -> Result<u32> {
    let (file, process) = (segments::loaded(sim, seglist)?, sim.task().address);
    let home = || locks::create(sim, file.directory(), false);
    process::swap_field(sim, field!(Process.pr_ProgramDir), home());
    process::with_process(sim, |process| process.seglist = seglist);
    let port = process + field!(Process.pr_MsgPort).offset;
    let replies = sim.allocate_system(struct_size!(MsgPort), "Workbench's port");
    sim.set(replies, field!(MsgPort.mp_Flags), constant!(PA_IGNORE))?;
    sim.new_list(replies + field!(MsgPort.mp_MsgList).offset)?;
    let icon = sim.allocate_system(struct_size!(WBArg), "WBArg");
    sim.set(icon, field!(WBArg.wa_Lock), home())?;
    sim.set(
        icon,
        field!(WBArg.wa_Name),
        sim.allocate_string(file.path.name()),
    )?;
    let message = sim.allocate_system(struct_size!(WBStartup), "WBStartup");
    for (field, value) in [
        (field!(Message.mn_ReplyPort), replies),
        (field!(Message.mn_Length), struct_size!(WBStartup)),
        (field!(WBStartup.sm_Process), port),
        (field!(WBStartup.sm_Segment), seglist),
        (field!(WBStartup.sm_NumArgs), 1),
        (field!(WBStartup.sm_ArgList), icon),
    ] {
        sim.set(message, field, value)?;
    }
    sim.put_message(port, message)?;
    let return_code = run_command(
        sim,
        Command {
            arguments: None,
            ..file.command(String::new(), 0)
        },
    )
    .await?;
    if sim.next_node(replies + field!(MsgPort.mp_MsgList).offset)? != Some(message) {
        return Rule::Leak.broken("still held at exit: the WBStartup message");
    }
    // A Workbench program replies under `Forbid()`, so that it is not unloaded too soon. The end of
    // its process undoes that.
    if sim.nest_forbid(-1).is_err() {
        return Rule::CodeInUse.broken("WBStartup was replied without Forbid()");
    }
    process::wait_for_child(sim, 0).await?;
    Ok(return_code)
}

/// The body of the profiler's process: starts the neighbours, runs the profiler, and ends the run.
async fn run_profiler(sim: &Sim, path: Path) -> Result<u32> {
    let arguments = sim
        .options
        .arguments
        .iter()
        .map(|argument| text::quote(&to_latin1(argument)));
    let arguments = Vec::from_iter(arguments).join(&b' ');
    let neighbours = neighbours(sim, &arguments);
    for start in &neighbours {
        if !check_neighbour(sim, start).await? {
            return Ok(0);
        }
    }
    neighbours
        .into_iter()
        .try_for_each(|start| start_neighbour(sim, start))?;
    if let Some(second) = sim.options.profiler_at {
        sim.sleep(sim.seconds(second)).await?;
        guard::wait_to_change(sim, List::Tracking).await?;
    }
    let loaded = segments::load_at_once(sim, &path.to_string(), Owner::Profiler);
    let Some(seglist) = or_refuse(sim, path.name(), loaded)? else {
        return Ok(0);
    };
    let return_code = match sim.options.workbench {
        true => run_from_workbench(sim, seglist).await?,
        false => {
            let name = if path.volume == Volume::Work {
                path.names.join("/")
            } else {
                path.to_string()
            };
            shell::run_loaded(
                sim,
                seglist,
                &CommandLine::new(&name, from_latin1(&arguments)),
            )
            .await?
        }
    };
    sim.finish(return_code.cast_signed());
    Ok(return_code)
}

pub fn start_programs(sim: &Sim) -> Result<()> {
    let path = match mount(sim) {
        Ok(path) => path,
        Err(message) => {
            sim.refuse(&message);
            return Ok(());
        }
    };
    let (kind, streams) = match sim.options.workbench {
        true => ((path.name(), false), [(0, false); 3]),
        false => {
            use console::Stream::{Error, Output};
            (
                ("Shell Process", true),
                [Error, Output, Error].map(|stream| console(sim, stream)),
            )
        }
    };
    let program = path.clone();
    let process = create_process(sim, kind, streams, async move |sim| {
        run_profiler(sim, program).await
    })?;
    sim.with(|all: &mut Processes| all.foreground.push(process));
    Ok(())
}
