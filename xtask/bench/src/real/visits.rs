//! Profiles a file's loaded code without running it, by the simulator's `--visit`.

use crate::recording;
use hieronymus_recording::{Event, NameProblem, Names};
use hieronymus_tests::{Drawer, Guest};
use object::read::elf::ElfSection32;
use object::read::elf::{ElfFile32, SectionHeader};
use object::{BigEndian, Object, ObjectKind, ObjectSection, ObjectSymbol};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// How many instructions are visited at even distances through a file.
const SPREAD: usize = 4000;
/// How many words are visited for each type of relocation.
const OF_EACH_TYPE: usize = 8;
/// The share of the visited instructions that must have a sample. A tick that finds the profiler's
/// own task running is lost to the visit.
const LEAST_SAMPLED: f64 = 0.9;

type Elf<'a> = ElfFile32<'a, BigEndian>;

/// What the profiler has made of a file.
pub struct Named {
    pub names: Names,
    /// The link addresses that were visited and sampled.
    pub addresses: Vec<u32>,
}

pub enum Failure {
    NotLoaded(String),
    NotNamed(String),
}

fn evenly(items: &[u32], most: usize) -> impl Iterator<Item = u32> {
    let step = items.len().div_ceil(most).max(1);
    items.iter().copied().step_by(step)
}

/// The global offset table is data, but for the `blrl` by which code finds it.
fn instructions(section: ElfSection32<BigEndian>) -> Range<u32> {
    const BLRL: [u8; 4] = [0x4e, 0x80, 0x00, 0x21];
    let start = section.address() as u32;
    if section.name() != Ok(".got") {
        return start..start + section.size() as u32;
    }
    let mut words = (start..)
        .step_by(4)
        .zip(section.data().unwrap_or_default().chunks(4));
    (words.find(|(_, word)| *word == BLRL)).map_or(0..0, |(at, _)| at..at + 4)
}

/// Words that the loader rewrites, with their neighbours, and then others from all over the code.
/// The first kind decides whether the file is known for the code that ran. They come first, since
/// the profiler keeps only so much of that code.
fn choose_addresses(elf: &Elf) -> Vec<u32> {
    let is_code = |section: &ElfSection32<BigEndian>| {
        let flags = section.elf_section_header().sh_flags(BigEndian);
        flags.contains(object::elf::SHF_EXECINSTR)
    };
    let code: Vec<Range<u32>> = (elf.sections().filter(is_code)).map(instructions).collect();
    let in_code = |address: &u32| code.iter().any(|range| range.contains(address));
    let mut relocated = BTreeMap::<_, Vec<u32>>::new();
    for table in elf.elf_section_table().iter() {
        let Ok(Some((entries, _))) = table.rela(BigEndian, elf.data()) else {
            continue;
        };
        // The places in a table for debug data count from 0, where code may be linked too.
        let target = elf.section_by_index(table.info_link(BigEndian));
        if target.is_ok_and(|target| !is_code(&target)) {
            continue;
        }
        for entry in entries {
            let word = Some(entry.r_offset.get(BigEndian) & !3).filter(in_code);
            relocated
                .entry(entry.r_type(BigEndian))
                .or_default()
                .extend(word);
        }
    }
    let beside = (relocated
        .values()
        .flat_map(|words| evenly(words, OF_EACH_TYPE)))
    .flat_map(|word| [word.wrapping_sub(4), word, word + 4])
    .filter(in_code);
    let all = Vec::from_iter(code.iter().flat_map(|range| range.clone().step_by(4)));
    let mut seen = BTreeSet::new();
    Vec::from_iter((beside.chain(evenly(&all, SPREAD))).filter(|&address| seen.insert(address)))
}

/// The symbols that the shared objects among some files leave to others.
pub fn imports<'a>(files: impl Iterator<Item = &'a [u8]>) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    for elf in files.filter_map(|bytes| Elf::parse(bytes).ok()) {
        let undefined = elf.dynamic_symbols().filter(|symbol| symbol.is_undefined());
        if elf.kind() == ObjectKind::Dynamic {
            names.extend(undefined.filter_map(|symbol| symbol.name().ok()));
        }
    }
    names.retain(|name| !matches!(*name, "" | "_start" | "__amigaos4__"));
    names
}

