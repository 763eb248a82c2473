//! What the loader and the Rust runtime need of a program.

use core::panic::PanicInfo;

use amiga::dos::file::File;
use amiga::fault::{self, Fault};
use amiga::heap::Heap;
use amiga::system::System;
use amiga::workbench::Startup;
use amiga::{gui, start, text};
use hieronymus_catalogs::Msg;

use crate::{commands, requester, workbench};

#[used]
static VERSION: [u8; 35] = *b"\0$VER: hieronymus 0.1 (25.12.2026)\0";

// Most of the stack is for demangling.
const _: () = assert!(hieronymus_demangle::STACK_NEEDED + 64 * 1024 <= start::STACK_BYTES as usize);
/// This is only for getting to `main`. A larger size would take the place of the shell's for `RUN`.
#[used]
static STACK: [u8; 13] = *b"\0$STACK:8192\0";

#[global_allocator]
static HEAP: Heap = Heap;

#[panic_handler]
fn panic(info: &PanicInfo) -> ! {
    fault::panicked(info)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _start(line: *const u8, length: i32, system: System) -> i32 {
    // SAFETY: this is `_start`. The line is null or a string that DOS keeps while we run.
    unsafe {
        let line = text::c_bytes(line, length.max(0) as usize);
        let main = |startup: Option<&Startup>| match startup {
            Some(startup) => workbench::main(startup),
            None => commands::main(&text::decode(line)),
        };
        start::run(system, main, report_fault)
    }
}

/// Prints why the program has failed. The heap and the catalog are gone by now, so it is in English.
fn report_fault(fault: &Fault, startup: Option<&Startup>) {
    let (message, detail) = match fault {
        Fault::OutOfMemory => (Msg::OutOfMemory, ""),
        Fault::Bug(place) => (Msg::Bug, place.as_str()),
    };
    let (before, after) = message
        .english()
        .split_once("%s")
        .unwrap_or((message.english(), ""));
    if startup.is_some() {
        let mut body = [0; 256];
        let bytes = before.bytes().chain(detail.bytes()).chain(after.bytes());
        body[..255]
            .iter_mut()
            .zip(bytes)
            .for_each(|(to, byte)| *to = byte);
        gui::ask(requester::wrap(&mut body), c"OK");
    } else if let Some(errors) = File::errors() {
        for part in [before, detail, after, "\n"] {
            // A failure of the error stream cannot be reported.
            let _ = errors.write(part.as_bytes());
        }
    }
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn memcpy(_: *mut u8, _: *const u8, _: usize) -> *mut u8 {
    ppc_asm::copy!()
}

#[unsafe(no_mangle)]
#[unsafe(naked)]
unsafe extern "C" fn memset(_: *mut u8, _: i32, _: usize) -> *mut u8 {
    ppc_asm::fill!()
}
