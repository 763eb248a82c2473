//! Shell commands that run beside us, and need nothing of ours.

use alloc::format;
use alloc::string::String;
use core::ptr;

use amiga_sys::{
    BPTR, CMD_DISABLED, DosResidentSeg, END, LV_ALIAS, NP_CloseError, NP_NotifyOnDeathMessage,
    NP_Priority, NP_StackSize, PathNode, SYS_Asynch, SYS_Error, SYS_Input, SYS_Output,
    SYS_UserShell, TRUE, baddr, tag, tag_pointer,
};

use super::child::{Child, ExitNotice};
use super::file::{self, File, Kind};
use super::{NoRequesters, dos, last_error};
use crate::ledger::{Held, Order};
use crate::system::exec;
use crate::{Result, text};

/// The command's name in a command line.
pub fn name(line: &str) -> &str {
    let line = line.trim_start();
    match line.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => line.split([' ', '\t']).next(),
    }
    .unwrap_or_default()
}

/// Whether a shell would find a command of this name.
pub fn exists(name: &str) -> Result<bool> {
    Ok(file(name)?.is_some() || !name.contains([':', '/']) && is_alias_or_resident(name))
}

/// The path of the file that a shell would load for a command of this name.
pub fn file(name: &str) -> Result<Option<String>> {
    let _quiet = NoRequesters::new()?;
    let found = |path: String| Ok((file::find(&path)? == Some(Kind::File)).then_some(path));
    let here = found(name.into())?;
    if here.is_some() || name.contains([':', '/']) {
        return Ok(here);
    }
    // SAFETY: the shell's path stays as it is while its command runs.
    let mut next = unsafe { dos().Cli().as_ref() }.map_or(0, |shell| shell.cli_PathList);
    // SAFETY: as above.
    while let Some(node) = unsafe { baddr::<PathNode>(next).as_ref() } {
        let _inside = enter_drawer(node.pn_Lock)?;
        if found(name.into())?.is_some() {
            return Ok(Some(path_in(node.pn_Lock, name)));
        }
        next = node.pn_Next;
    }
    match found(format!("C:{name}"))? {
        None => found(format!("APPDIR:{name}")),
        path => Ok(path),
    }
}

/// The path of a file in a drawer, or only its name if DOS cannot tell the drawer's.
fn path_in(drawer: BPTR, name: &str) -> String {
    let mut path = [0; 1024];
    // SAFETY: the lock is the shell's, and the buffer is as long as it is said to be.
    let is_known = unsafe { dos().NameFromLock(drawer, path.as_mut_ptr(), path.len() as _) } != 0;
    let drawer = path.split(|&byte| byte == 0).next().filter(|_| is_known);
    match text::decode(drawer.unwrap_or_default()) {
        drawer if drawer.is_empty() || drawer.ends_with(':') => drawer + name,
        drawer => format!("{drawer}/{name}"),
    }
}

fn enter_drawer(lock: BPTR) -> Result<Held> {
    // SAFETY: the lock is the shell's, and the drawer that was current is put back.
    unsafe {
        let leave = |[before, ..]: [u32; 3]| {
            dos().SetCurrentDir(before);
        };
        Held::new(Order::Passive, [dos().SetCurrentDir(lock), 0, 0], leave)
    }
}

fn is_alias_or_resident(name: &str) -> bool {
    let name = text::c_string(name);
    let name = name.as_ptr().cast();
    // SAFETY: the resident list is searched and read under its semaphore.
    unsafe {
        if !dos().FindVar(name, LV_ALIAS).is_null() {
            return true;
        }
        let alone = crate::system::Forbid::new();
        let lock = exec().FindSemaphore(c"DosResident".as_ptr().cast());
        drop(alone);
        if lock.is_null() {
            return false;
        }
        exec().ObtainSemaphoreShared(lock);
        let found = [0, -1].iter().any(|&system| {
            let entry: *mut DosResidentSeg = dos().FindSegment(name, ptr::null(), system);
            !entry.is_null() && (*entry).seg_UC != CMD_DISABLED as i32
        });
        exec().ReleaseSemaphore(lock);
        found
    }
}

/// Starts `line` in a shell of its own, with our directory and path. Its stack has `stack_bytes`, or
/// else our shell's size, unless the command's `$STACK` asks for more.
///
/// It reads from `NIL:`, so that the console's Ctrl-C stays ours, and writes to our error stream,
/// so that nothing of its enters our result.
pub fn start(line: &str, priority: i8, stack_bytes: Option<u32>) -> Result<Child> {
    let notice = ExitNotice::new()?;
    let line = text::c_string(line);
    let input = File::open("NIL:")?;
    let to_errors = || match File::errors().and_then(|errors| errors.duplicate().ok()) {
        Some(copy) => Ok(copy),
        None => File::open("CONSOLE:").or_else(|_| File::create("NIL:")),
    };
    // A shell that reads NIL: has no console, where C libraries would send errors without a stream.
    let (output, errors) = (to_errors()?, to_errors()?);
    // SAFETY: the shell closes the three files if it starts, and otherwise we do.
    unsafe {
        // The shell keeps its stack size in longwords.
        let of_shell = dos().Cli().as_ref().map(|it| it.cli_DefaultStack * 4);
        let stack = stack_bytes.or(of_shell).unwrap_or(0);
        let tags = [
            tag(SYS_Asynch, TRUE),
            tag(SYS_UserShell, TRUE),
            tag(SYS_Input, input.handle()),
            tag(SYS_Output, output.handle()),
            tag(SYS_Error, errors.handle()),
            tag(NP_CloseError, TRUE),
            tag(NP_Priority, priority as u32),
            tag(NP_StackSize, stack),
            tag_pointer(NP_NotifyOnDeathMessage, notice.message()),
            END,
        ];
        if dos().SystemTagList(line.as_ptr().cast(), tags.as_ptr()) != 0 {
            return Err(last_error());
        }
        let id = dos().IoErr() as u32;
        input.hand_over();
        output.hand_over();
        errors.hand_over();
        Ok(notice.sent_with(id))
    }
}