/// A program that is linked to a shared object, and defines whatever that may import.
fn program_for(name: &str, imports: &BTreeSet<&str>) -> Vec<u8> {
    let mut source = String::from(".globl _start\n_start:\n");
    for import in imports {
        source += &format!(".weak \"{import}\"\n\"{import}\":\n");
    }
    source += "blr\n.section .note.GNU-stack\n";
    // The linker takes no more than the name from it.
    let namesake = Guest::new(name).source("empty.c", "").shared_object();
    let program = Guest::new("program").source("program.s", source).bare();
    let program = program.link(&namesake.build()).flags("-rdynamic");
    program.build().bytes()
}

fn quoted(path: &str) -> String {
    format!("\"{}\"", path.replace('*', "**").replace('"', "*\""))
}

/// The simulator loads what it is to start before anything runs, and `help` ends long before then.
fn load(drawer: &Drawer, program: &str) -> Result<(), String> {
    let sim = drawer.sim().start(&format!("{}@1000", quoted(program)));
    let run = sim.arg("help").run();
    let reason = run.stderr.trim().trim_start_matches("hieronymus-sim: ");
    match run.code {
        0 => Ok(()),
        _ => Err(reason.replace(&format!("cannot run {program}: "), "")),
    }
}

/// Whether a problem is only something that the file lacks, and no fault of the profiler's.
fn is_lack(problem: &NameProblem) -> bool {
    use NameProblem::{Compressed, NoDebugFile, NoInterface, NoLines, Stripped};
    matches!(
        problem,
        Stripped(_) | NoLines(_) | NoInterface(_) | Compressed(_) | NoDebugFile(_)
    )
}

/// Fails with the reason if the profiler has not taken the file for the code that it sampled.
fn named_in(recording: &[u8], path: &str, mut addresses: Vec<u32>) -> Result<Named, String> {
    let (mut module, mut found, mut offsets) = (None, None, Vec::new());
    recording::decode(recording, &mut |event| match event {
        Event::Module(loaded) if loaded.path.split_once(':').is_some_and(|it| it.1 == path) => {
            module = Some(loaded.id);
        }
        Event::Stack(stack) if Some(stack.frame.module) == module => {
            offsets.push(stack.frame.offset)
        }
        Event::Names(names) if Some(names.module) == module => found = Some(*names),
        _ => {}
    });
    let names = found.ok_or("the recording has no names for it")?;
    if let Some(problem) = names.problems.iter().find(|problem| !is_lack(problem)) {
        return Err(format!("the profiler reports {problem:?}"));
    }
    let sampled = offsets
        .iter()
        .filter_map(|&offset| Some(names.link_address(offset)?.0));
    let (sampled, visited) = (BTreeSet::from_iter(sampled), addresses.len());
    addresses.retain(|address| sampled.contains(address));
    match addresses.len() {
        count if (count as f64) < LEAST_SAMPLED * visited as f64 => Err(format!(
            "only {count} of {visited} visited instructions have a sample in it"
        )),
        _ => Ok(Named { names, addresses }),
    }
}

/// Profiles the file at `path` in the drawer.
pub fn visit(drawer: &Drawer, path: &str, imports: &BTreeSet<&str>) -> Result<Named, Failure> {
    let (bytes, name) = (drawer.read(path), path.rsplit('/').next().unwrap_or(path));
    let damaged = |error| Failure::NotLoaded(format!("it is damaged ({error})"));
    let elf = Elf::parse(&*bytes).map_err(damaged)?;
    let mut program = path.to_owned();
    if elf.kind() == ObjectKind::Dynamic {
        program += ".program";
        drawer.write(&program, program_for(name, imports));
    }
    load(drawer, &program).map_err(Failure::NotLoaded)?;
    let addresses = choose_addresses(&elf);
    let list = Vec::from_iter(addresses.iter().map(|address| format!("{address:x}")));
    let recording = format!("{path}.hier");
    let run = (drawer.sim())
        .option("--visit", format!("{name}@{}", list.join(",")))
        .args("profile samples=200 duration=600 lines")
        .arg(&format!("run={}", quoted(&program)))
        .arg(&format!("to={recording}"))
        .run();
    let named = match run.code {
        0 => named_in(&drawer.read(&recording), path, addresses),
        code => Err(format!(
            "the profiler returns {code}:\n{}",
            run.stderr.trim_end()
        )),
    };
    named.map_err(Failure::NotNamed)
}
