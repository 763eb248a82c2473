//! A drawer to build programs in, and ways to name them.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use hieronymus_recording::{FunctionKind, Module, Names};
use hieronymus_symbols::{Disk, Request, System, as_loaded, every_instruction, name};

const INPUTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/names/inputs");
pub const LINK: &str = "-nostdlib -static -no-pie -Wl,--build-id=none,-Ttext-segment=0x1000000";
pub const COMPILE: &str = "-O2 -fno-pie -fno-toplevel-reorder -DSTEP=1";

pub struct Workshop(tempfile::TempDir);

impl Workshop {
    pub fn new() -> Self {
        let drawer = tempfile::tempdir().unwrap();
        for input in fs::read_dir(INPUTS).unwrap().flatten() {
            fs::copy(input.path(), drawer.path().join(input.file_name())).unwrap();
        }
        Self(drawer)
    }

    /// With `game` and `game.map` built by these flags.
    pub fn with_game(flags: &str) -> Self {
        let shop = Self::new();
        shop.build(flags);
        shop
    }

    pub fn build(&self, flags: &str) {
        let files = "game.c sound.c spin.s -o game -Wl,-Map=game.map";
        self.run(&format!("gcc {COMPILE} {LINK} {flags} {files}"));
    }

    /// Runs one of the PowerPC tools, and gives its output.
    pub fn run(&self, command: &str) -> String {
        self.run_in("", command)
    }

    pub fn run_in(&self, directory: &str, command: &str) -> String {
        let mut words = command.split_whitespace();
        let output = Command::new(format!("powerpc-linux-gnu-{}", words.next().unwrap()))
            .args(words)
            .current_dir(self.0.path().join(directory))
            .output()
            .expect("install g++-powerpc-linux-gnu");
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{command}: {errors}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn path(&self, file: &str) -> String {
        self.0.path().join(file).to_str().unwrap().into()
    }

    pub fn read(&self, file: &str) -> Vec<u8> {
        fs::read(self.path(file)).unwrap()
    }

    pub fn module(&self, file: &str) -> Module {
        as_loaded(&Disk, &self.path(file)).unwrap()
    }

    /// Each code symbol's address and size by `nm`.
    pub fn symbols(&self, file: &str) -> Vec<(String, u32, u32)> {
        let hex = |word: &str| u32::from_str_radix(word, 16).unwrap();
        let table = self.run(&format!("nm --numeric-sort --portability {file}"));
        let symbol = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [name, "t" | "T" | "W", at] => Some((name.into(), hex(at), 0)),
            [name, "t" | "T" | "W", at, size] => Some((name.into(), hex(at), hex(size))),
            _ => None,
        };
        table.lines().filter_map(symbol).collect()
    }

    pub fn addresses(&self, file: &str) -> BTreeMap<String, u32> {
        self.symbols(file).into_iter().map(|s| (s.0, s.1)).collect()
    }

    /// Where a section's bytes are in the file.
    pub fn section(&self, file: &str, name: &str) -> std::ops::Range<usize> {
        let table = self.run(&format!("objdump -h {file}"));
        let mut rows = table
            .lines()
            .map(|row| Vec::from_iter(row.split_whitespace()));
        let row = rows.find(|row| row.get(1) == Some(&name)).unwrap();
        let [size, start] = [2, 5].map(|column| usize::from_str_radix(row[column], 16).unwrap());
        start..start + size
    }
}

/// A request for names alone.
pub fn request<'a>(module: &'a Module, offsets: &'a [u32]) -> Request<'a> {
    Request {
        module,
        slots: &[],
        code: &[],
        offsets,
        unsettled: &[],
        known: None,
        lines: false,
        inlined: false,
        places: &[],
    }
}

/// Names every instruction of a module.
pub fn name_all(system: &dyn System, module: &Module, places: &[&str], lines: bool) -> Names {
    let offsets = every_instruction(module, 1);
    let places: Vec<_> = places.iter().map(|&place| place.into()).collect();
    let request = Request {
        places: &places,
        lines,
        inlined: lines,
        ..request(module, &offsets)
    };
    let names = name(system, &request);
    assert_sound(&names);
    names
}

/// Names every instruction of a module from files in memory.
pub fn name_from(files: &[(&str, &[u8])], module: &Module, places: &[&str]) -> Names {
    let module = Module {
        path: "Work:game".into(),
        ..module.clone()
    };
    name_all(&files, &module, places, false)
}

/// Checks what readers of `Names` rely on.
pub fn assert_sound(names: &Names) {
    let functions = &names.functions;
    assert!(
        functions
            .windows(2)
            .all(|f| f[0].start + f[0].size <= f[1].start)
    );
    assert!(functions.iter().all(|f| f.size > 0));
    assert!((functions.iter()).all(|f| f.name.is_empty() == (f.kind == FunctionKind::Unnamed)));
    assert!(names.lines.is_sorted_by(|a, b| a.offset < b.offset));
    assert!(names.inlined.is_sorted_by_key(|call| call.offset));
    let mut files = (functions.iter().filter_map(|f| f.file))
        .chain(names.lines.iter().map(|line| line.file))
        .chain(names.inlined.iter().filter_map(|call| call.call_file));
    assert!(files.all(|file| (file as usize) < names.files.len()));
}

/// The functions' names in order, with `?` for an unnamed one. Padding is left out.
pub fn listing(names: &Names, starts: &[(String, u32, u32)]) -> String {
    let is_listed = |start| starts.iter().any(|symbol| symbol.1 == start);
    let functions = names.functions.iter().filter(|f| is_listed(f.start));
    let spelt = functions.map(|f| if f.name.is_empty() { "?" } else { &f.name });
    spelt.collect::<Vec<_>>().join(" ")
}

/// What [`listing`] gives for the game with all its symbols.
pub const GAME: &str =
    "init draw rest _start init play a_function_with_a_name_that_wraps spin short after_gap";
