//! What exec needs to find, build, open and expunge the library.
//!
//! Exec lists one [`Root`]. Opening it makes a [`Base`] with interfaces of its own, so that every
//! call knows its program, and closing gives back exactly what that program holds.

use core::cell::Cell;
use core::ffi::{CStr, c_void};
use core::mem::offset_of;
use core::ptr;

use amiga::system::{Forbid, System, exec};
use amiga_sys::*;
use hieronymus_channel::reporter::Reporter;
use hieronymus_channel::ring;
use ppc_asm::TimeBase;

use crate::base::{Base, Root};
use crate::clock::Clock;
use crate::interface::{This, Word};
use crate::program::Program;
use crate::{api, fast, profilers};

const NAME: &CStr = c"hieronymus.library";
/// Raise it when methods are added. No method is ever changed or removed.
const VERSION: u8 = 1;
const REVISION: u16 = 1;
const ID: &CStr = c"$VER: hieronymus.library 1.1 (25.12.2026)";

const END_OF_VECTORS: Word = number(u32::MAX);

#[repr(C, align(4))]
struct Words<T>(T);

// SAFETY: the tables are constant, and so is all that they point to.
unsafe impl<T> Sync for Words<T> {}

const fn number(value: u32) -> Word {
    ptr::without_provenance(value as usize)
}

const fn address<T>(table: &'static Words<T>) -> Word {
    ptr::from_ref(table).cast()
}

#[used]
static RESIDENT: Words<Resident> = Words(Resident {
    rt_MatchWord: RTC_MATCHWORD as u16,
    rt_MatchTag: (&raw const RESIDENT).cast_mut().cast(),
    rt_EndSkip: (&raw const RESIDENT).wrapping_add(1).cast_mut().cast(),
    rt_Flags: (RTF_NATIVE | RTF_AUTOINIT) as u8,
    rt_Version: VERSION,
    rt_Type: NT_LIBRARY as u8,
    rt_Pri: 0,
    rt_Name: NAME.as_ptr().cast(),
    rt_IdString: ID.as_ptr().wrapping_add("$VER: ".len()).cast(),
    rt_Init: address(&ROOT_TAGS).cast_mut(),
});

#[rustfmt::skip]
static ROOT_TAGS: Words<[Word; 10]> = Words([
    number(CLT_DataSize), number(size_of::<Root>() as u32),
    number(CLT_InitFunc), init as Word,
    number(CLT_Interfaces), address(&ROOT_INTERFACES),
    number(CLT_NoLegacyIFace), number(TRUE),
    number(TAG_DONE), ptr::null(),
]);
static ROOT_INTERFACES: Words<[Word; 2]> = Words([address(&ROOT_MANAGER), ptr::null()]);
static ROOT_MANAGER: Words<[Word; 8]> = interface(c"__library", address(&ROOT_VECTORS));
static ROOT_VECTORS: Words<[Word; 9]> = manager(open as Word, return_null as Word, expunge as Word);
static BASE_MANAGER: Words<[Word; 8]> = interface(c"__library", address(&BASE_VECTORS));
static BASE_VECTORS: Words<[Word; 9]> =
    manager(return_null as Word, close as Word, return_null as Word);

#[rustfmt::skip]
const fn manager(open: Word, close: Word, expunge: Word) -> Words<[Word; 9]> {
    Words([
        obtain as Word, release as Word, ptr::null(), ptr::null(),
        open, close, expunge, ptr::null(),
        END_OF_VECTORS,
    ])
}

#[rustfmt::skip]
const fn interface(name: &'static CStr, vectors: Word) -> Words<[Word; 8]> {
    Words([
        number(MIT_Name), name.as_ptr().cast(),
        number(MIT_VectorTable), vectors,
        number(MIT_Version), number(1),
        number(TAG_DONE), ptr::null(),
    ])
}

#[repr(C)]
struct MainVectors([Word; 4], [Word; 2], [Word; api::METHODS.len()], Word);

/// The slots of `main`: for CPUs that read the time base with `mftb`, and then for the others.
static CLASSIC_VECTORS: Words<MainVectors> = main_vectors(fast::WITH_MFTB);
static MAIN_VECTORS: Words<MainVectors> = main_vectors(fast::WITH_MFSPR);

const fn main_vectors(zones: [Word; 2]) -> Words<MainVectors> {
    let (obtain, release) = (obtain as Word, release_main as Word);
    let first = [obtain, release, ptr::null(), ptr::null()];
    Words(MainVectors(first, zones, api::METHODS, END_OF_VECTORS))
}

unsafe fn describe(library: *mut Library) {
    // SAFETY: the caller has just had the library made.
    unsafe {
        (*library).lib_Node.ln_Type = NT_LIBRARY as u8;
        (*library).lib_Node.ln_Name = RESIDENT.0.rt_Name.cast_mut();
        (*library).lib_IdString = RESIDENT.0.rt_IdString.cast_mut().cast();
        (*library).lib_Version = VERSION.into();
        (*library).lib_Revision = REVISION;
    }
}

unsafe extern "C" fn init(root: *mut Root, seglist: *mut c_void, exec: This) -> *mut Root {
    // SAFETY: exec has made the root at our size, and its own base is `SysBase`.
    unsafe {
        core::mem::transmute::<*mut Library, System>(exec.as_ref().Data.LibBase).install();
        let ours = root.byte_add(size_of::<Library>()).cast::<u8>();
        ours.write_bytes(0, size_of::<Root>() - size_of::<Library>());
        describe(root.cast());
        ((*root).seglist, (*root).clock) = (seglist, Clock::new());
        // A code for each 100 µs, so loads within 6 s repeat none unless zones are defined faster than that.
        let nanos = (*root).clock.map_or(0, |clock| clock.nanos(clock.now()));
        (*root).directory.start_codes_at((nanos / 100_000) as u32);
        Reporter::publish(&raw mut (*root).reporter, report, retire);
    }
    root
}

