//! What programs were compiled with: the layouts and values of the SDK's newlib headers.
//!
//! They are not among the ABI rows, which every test guest gets as declarations, because their
//! names would clash with those of any other C library.

use crate::abi::{Field, constant};

const fn field(offset: u32, size: u32) -> Field {
    Field { offset, size }
}

const fn word(offset: u32) -> Field {
    field(offset, 4)
}

/// `struct _reent`, which begins with `errno`.
pub const REENT_SIZE: u32 = 8208;
/// Its `_stdin`, `_stdout` and `_stderr`.
pub const REENT_STREAMS: [Field; 3] = [word(4), word(8), word(12)];

/// `FILE`. The macros `getc`, `putc`, `feof`, `ferror` and `fileno` read these fields.
pub const FILE_SIZE: u32 = 148;
pub const FILE_READABLE_BYTES: Field = word(4);
pub const FILE_WRITABLE_BYTES: Field = word(8);
pub const FILE_FLAGS: Field = field(12, 2);
pub const FILE_DESCRIPTOR: Field = field(14, 2);
pub const FLAG_END: u32 = 0x20;
pub const FLAG_ERROR: u32 = 0x40;
pub const BUFSIZ: u32 = 1024;
pub const IOFBF: u32 = 0;

pub const O_WRONLY: u32 = 0x1;
pub const O_RDWR: u32 = 0x2;
pub const O_APPEND: u32 = 0x8;
pub const O_CREAT: u32 = 0x200;
pub const O_TRUNC: u32 = 0x400;
pub const O_EXCL: u32 = 0x800;

pub const DIR_SIZE: u32 = 16;
pub const DIR_COUNT: Field = word(0);
pub const DIR_ALLOCATED: Field = word(4);
pub const DIR_CURRENT: Field = word(8);
pub const DIR_ENTRIES: Field = word(12);
pub const DIRENT_SIZE: u32 = 264;
pub const D_RECLEN: Field = field(4, 2);
pub const D_TYPE: Field = field(6, 1);
pub const D_NAMLEN: Field = field(7, 1);
pub const D_NAME: Field = field(8, 256);
pub const DT_DIR: u32 = 4;
pub const DT_REG: u32 = 8;

pub const STAT_SIZE: u32 = 60;
pub const ST_MODE: Field = word(4);
pub const ST_SIZE: Field = word(16);
pub const ST_MTIME: Field = word(28);
pub const S_IFCHR: u32 = 0o020_000;
pub const S_IFDIR: u32 = 0o040_000;
pub const S_IFREG: u32 = 0o100_000;
pub const UTIMBUF_MODTIME: Field = word(4);

/// `struct lconv`, which begins with `decimal_point`.
pub const LCONV_SIZE: u32 = 48;
pub const JMP_BUF_SIZE: u32 = 512;
pub const RAND_MAX: u32 = 0x7fff_ffff;

pub const CLOCK_REALTIME: u32 = 0;
pub const RUSAGE_SELF: u32 = 0;
/// The offset of the second `timeval` in a `struct rusage`, which has no other field.
pub const RU_STIME: u32 = 8;
/// `struct tm`, which begins with the nine `int`s of the C standard, in its order.
pub const TM_SIZE: u32 = 44;
pub const TM_ZONE: Field = word(40);

/// A `va_list`, as the System V ABI for the PowerPC lays it out.
pub const VA_WORDS_USED: Field = field(0, 1);
pub const VA_DOUBLES_USED: Field = field(1, 1);
pub const VA_STACK: Field = word(4);
pub const VA_REGISTERS: Field = word(8);

pub const SEEK_SET: u32 = 0;
pub const SEEK_CUR: u32 = 1;
pub const SEEK_END: u32 = 2;
/// Also -1, as most calls fail.
pub const EOF: u32 = u32::MAX;

/// What `strerror` says.
pub fn error_text(code: u32) -> &'static str {
    let texts = [
        (0, "No error"),
        (constant!(ENOENT), "No such file or directory"),
        (constant!(EIO), "I/O error"),
        (constant!(EBADF), "Bad file number"),
        (constant!(ENOMEM), "Not enough space"),
        (constant!(EBUSY), "Device or resource busy"),
        (constant!(EEXIST), "File exists"),
        (constant!(EINVAL), "Invalid argument"),
        (constant!(ENOSPC), "No space left on device"),
        (constant!(ERANGE), "Result too large"),
        (constant!(ENOSYS), "Function not implemented"),
    ];
    let known = texts.iter().find(|text| text.0 == code);
    known.map_or("Unknown error", |text| text.1)
}
