//! The task that has called the library.

use amiga::system::system;
use amiga::text::c_bytes;
use amiga_sys::{CommandLineInterface, NT_PROCESS, Process, baddr};
use hieronymus_channel::TEXT_BYTES;

use crate::text::{Text, text};

/// The calling task, if it is a process.
pub fn this_process() -> Option<&'static Process> {
    let task = system().this_task();
    // SAFETY: the task is the caller, and its type says whether it is a process.
    unsafe { (u32::from((*task).tc_Node.ln_Type) == NT_PROCESS).then(|| &*task.cast()) }
}

/// The calling task's name or, in a shell, its command's without the path.
pub fn task_name() -> Text {
    let shell = baddr::<CommandLineInterface>(this_process().map_or(0, |process| process.pr_CLI));
    // SAFETY: they are the caller's own, and it is not changing them.
    text(unsafe {
        match shell.as_ref() {
            Some(shell) if shell.cli_Module != 0 => amiga::text::bcpl_bytes(shell.cli_CommandName)
                .rsplit(|byte| matches!(byte, b':' | b'/'))
                .next()
                .unwrap_or_default(),
            _ => c_bytes((*system().this_task()).tc_Node.ln_Name, TEXT_BYTES).trim_ascii(),
        }
    })
}
