//! `cargo xtask callers [--misses] [--only=TEXT] [--seed=N] [FILE]…`
//!
//! Without files it generates C. Files ending in `.c` are one program, which is compiled in every
//! way, or in those whose description holds `TEXT`. Any other is an ELF file with unwind tables or symbols. It
//! fails if the unwinder invents a caller or leaves one out anywhere, or if a thousandth of all
//! instructions get `?caller` while their return address still exists.

use anyhow::{Context, Result};
use hieronymus_callers::build::Build;
use hieronymus_callers::generate;
use hieronymus_callers::program::Program;
use hieronymus_callers::score::{Miss, Score};
use hieronymus_callers::truth::Verdict;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

const FUNCTIONS: usize = 150;
/// Where the programs are left, for disassembling a miss.
const OUTPUT: &str = "target/callers";

fn main() -> Result<ExitCode> {
    let (options, files): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|a| a.starts_with("--"));
    let (mut lists_misses, mut only, mut seed) = (false, "", 1);
    for option in &options {
        match option.split_once('=').unwrap_or((option, "")) {
            ("--misses", "") => lists_misses = true,
            ("--only", text) => only = text,
            ("--seed", number) => seed = number.parse().context("--seed takes a number")?,
            _ => anyhow::bail!("{option} is not one of --misses, --only=TEXT and --seed=N"),
        }
    }
    let (mut sources, linked): (Vec<_>, Vec<_>) = (files.iter().map(PathBuf::from))
        .partition(|file| file.extension().is_some_and(|end| end == "c"));
    fs::create_dir_all(OUTPUT)?;
    if files.is_empty() {
        sources.push(Path::new(OUTPUT).join("generated.c"));
        fs::write(&sources[0], generate::source(seed, FUNCTIONS))?;
    }

    println!(
        "| Code | Instructions | Right | `?caller` | … return address destroyed | Caller left out | Invented \
         | `?caller` without symbols | Back chain right |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    let mut all = Score::default();
    for file in linked {
        let read = || Program::read(&fs::read(&file)?);
        let name = file.display().to_string();
        all.add(check(&name, &read().context(name.clone())?, lists_misses));
    }
    for build in Build::all() {
        let name = build.to_string();
        if !sources.is_empty() && name.contains(only) {
            let program = build.make(&sources, &Path::new(OUTPUT).join(name.replace(' ', "")))?;
            all.add(check(&name, &program, lists_misses));
        }
    }
    anyhow::ensure!(all.instructions > 0, "no build's flags hold `{only}`");
    print_row("All", &all);
    Ok(ExitCode::from(u8::from(!all.passes())))
}

fn print_row(name: &str, score: &Score) {
    let percent = |count: usize| 100.0 * count as f64 / score.instructions as f64;
    println!(
        "| {name} | {} | {:.2}% | {} | {} | {} | {} | {:.2}% | {:.2}% |",
        score.instructions,
        percent(score.count(Verdict::Right)),
        score.count(Verdict::Unknown) + score.count(Verdict::Destroyed),
        score.count(Verdict::Destroyed),
        score.count(Verdict::LeftOut),
        score.count(Verdict::Invented),
        percent(score.unsettled),
        percent(score.back_chain),
    );
}

/// Scores a program, and prints its row.
fn check(name: &str, program: &Program, lists_misses: bool) -> Score {
    let score = Score::of(program, 1);
    print_row(name, &score);
    for &start in &score.untraced {
        let function = program.describe(start);
        eprintln!("{name}: not scored, as its table and its code disagree: {function}");
    }
    for miss in score.misses.iter().filter(|_| lists_misses) {
        let Miss { truth, answer, .. } = miss;
        let place = program.describe(truth.address);
        eprintln!(
            "{name}: {:?} at {place}: {answer:?} {truth:x?}",
            miss.verdict
        );
    }
    score
}
