//! The methods of `main` after `BeginZone` and `EndZone`. `include/hieronymus.doc` describes them.

use core::ptr;

use amiga::system::Forbid;
use amiga::text::c_bytes;
use amiga_sys::{BPTR, DOSIFace, MODE_NEWFILE};
use hieronymus_channel::{Kind, TEXT_BYTES};

use crate::base::Base;
use crate::counting::Request;
use crate::error::{ERROR_TEXTS, Error, Result};
use crate::figures::Figures;
use crate::interface::{This, Word};
use crate::output_file::make_room;
use crate::program::Program;
use crate::table::Table;
use crate::text::text;
use crate::writer::{Writer, with_dos};
use crate::{print, profilers, slow};

/// The methods, in the order of `include/hieronymus.xml`. New ones are only ever added at the end.
pub const METHODS: [Word; 19] = [
    begin_zone_copy as Word,
    reset_zones as Word,
    get_zone as Word,
    print_zones as Word,
    save_zones as Word,
    set_mark as Word,
    end_frame as Word,
    pause_profile as Word,
    resume_profile as Word,
    open_counters as Word,
    close_counters as Word,
    start_counters as Word,
    stop_counters as Word,
    reset_counters as Word,
    read_counters as Word,
    accumulate_counters as Word,
    error_text as Word,
    get_zone_depth as Word,
    unwind_zones as Word,
];

/// How much of a list of event names is read. No list that fits the counters is as long.
const MAX_LIST_BYTES: usize = 1024;

/// `struct HieroZone`.
#[repr(C)]
struct ZoneInfo {
    name: *const u8,
    task_name: *const u8,
    /// Numbers the program's tasks from 0.
    task: u32,
    depth: u32,
    figures: Figures,
}

fn program(this: This) -> &'static Program {
    Base::of(this).program
}

fn code(result: Result) -> i32 {
    result.err().map_or(0, |error| error as i32)
}

unsafe extern "C" fn begin_zone_copy(this: This, name: *const u8) {
    // SAFETY: the caller passes a string or null.
    unsafe { slow::begin(this, name, ptr::null()) }
}

extern "C" fn get_zone_depth(this: This) -> u32 {
    program(this).own_table().map_or(0, Table::depth)
}

extern "C" fn unwind_zones(this: This, depth: u32) {
    for _ in depth..get_zone_depth(this) {
        slow::end(this, program(this).clock.now() as u32);
    }
}

extern "C" fn reset_zones(this: This) {
    if let Some(table) = program(this).own_table() {
        let _forbid = Forbid::new();
        table.reset(program(this).clock.now());
    }
}

unsafe extern "C" fn get_zone(this: This, index: u32, to: *mut u8, size: usize) -> i32 {
    let tables = program(this).tables().zip(0..);
    let mut zones = tables.flat_map(|table| table.0.zones().map(move |zone| (table, zone)));
    if to.is_null() {
        return Error::Argument as i32;
    }
    let Some(((table, task), zone)) = zones.nth(index as usize) else {
        return Error::NoSuchZone as i32;
    };
    let info = ZoneInfo {
        name: zone.name.as_ptr(),
        task_name: table.name.as_ptr(),
        task,
        depth: zone.depth as u32 - 1,
        figures: program(this).figures(table, zone, program(this).clock.now()),
    };
    // SAFETY: the caller has `size` bytes there. Fields that a later header adds become zeros.
    unsafe {
        to.write_bytes(0, size);
        to.copy_from_nonoverlapping((&raw const info).cast(), size.min(size_of::<ZoneInfo>()));
    }
    0
}

/// # Safety
/// `file` must be open, or 0.
unsafe fn write(
    this: This,
    dos: DOSIFace,
    file: BPTR,
    format: fn(&Program, &mut Writer),
) -> Result {
    if file == 0 {
        return Err(Error::File);
    }
    // SAFETY: passed on to the caller. What the program has left in DOS's buffer comes first.
    let mut out = unsafe {
        dos.FFlush(file);
        Writer::new(dos, file)
    };
    format(program(this), &mut out);
    out.flush()
}

unsafe extern "C" fn print_zones(this: This, file: BPTR) -> i32 {
    // SAFETY: the caller passes an open file, or 0.
    code(with_dos(&mut |dos| unsafe {
        let file = if file == 0 { dos.Output() } else { file };
        write(this, dos, file, print::table)
    }))
}

unsafe extern "C" fn save_zones(this: This, path: *const u8) -> i32 {
    if path.is_null() {
        return Error::Argument as i32;
    }
    // SAFETY: the caller passes a string, and the file is closed once.
    code(with_dos(&mut |dos| unsafe {
        make_room(dos, path)?;
        let file = dos.Open(path, MODE_NEWFILE as i32);
        let written = write(this, dos, file, print::csv);
        match file != 0 && dos.Close(file) != 0 {
            true => written,
            false => Err(Error::File),
        }
    }))
}

unsafe extern "C" fn set_mark(this: This, label: *const u8) {
    // SAFETY: the caller passes a string or null.
    profilers::label(Base::of(this), text(unsafe { c_bytes(label, TEXT_BYTES) }));
}

extern "C" fn end_frame(this: This) {
    profilers::mark(Base::of(this), Kind::FRAME_END);
}

extern "C" fn pause_profile(this: This) {
    profilers::mark(Base::of(this), Kind::PAUSE);
}

extern "C" fn resume_profile(this: This) {
    profilers::mark(Base::of(this), Kind::RESUME);
}

unsafe extern "C" fn open_counters(this: This, events: *const u8, flags: u32) -> i32 {
    // SAFETY: the caller passes a string or null.
    let names = unsafe { c_bytes(events, MAX_LIST_BYTES) };
    code(Request::parse(names, flags).and_then(|request| {
        let table = program(this).own_or_new_table(this).ok_or(Error::Memory)?;
        program(this).counting.open(this, table, request)
    }))
}

extern "C" fn close_counters(this: This) {
    program(this).counting.close();
}

extern "C" fn start_counters(this: This) {
    program(this).counting.run(true);
}

extern "C" fn stop_counters(this: This) {
    program(this).counting.run(false);
}

extern "C" fn reset_counters(this: This) {
    program(this).counting.reset();
}

unsafe extern "C" fn read_counters(this: This, values: *mut u64, count: usize) -> i32 {
    // SAFETY: passed on to the caller.
    code(unsafe { copy_counts(this, values, count, false) })
}

unsafe extern "C" fn accumulate_counters(this: This, values: *mut u64, count: usize) -> i32 {
    // SAFETY: passed on to the caller.
    code(unsafe { copy_counts(this, values, count, true) })
}

/// # Safety
/// There must be `count` values, which need not be aligned, or a null pointer.
unsafe fn copy_counts(this: This, values: *mut u64, count: usize, accumulate: bool) -> Result {
    if values.is_null() {
        return Err(Error::Argument);
    }
    let counts = program(this).counting.read(accumulate)?;
    for at in 0..count {
        // SAFETY: passed on to the caller.
        unsafe {
            let value = values.add(at);
            let old = if accumulate {
                value.read_unaligned()
            } else {
                0
            };
            value.write_unaligned(old.wrapping_add(counts.get(at).copied().unwrap_or(0)));
        }
    }
    Ok(())
}

extern "C" fn error_text(_: This, code: usize) -> *const u8 {
    let text = ERROR_TEXTS.get(code).copied().unwrap_or(c"unknown error");
    text.as_ptr().cast()
}
