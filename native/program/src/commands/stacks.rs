//! `hieronymus stacks`

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::{self, Write};

use amiga::signal::Signals;
use amiga::task::State;
use amiga_sys as sys;
use hieronymus_catalogs::Msg;
use hieronymus_report::text::safe;
use hieronymus_report::{Inlining, Options, Resolved, explain_missing_names};
use hieronymus_sampler::{TaskState, deadlocks};

use crate::arguments::Arguments;
use crate::command::Command;
use crate::failure::{Failure, Outcome};
use crate::recorder::{self, DEPTH};
use crate::reporting::{self, BINARY, LINES, SYMBOLS, TASK, WIDE};
use crate::shell::Shell;
use crate::{output, snapshot};

pub const COMMAND: Command = Command {
    name: "stacks",
    summary: Msg::SummaryStacks,
    keywords: &[&[BINARY, TASK, DEPTH, WIDE, LINES, SYMBOLS]],
    run,
};

/// The signals that mean the same to every task.
const SIGNALS: [(u32, &str); 8] = [
    (sys::SIGF_ABORT, "abort"),
    (sys::SIGF_CHILD, "child"),
    (sys::SIGF_SINGLE, "semaphore"),
    (sys::SIGF_DOS, "DOS"),
    (sys::SIGBREAKF_CTRL_C, "Ctrl-C"),
    (sys::SIGBREAKF_CTRL_D, "Ctrl-D"),
    (sys::SIGBREAKF_CTRL_E, "Ctrl-E"),
    (sys::SIGBREAKF_CTRL_F, "Ctrl-F"),
];

fn run(shell: &Shell, arguments: &Arguments) -> Outcome {
    let options = reporting::options(shell, arguments)?;
    shell.abandon_at_next_break();
    let (states, profile) = snapshot::take(shell, recorder::depth(arguments)?, &options, |_| true)?;
    let resolved = Resolved::new(&profile, &options);
    let chosen: Vec<&TaskState> = states
        .iter()
        .filter(|state| resolved.keeps(state.task.id, state.stack))
        .collect();
    if chosen.is_empty() {
        let names: Vec<String> = states.iter().map(|state| safe(&state.task.name)).collect();
        return Err(Failure::NoSamples(text!(
            shell,
            NoTaskMatches,
            resolved.filter,
            names.join(", ")
        )));
    }
    output::print(shell, |out| {
        chosen.iter().enumerate().try_for_each(|(index, state)| {
            writeln!(
                out,
                "{}{}",
                if index == 0 { "" } else { "\n" },
                heading(shell, state, &states)
            )?;
            frames(out, &resolved, state, &options)
        })?;
        let holder = |state: &TaskState| {
            states
                .iter()
                .position(|it| Some(it.address) == state.holder)
        };
        let is_chosen = |&at: &usize| chosen.iter().any(|it| it.address == states[at].address);
        let cycles = deadlocks(&Vec::from_iter(states.iter().map(holder)));
        (cycles.iter().filter(|it| it.iter().any(is_chosen))).try_for_each(|cycle| {
            let names = Vec::from_iter(
                cycle
                    .iter()
                    .chain(&cycle[..1])
                    .map(|&at| name(shell, &states[at])),
            );
            writeln!(out, "\n{}", text!(shell, StacksDeadlock, names.join(" > ")))
        })
    })?;
    if !shell.is_abandoned() {
        let mut notes = String::new();
        // A string takes all that is written to it.
        let _ = explain_missing_names(&resolved, shell.catalog(), &mut notes);
        notes.lines().for_each(|line| shell.note(line));
    }
    Ok(())
}

/// As in `game (process 2)`.
fn name(shell: &Shell, TaskState { task, .. }: &TaskState) -> String {
    match task.process_id {
        0 => safe(&task.name),
        id => text!(shell, TaskWithProcess, safe(&task.name), id),
    }
}

fn heading(
    shell: &Shell,
    TaskState {
        task,
        address,
        state,
        awaited,
        overflowed,
        holder,
        ..
    }: &TaskState,
    all: &[TaskState],
) -> String {
    let state = match state {
        State::Waiting => {
            let waiting = text!(shell, StateWaiting, signals(*awaited));
            match (holder, all.iter().find(|it| Some(it.address) == *holder)) {
                (None, _) => waiting,
                (Some(0), _) => text!(shell, StacksHeldShared, waiting),
                (_, Some(holder)) => text!(shell, StacksHeldBy, waiting, name(shell, holder)),
                (_, None) => text!(shell, StacksHolderGone, waiting),
            }
        }
        State::Running | State::Ready | State::Changing => text!(shell, StateReady),
        State::Suspended => text!(shell, StateSuspended),
        State::Crashed => match overflowed {
            Some(size) => text!(shell, StateOverflowed, size),
            None => text!(shell, StateCrashed),
        },
    };
    match task.process_id {
        0 => text!(
            shell,
            StacksTask,
            safe(&task.name),
            format!("{address:#010x}"),
            task.priority,
            state
        ),
        id => text!(
            shell,
            StacksProcess,
            safe(&task.name),
            id,
            task.priority,
            state
        ),
    }
}

/// Describes the signals that a task waits for, such as `0x00001010 (semaphore, Ctrl-C)`.
fn signals(awaited: Signals) -> String {
    let names: Vec<&str> = SIGNALS
        .iter()
        .filter(|(bit, _)| awaited.bits() & bit != 0)
        .map(|&(_, name)| name)
        .collect();
    let number = format!("{:#010x}", awaited.bits());
    if names.is_empty() {
        number
    } else {
        format!("{number} ({})", names.join(", "))
    }
}

/// Prints a stack's frames, innermost first, as a debugger shows them.
fn frames(
    out: &mut dyn Write,
    resolved: &Resolved,
    state: &TaskState,
    options: &Options,
) -> fmt::Result {
    let functions = &resolved.functions;
    let mut frames = resolved
        .profile
        .frames(state.stack)
        .map(|stack| stack.frame);
    for id in resolved
        .path(state.stack, Inlining::Hidden)
        .into_iter()
        .rev()
    {
        let function = &functions[id];
        let name = if options.wide {
            function.wide_name()
        } else {
            function.short_name()
        };
        write!(
            out,
            "    {}`{}",
            safe(functions.module_name(function.module)),
            safe(&name)
        )?;
        let frame = frames.find(|&frame| functions.of(frame) == functions.outside(id));
        if let Some((file, line)) = frame.and_then(|frame| functions.line(frame)) {
            write!(
                out,
                "  {}:{line}",
                safe(hieronymus_report::text::file_name(file))
            )?;
        }
        writeln!(out)?;
    }
    Ok(())
}
