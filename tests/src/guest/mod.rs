//! Building a test's AmigaOS 4 program, library or shared object from C, C++ or assembler.

mod cache;
mod header;
mod toolchain;

use crate::binaries::output_of;
use crate::project_dir;
use hieronymus_guest_build::{Keep, strip};
use std::fs;
use std::path::{Path, PathBuf};
use toolchain::{Compiler, RUNTIME};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Program,
    Bare,
    Library,
    SharedObject,
}

/// What to build. By default it is a program with a `main`, at `-O2`, with symbols and no lines.
#[derive(Clone, Debug, Hash)]
#[must_use = "nothing happens until `build`"]
pub struct Guest {
    name: String,
    kind: Kind,
    sources: Vec<(String, Vec<u8>)>,
    flags: Vec<String>,
    shared_objects: Vec<Built>,
    keep: Option<Keep>,
    debug_file: bool,
    compiler: Compiler,
}

impl Guest {
    /// A guest with no sources yet. `name` is its file's name.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            kind: Kind::Program,
            sources: Vec::new(),
            flags: vec!["-O2".to_owned()],
            shared_objects: Vec::new(),
            keep: None,
            debug_file: false,
            compiler: Compiler::Gcc,
        }
    }

    /// A guest from one C source, which is called `name.c`.
    pub fn c(name: &str, source: &str) -> Self {
        Self::new(name).source(&format!("{name}.c"), source)
    }

    /// A guest from one C++ source, which is called `name.cpp`. It has no exceptions or RTTI.
    pub fn cpp(name: &str, source: &str) -> Self {
        Self::new(name).source(&format!("{name}.cpp"), source)
    }

    /// Adds a file: `.c`, `.cpp`, `.s` and `.S` are compiled, and any other can be included.
    pub fn source(mut self, name: &str, text: impl AsRef<[u8]>) -> Self {
        self.sources.push((name.to_owned(), text.as_ref().to_vec()));
        self
    }

    /// Adds a file from disk. A relative path starts at `tests/guests`.
    pub fn file(self, path: impl AsRef<Path>) -> Self {
        let path = project_dir().join("tests/guests").join(path);
        let name = path.file_name().expect("a file has a name");
        self.source(&name.to_string_lossy(), read(&path))
    }

    /// The optimisation level: `"0"`, `"2"`, `"s"` and so on.
    pub fn opt(self, level: &str) -> Self {
        self.flags(&format!("-O{level}"))
    }

    /// Flags for compiling and linking, split at spaces, such as `-g` or `-mhard-float`.
    pub fn flags(mut self, flags: &str) -> Self {
        self.flags.extend(flags.split_whitespace().map(From::from));
        self
    }

    /// Compiles it with clang. It is still linked by gcc, with the kit's runtime.
    pub fn clang(mut self) -> Self {
        self.compiler = Compiler::Clang;
        self
    }

    /// Leaves out the start-up code: the source has its own `_start`.
    pub fn bare(mut self) -> Self {
        self.kind = Kind::Bare;
        self
    }

    /// Makes it a shared library, installed in `Libs`. See `tests/guests/kit/library.h`.
    pub fn library(mut self) -> Self {
        self.kind = Kind::Library;
        self
    }

    /// Makes it a `.so` file, which takes the runtime from the program that loads it.
    pub fn shared_object(mut self) -> Self {
        self.kind = Kind::SharedObject;
        self.flags("-fPIC")
    }

    /// Links it dynamically with a shared object, which is then installed beside it.
    pub fn link(mut self, shared_object: &Built) -> Self {
        self.shared_objects.push(shared_object.clone());
        self
    }

    /// Strips it as the Amiga's tools do, down to `_start`, `__amigaos4__` and the relocations.
    pub fn strip(self) -> Self {
        self.strip_to(Keep::Nothing)
    }

    pub fn strip_to(mut self, keep: Keep) -> Self {
        self.keep = Some(keep);
        self
    }

    /// Strips it, and installs the unstripped file beside it as `name.debug`.
    pub fn split_debug(mut self) -> Self {
        self.debug_file = true;
        self.strip()
    }

    /// Builds it, unless an earlier test has. Panics with the compiler's messages.
    pub fn build(self) -> Built {
        let directory = cache::directory((&self, &*RUNTIME), |directory| self.make(directory));
        Built {
            guest: self,
            directory,
        }
    }

    /// Builds it in `directory`, and not in the cache: for a guest that is used only once.
    pub fn build_in(self, directory: &Path) -> Built {
        self.make(directory);
        Built {
            guest: self,
            directory: directory.to_owned(),
        }
    }

    fn make(&self, directory: &Path) {
        for (name, text) in &self.sources {
            let path = directory.join(name);
            fs::create_dir_all(path.parent().expect("a file has a parent")).expect("a directory");
            fs::write(path, text).expect("the cache is writable");
        }
        for source in self.compiled() {
            let mut compile = toolchain::compile(self.compiler, directory, source);
            output_of(compile.arg("-I").arg(&*RUNTIME).args(&self.flags));
        }
        let unstripped = format!("{}.debug", self.name);
        self.link_as(directory, &unstripped);
        let mut bytes = read(&directory.join(unstripped));
        if let Some(keep) = self.keep {
            bytes = strip(&bytes, keep).expect("the linker's output can be stripped");
        }
        fs::write(directory.join(&self.name), bytes).expect("the cache is writable");
    }

    fn compiled(&self) -> impl Iterator<Item = &str> {
        let names = self.sources.iter().map(|(name, _)| name.as_str());
        names.filter(|name| toolchain::is_source(name))
    }

    fn link_as(&self, directory: &Path, output: &str) {
        let mut gcc = toolchain::gcc(directory);
        gcc.args(toolchain::LINK.split(' ')).args(["-o", output]);
        gcc.arg(format!("-Wl,-Map={}.map", self.name));
        if self.kind == Kind::Program {
            gcc.arg(RUNTIME.join("start.c.o"));
        }
        gcc.args(self.compiled().map(|source| format!("{source}.o")));
        if self.kind == Kind::SharedObject {
            gcc.args(["-shared", &format!("-Wl,-soname={}", self.name)]);
        } else {
            gcc.args(toolchain::EXECUTABLE.split(' '));
            gcc.arg(RUNTIME.join("runtime.c.o"));
            if self.compiled().any(toolchain::is_cpp) {
                gcc.arg(RUNTIME.join("runtime.cpp.o"));
            }
        }
        gcc.arg("-Wl,--no-as-needed");
        gcc.args(self.shared_objects.iter().map(Built::path));
        output_of(gcc.args(&self.flags).arg("-lgcc"));
    }
}

