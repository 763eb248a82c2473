//! From `_start` to the program's own `main`, and back.

use core::sync::atomic::{AtomicBool, Ordering::Relaxed};

use amiga_sys::{END, NSR_Arg1, NSR_MinStackSize, NSR_StackSize, RETURN_FAIL, tag, tag_pointer};

use crate::fault::{self, Fault};
use crate::system::{System, exec, system};
use crate::workbench::Startup;
use crate::{dos, heap, memory};

/// The stack that `main` gets, whatever the shell's or the icon's is.
pub const STACK_BYTES: u32 = 256 * 1024;
/// The first kernel that has `NewStackRun`.
const OLDEST_KERNEL: (u16, u16) = (52, 6);

static IS_LOCKED: AtomicBool = AtomicBool::new(false);

/// Whether the program's code, statics and stack are locked in memory. If they are not, it must install no
/// interrupt, and not rely on `Forbid()`.
pub fn is_program_locked() -> bool {
    IS_LOCKED.load(Relaxed)
}

/// Opens DOS and the heap, tries to lock the program in memory, and runs `main` on a stack of its own.
/// Returns its return code with nothing left held.
///
/// If `main` could not start or did not finish, `complain` says so. It has DOS, but no heap.
/// Both get Workbench's message, if Workbench has started the program.
///
/// # Safety
/// Call it once, from `_start`, with the `SysBase` that this was given.
pub unsafe fn run(
    system: System,
    main: impl FnOnce(Option<&Startup>) -> i32,
    complain: Complain,
) -> i32 {
    system.install();
    // SAFETY: this is the first thing that the program does.
    let startup = unsafe { Startup::take() };
    let code = run_with(startup.as_ref(), main, complain);
    if let Some(startup) = startup {
        // SAFETY: and this is the last.
        unsafe { startup.reply() };
    }
    code
}

type Complain = fn(&Fault, Option<&Startup>);

fn run_with(
    startup: Option<&Startup>,
    main: impl FnOnce(Option<&Startup>) -> i32,
    complain: Complain,
) -> i32 {
    // Without DOS there is no way to say anything.
    let Ok(_dos) = dos::open() else {
        return RETURN_FAIL as i32;
    };
    if system().version() < OLDEST_KERNEL {
        return RETURN_FAIL as i32;
    }
    let (mut main, mut code) = (Some(main), None);
    on_new_stack(&mut || code = main.take().map(|main| run_main(startup, main, complain)));
    code.unwrap_or_else(|| {
        complain(&Fault::OutOfMemory, startup);
        RETURN_FAIL as i32
    })
}

/// Does nothing if there is no memory for the stack.
///
/// A `$STACK` string would give us as much, but DOS then overwrites the shell's own size, which the
/// commands that we start are to get.
fn on_new_stack(mut work: &mut dyn FnMut()) {
    unsafe extern "C" fn enter(work: *mut &mut dyn FnMut()) -> i32 {
        // SAFETY: it is the reference below, which outlives this call.
        unsafe { (*work)() };
        0
    }

    let tags = [
        tag(NSR_StackSize, STACK_BYTES),
        tag(NSR_MinStackSize, STACK_BYTES),
        tag_pointer(NSR_Arg1, &raw mut work),
        END,
    ];
    // SAFETY: the tag list is whole, and `enter` takes its one argument.
    unsafe { exec().NewStackRun(enter as *mut _, tags.as_ptr()) };
}

fn run_main(
    startup: Option<&Startup>,
    main: impl FnOnce(Option<&Startup>) -> i32,
    complain: Complain,
) -> i32 {
    let stack = memory::LockedStack::new();
    let is_locked = stack.is_some() && memory::lock_program();
    IS_LOCKED.store(is_locked, Relaxed);
    let work = || {
        let _heap = heap::open().map_err(|_| Fault::OutOfMemory)?;
        Ok(main(startup))
    };
    // SAFETY: an owner can leave `main` only through a static, and none may be in one.
    let outcome = unsafe { fault::catch(work) };
    if is_locked {
        // SAFETY: it was locked above, and every interrupt has been removed since.
        unsafe { memory::unlock_program() };
    }
    outcome.flatten().unwrap_or_else(|fault| {
        complain(&fault, startup);
        RETURN_FAIL as i32
    })
}
