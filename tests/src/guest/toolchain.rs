//! Makes Debian's PowerPC Linux compiler produce what the AmigaOS 4 one does.

use super::{cache, header};
use crate::binaries::output_of;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

/// Without an FPU by default, because the A1222 has no standard one.
const COMPILE: &str = "-fno-pic -fno-pie -msoft-float -fno-stack-protector \
                       -fno-asynchronous-unwind-tables -fno-strict-aliasing -fno-exceptions \
                       -U_FORTIFY_SOURCE -D__amigaos4__ -Wno-address-of-packed-member";
const GCC: &str = "-mbss-plt -msdata=none";
const C: &str = "-Wno-int-conversion -Wno-incompatible-pointer-types \
                 -Werror=implicit-function-declaration";
const CPP: &str = "-fno-rtti -fno-threadsafe-statics";

/// The linker's own script gives a read-only and a writable segment, as on the Amiga.
pub const LINK: &str = "-nostdlib -Wl,--build-id=none,--no-eh-frame-hdr,--hash-style=sysv,--bss-plt \
                        -Wl,-z,norelro,-z,noseparate-code,--no-warn-rwx-segments";
pub const EXECUTABLE: &str = "-no-pie -Wl,--emit-relocs,--no-dynamic-linker,-Ttext-segment=0x01000000 \
                              -Wl,--defsym=__amigaos4__=1";

const KIT: [(&str, &str); 5] = [
    ("amiga.h", include_str!("../../guests/kit/amiga.h")),
    ("library.h", include_str!("../../guests/kit/library.h")),
    ("start.c", include_str!("../../guests/kit/start.c")),
    ("runtime.c", include_str!("../../guests/kit/runtime.c")),
    ("runtime.cpp", include_str!("../../guests/kit/runtime.cpp")),
];

/// The directory with the kit's headers and its compiled runtime. Its name stands for the
/// compiler, these flags and the ABI rows in the key of every guest.
pub static RUNTIME: LazyLock<PathBuf> = LazyLock::new(|| {
    let abi = header::generate();
    let version = output_of(gcc(Path::new(".")).arg("--version"));
    let flags = [COMPILE, GCC, C, CPP, LINK, EXECUTABLE];
    cache::directory((KIT, &abi, version, flags), |directory| {
        for (name, text) in KIT.into_iter().chain([("abi.h", abi.as_str())]) {
            fs::write(directory.join(name), text).expect("the cache is writable");
        }
        for (source, _) in KIT.into_iter().filter(|(name, _)| is_source(name)) {
            // Else the compiler would turn memcpy's own loop into a call of memcpy.
            let flags = [
                "-O2",
                "-ffreestanding",
                "-fno-tree-loop-distribute-patterns",
            ];
            output_of(compile(Compiler::Gcc, directory, source).args(flags));
        }
    })
});

#[derive(Clone, Copy, Debug, Hash)]
pub enum Compiler {
    Gcc,
    Clang,
}

pub fn is_cpp(name: &str) -> bool {
    [".cpp", ".cc", ".cxx"]
        .iter()
        .any(|end| name.ends_with(end))
}

pub fn is_source(name: &str) -> bool {
    is_cpp(name) || [".c", ".s", ".S"].iter().any(|end| name.ends_with(end))
}

pub fn gcc(directory: &Path) -> Command {
    let mut gcc = Command::new("powerpc-linux-gnu-gcc");
    gcc.current_dir(directory);
    gcc
}

/// The command that compiles `source` to `source.o`. Flags added to it override the kit's.
pub fn compile(compiler: Compiler, directory: &Path, source: &str) -> Command {
    let (mut command, flags) = match compiler {
        Compiler::Gcc => (gcc(directory), GCC),
        Compiler::Clang => (Command::new("clang"), "--target=powerpc-linux-gnu"),
    };
    command
        .current_dir(directory)
        .args(flags.split(' ').chain(COMPILE.split(' ')))
        .args(if is_cpp(source) { CPP } else { C }.split(' '))
        .arg(format!("-ffile-prefix-map={}=.", directory.display()))
        .args(["-I.", "-c", source, "-o", &format!("{source}.o")]);
    command
}
