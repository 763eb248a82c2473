//! Tells a program's own functions from those of the C and C++ runtimes that are linked into it.
//!
//! A symbol table does not say which archive a function came from, so this goes by the names that
//! the C and POSIX standards give or reserve to the implementation. A program may use some of those
//! names for functions of its own, which [`Functions`](super::functions::Functions) then finds.

use crate::pattern;

/// Whose code a function is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The program's own.
    Own,
    /// A function of the C library that never calls back: all that it calls is runtime too.
    CLibrary,
    /// Any other part of a runtime. It may call the program, as start-up code and `qsort` do.
    Runtime,
    /// A library, a device or the kernel.
    System,
}

/// The C libraries that are modules of their own.
const SHARED: [&str; 4] = ["newlib.library", "clib4.library", "libc.so", "libm.so"];

const NEVER_CALL_BACK: &str = "\
    memcpy memmove memset memcmp memchr bcopy bzero bcmp strlen strnlen strcpy strncpy strlcpy \
    stpcpy strcat strncat strlcat strcmp strncmp strcasecmp strncasecmp stricmp strnicmp strcoll \
    strchr strrchr strstr strspn strcspn strpbrk strtok strtok_r strdup strndup toupper tolower \
    malloc calloc realloc free memalign posix_memalign aligned_alloc \
    atoi atol atof strtol strtoul strtoll strtoull strtod strtof rand random getenv \
    fopen freopen fdopen fclose fflush fread fwrite fseek fseeko ftell ftello rewind fgetc getc \
    getchar ungetc fgets getline fputc putc putchar fputs puts printf fprintf sprintf snprintf \
    vprintf vfprintf vsprintf vsnprintf scanf fscanf sscanf vfscanf vsscanf \
    open close read write lseek stat fstat lstat access unlink mkdir opendir readdir closedir \
    select poll recv send sleep usleep nanosleep clock time gettimeofday clock_gettime localtime \
    gmtime mktime strftime pthread_mutex_lock pthread_mutex_unlock pthread_cond_wait \
    pthread_cond_timedwait pthread_join sem_wait";

/// The C library's mathematical functions, each of which also comes with the ending `f`.
const MATHEMATICS: &str = "sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 log log2 log10 \
    pow sqrt cbrt hypot floor ceil round trunc rint lrint lround fmod modf frexp ldexp";

const MAY_CALL_BACK: &str = "qsort bsearch exit pthread_once call_main";

/// How the symbols of the C++ runtime begin: `std`, `__gnu_cxx`, `__cxxabiv1`, `new` and `delete`.
const CPP_SYMBOLS: [&str; 16] = [
    "St",
    "NSt",
    "NKSt",
    "NSs",
    "NKSs",
    "NSi",
    "NSo",
    "NSa",
    "N9__gnu_cxx",
    "NK9__gnu_cxx",
    "N10__cxxabiv1",
    "NK10__cxxabiv1",
    "nw",
    "na",
    "dl",
    "da",
];
/// How the C++ runtime's names begin, in a recording whose names are demangled already.
const CPP_NAMES: [&str; 3] = ["std::", "operator new", "operator delete"];

/// What a function of the C library does whose name is an everyday word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EverydayWord {
    /// The library's function only passes the call on to the system.
    SystemCall,
    Other,
}

/// Whether a program may well give this name of the C library to a function of its own.
pub fn everyday_word(symbol: &str) -> Option<EverydayWord> {
    match plain_name(symbol) {
        "open" | "close" | "read" | "write" | "stat" | "access" | "unlink" | "select" | "poll"
        | "recv" | "send" | "sleep" => Some(EverydayWord::SystemCall),
        "clock" | "time" | "random" | "rewind" | "log" | "floor" | "round" | "trunc" => {
            Some(EverydayWord::Other)
        }
        _ => None,
    }
}

/// The ending marks a compiler's clone or a stub, as in `fread.part.0` and `fread@plt`.
fn plain_name(symbol: &str) -> &str {
    let end = symbol.bytes().position(|byte| matches!(byte, b'.' | b'@'));
    end.map_or(symbol, |end| &symbol[..end])
}

/// Whether a list of names with spaces between them has this one. Splitting bytes is several times
/// faster than splitting characters.
pub fn is_in(list: &str, name: &str) -> bool {
    (list.as_bytes().split(|&byte| byte == b' ')).any(|entry| entry == name.as_bytes())
}

/// `module` is a module's name, and `symbol` may be mangled.
pub fn origin(module: &str, is_program: bool, symbol: &str) -> Origin {
    let is_c_library = SHARED.iter().any(|name| pattern::same(name, module));
    if !is_program && !is_c_library {
        return Origin::System;
    }
    let name = plain_name(symbol);
    let is_reserved = match name.strip_prefix("_Z") {
        Some(rest) => CPP_SYMBOLS.iter().any(|start| rest.starts_with(start)),
        // `_R` begins Rust's symbols, and newlib's reentrant functions are `_name_r`.
        None => {
            name.starts_with("__")
                || name.starts_with("_Unwind_")
                || name.starts_with('_') && name.ends_with("_r") && !name.starts_with("_R")
                || CPP_NAMES.iter().any(|start| name.starts_with(start))
        }
    };
    match () {
        _ if is_reserved => Origin::Runtime,
        _ if is_in(NEVER_CALL_BACK, name) || is_in(MATHEMATICS, name) => Origin::CLibrary,
        _ if name
            .strip_suffix('f')
            .is_some_and(|it| is_in(MATHEMATICS, it)) =>
        {
            Origin::CLibrary
        }
        _ if is_c_library || is_in(MAY_CALL_BACK, name) => Origin::Runtime,
        _ => Origin::Own,
    }
}

#[cfg(test)]
mod tests {
    use super::{Origin, origin};

    #[test]
    fn runtimes_are_known_by_their_names() {
        for (expected, symbols) in [
            (Origin::CLibrary, "fread sqrtf memcpy@plt vfprintf.part.0"),
            (
                Origin::Runtime,
                "__fd_hook_entry _read_r qsort _ZNSt6vectorIiE5clearEv _Znwj",
            ),
            (
                Origin::Own,
                "main _start read_file _Z4readv _ZN4Mesh4drawEv _RNv4game1_r _helper",
            ),
        ] {
            for symbol in symbols.split(' ') {
                assert_eq!(origin("game", true, symbol), expected, "{symbol}");
            }
        }
        assert_eq!(origin("newlib.library", false, "fread"), Origin::CLibrary);
        assert_eq!(origin("newlib.library", false, ""), Origin::Runtime);
        assert_eq!(origin("z.library", false, "memcpy"), Origin::System);
    }
}
