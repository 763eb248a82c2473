//! Names the instructions of a program, for comparison with `nm` and `addr2line`.
//!
//! `cargo run -p hieronymus-symbols --example name -- PROGRAM STEP [SYMBOLS]…`
//!
//! For every `STEP`th instruction it prints the address, its function's start and name, and its
//! line, separated by tabs.

use std::error::Error;
use std::io::{BufWriter, Write, stdout};

use hieronymus_symbols::{Disk, Request, as_loaded, every_instruction, name};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [program, step, places @ ..] = &arguments[..] else {
        return Err("usage: name PROGRAM STEP [SYMBOLS]...".into());
    };
    let module = as_loaded(&Disk, program).ok_or("not a PowerPC program")?;
    let offsets = every_instruction(&module, step.parse::<std::num::NonZero<usize>>()?.get());
    let request = Request {
        module: &module,
        slots: &[],
        code: &[],
        offsets: &offsets,
        unsettled: &[],
        known: None,
        lines: true,
        inlined: false,
        places,
    };
    let names = name(&Disk, &request);
    eprintln!("{:?} {:?}", names.source, names.problems);
    let mut out = BufWriter::new(stdout());
    for offset in offsets {
        let (start, name) = names
            .function(offset)
            .map_or((0, ""), |f| (f.start, &f.name));
        write!(out, "{offset:x}\t{start:x}\t{}\t", name.escape_debug())?;
        if let Ok(index) = names
            .lines
            .binary_search_by_key(&offset, |line| line.offset)
        {
            let line = names.lines[index];
            let file = names.files[line.file as usize].escape_debug();
            write!(out, "{file}:{}", line.line)?;
        }
        writeln!(out)?;
    }
    Ok(out.flush()?)
}