fn root_of(reporter: &Reporter, _: &Forbid) -> &'static Root {
    // SAFETY: the reporter is part of the root, which stays under `Forbid()`.
    unsafe { &*(ptr::from_ref(reporter).byte_sub(offset_of!(Root, reporter))).cast() }
}

extern "C" fn report(reporter: &Reporter, forbid: &Forbid, first: u64, now: u64) -> bool {
    let root = root_of(reporter, forbid);
    // The profiler may have started after the last table was listed.
    ring::show_directory(forbid, &root.directory);
    profilers::report_zones(root, forbid, first, now)
}

extern "C" fn retire(reporter: &Reporter, forbid: &Forbid, table: u64) {
    profilers::retire(root_of(reporter, forbid), table);
}

extern "C" fn return_null() -> *mut c_void {
    ptr::null_mut()
}

unsafe extern "C" fn obtain(this: *mut Interface) -> u32 {
    // SAFETY: it is an interface of ours.
    unsafe {
        (*this).Data.RefCount += 1;
        (*this).Data.RefCount
    }
}

unsafe extern "C" fn release(this: *mut Interface) -> u32 {
    // SAFETY: it is an interface of ours.
    unsafe {
        (*this).Data.RefCount = (*this).Data.RefCount.saturating_sub(1);
        (*this).Data.RefCount
    }
}

/// A program that has dropped its interface can measure no more. Its zones are reported here as well
/// as in `close`, where a profiler cannot run to make room for many.
unsafe extern "C" fn release_main(this: This) -> u32 {
    // SAFETY: it is an interface of ours.
    let (users, program) = (unsafe { release(this.as_ptr()) }, Base::of(this).program);
    if users == 0 {
        program.counting.close();
        profilers::report_last_zones(Base::of(this));
    }
    users
}

/// Exec calls `open`, `close` and `expunge` under `Forbid()`, but allocating may let other tasks
/// run. So the open count is raised before the first allocation and lowered after the last free.
unsafe extern "C" fn open(manager: This, _version: u32) -> *mut Base {
    // SAFETY: this manager belongs to the root.
    unsafe {
        let root = manager.as_ref().Data.LibBase.cast::<Root>();
        (*root).library.lib_OpenCnt += 1;
        (*root).library.lib_Flags &= !(LIBF_DELEXP as u8);
        new_base(root).unwrap_or_else(|| {
            (*root).library.lib_OpenCnt -= 1;
            ptr::null_mut()
        })
    }
}

unsafe fn new_base(root: *mut Root) -> Option<*mut Base> {
    static CLASSIC: Words<[Word; 8]> = interface(c"main", address(&CLASSIC_VECTORS));
    static MAIN: Words<[Word; 8]> = interface(c"main", address(&MAIN_VECTORS));
    // SAFETY: the caller counts as a user of the root. The tag lists are whole, and the time base
    // that is made for the comparison is never read.
    unsafe {
        let program = Program::new((*root).clock?, &(*root).directory)?;
        let is_classic = program.clock.time_base == TimeBase::new(true);
        let main = if is_classic { &CLASSIC } else { &MAIN };
        let interfaces = [address(&BASE_MANAGER), address(main), ptr::null()];
        let tags = [
            tag(CLT_DataSize, size_of::<Base>() as u32),
            tag_pointer(CLT_Interfaces, interfaces.as_ptr()),
            tag(CLT_NoLegacyIFace, TRUE),
            END,
        ];
        let base = exec().CreateLibrary(tags.as_ptr()).cast::<Base>();
        if base.is_null() {
            program.free();
            return None;
        }
        describe(base.cast());
        (*base).library.lib_OpenCnt = 1;
        (&raw mut (*base).recent).write(Cell::new(&program.closed_guard));
        (&raw mut (*base).program).write(program);
        (*base).root = root;
        program.next.set((*root).programs.get());
        (*root).programs.set(Some(program));
        Some(base)
    }
}

unsafe extern "C" fn close(manager: This) -> *mut c_void {
    // SAFETY: this manager belongs to a base, which its program has stopped using. We are under
    // `Forbid()`, and no profiler can find the program once it is out of the list.
    unsafe {
        let base = manager.as_ref().Data.LibBase.cast::<Base>();
        let (root, program) = ((*base).root, (*base).program);
        profilers::report_last_zones(&*base);
        let mut link = &(*root).programs;
        while let Some(other) = link.get().filter(|&other| !ptr::eq(other, program)) {
            link = &other.next;
        }
        link.set(program.next.get());
        program.free();
        exec().DeleteLibrary(base.cast());
        (*root).library.lib_OpenCnt -= 1;
        match (*root).library.lib_Flags & LIBF_DELEXP as u8 {
            0 => ptr::null_mut(),
            _ => remove(root),
        }
    }
}

unsafe extern "C" fn expunge(manager: This) -> *mut c_void {
    // SAFETY: this manager belongs to the root.
    unsafe { remove(manager.as_ref().Data.LibBase.cast()) }
}

/// Returns the seglist to unload, or puts that off until the last user has closed the library.
unsafe fn remove(root: *mut Root) -> *mut c_void {
    // SAFETY: we are under `Forbid()`, and nothing touches the root once it has no users.
    unsafe {
        if (*root).library.lib_OpenCnt != 0 {
            (*root).library.lib_Flags |= LIBF_DELEXP as u8;
            return ptr::null_mut();
        }
        let seglist = (*root).seglist;
        (*root).reporter.withdraw();
        exec().Remove(root.cast());
        exec().DeleteLibrary(root.cast());
        seglist
    }
}