/// A finished guest. Its files are shared with other tests: copy one before changing it.
#[derive(Clone, Debug, Hash)]
pub struct Built {
    guest: Guest,
    directory: PathBuf,
}

impl Built {
    pub fn name(&self) -> &str {
        &self.guest.name
    }

    /// The file as the Amiga gets it.
    pub fn path(&self) -> PathBuf {
        self.directory.join(self.name())
    }

    pub fn bytes(&self) -> Vec<u8> {
        read(&self.path())
    }

    /// The file as it was linked. The sources lie beside it.
    pub fn unstripped(&self) -> PathBuf {
        self.directory.join(format!("{}.debug", self.name()))
    }

    /// The GNU linker's map.
    pub fn map(&self) -> PathBuf {
        self.directory.join(format!("{}.map", self.name()))
    }

    /// What to install, by path in the Amiga's current directory.
    pub(crate) fn files(&self) -> Vec<(String, Vec<u8>)> {
        let name = match self.guest.kind {
            Kind::Library => format!("Libs/{}", self.name()),
            _ => self.name().to_owned(),
        };
        let mut files: Vec<_> = self
            .guest
            .shared_objects
            .iter()
            .flat_map(Self::files)
            .collect();
        if self.guest.debug_file {
            files.push((format!("{name}.debug"), read(&self.unstripped())));
        }
        files.push((name, self.bytes()));
        files
    }
}

fn read(path: &Path) -> Vec<u8> {
    fs::read(path).unwrap_or_else(|error| panic!("cannot read {path:?}: {error}"))
}
