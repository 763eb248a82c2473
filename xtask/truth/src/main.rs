//! `cargo xtask truth`.

use anyhow::Result;
use clap::Parser;
use hieronymus_truth::pool::Pool;
use hieronymus_truth::scenario::Scenario;
use hieronymus_truth::stage::Programs;
use hieronymus_truth::verdict::Verdict;
use hieronymus_truth::{folder, in_threads, judge, judge_all, pairs, shrink};
use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

/// Holds the profiler's figures to the simulator's truth, on programs that are drawn at random.
#[derive(Parser)]
#[command(bin_name = "cargo xtask truth")]
struct Options {
    /// The first seed
    #[arg(long, value_name = "SEED", default_value_t = 1)]
    first: u64,
    /// How many seeds in a row
    #[arg(long, value_name = "N", default_value_t = 100)]
    seeds: u64,
    /// Leave out the seeds that have another theme
    #[arg(long, value_name = "NAME")]
    theme: Option<String>,
    /// Leave out the seeds that are profiled without this option, such as memory
    #[arg(long, value_name = "OPTION")]
    with: Option<String>,
    /// Judge the scenario in this folder, which a failure has left, instead of seeds
    #[arg(long, value_name = "DIR", conflicts_with_all = ["first", "seeds", "theme"])]
    again: Option<PathBuf>,
    /// Judge diff instead, on five pairs of builds for each seed
    #[arg(long, conflicts_with_all = ["again", "theme", "shrink", "check", "keep"])]
    pairs: bool,
    /// Keep the pairs' recordings in this folder, and use those that it has
    #[arg(long, value_name = "DIR", requires = "pairs")]
    recordings: Option<PathBuf>,
    /// Check the hieronymus, hieronymus-host and Libs of another build
    #[arg(long, value_name = "DIR")]
    programs: Option<PathBuf>,
    /// Shrink so many failures, each of another check
    #[arg(long, value_name = "N", default_value_t = 1)]
    shrink: usize,
    /// Shrink only the failures of this check, such as functions.self
    #[arg(long, value_name = "CHECK")]
    check: Option<String>,
    /// Also leave a folder for each failure that is not shrunk
    #[arg(long)]
    keep: bool,
    /// How many seeds at a time [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
}

fn main() -> ExitCode {
    match run(&Options::parse()) {
        Ok(passes) => ExitCode::from(u8::from(!passes)),
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

fn run(options: &Options) -> Result<bool> {
    let programs = Programs::find(options.programs.as_deref())?;
    let jobs = options
        .jobs
        .map_or_else(std::thread::available_parallelism, Ok)?;
    let seeds = options.first..options.first.saturating_add(options.seeds);
    if options.pairs {
        return judge_pairs(&Vec::from_iter(seeds), options, &programs, jobs.get());
    }
    let seeds = seeds.map(Scenario::of_seed);
    let scenarios = match &options.again {
        Some(path) => vec![folder::load(path)?],
        None => {
            let seeds = seeds.filter(|it| {
                options
                    .with
                    .iter()
                    .all(|with| it.run.option(with).is_some())
            });
            Vec::from_iter(seeds.filter(|it| options.theme.iter().all(|theme| *theme == it.theme)))
        }
    };
    anyhow::ensure!(!scenarios.is_empty(), "no seed is left to judge");
    let (mut pool, mut failures) = (Pool::default(), BTreeMap::new());
    judge_all(&scenarios, &programs, jobs.get(), |scenario, verdict| {
        pool.add(&verdict);
        print_faults(scenario, &verdict);
        let mut checks = verdict.faults.iter().map(|fault| fault.check.clone());
        if !verdict.faults.is_empty() {
            let wanted = checks.find(|it| options.check.iter().all(|check| check == it));
            failures.insert(scenario.seed, (scenario.clone(), wanted));
        }
    });
    println!(
        "\n{pool}\n{} of {} seeds pass.",
        scenarios.len() - failures.len(),
        scenarios.len()
    );
    if !pool.passes() {
        println!("Over all seeds, the errors that are marked above are wrong.");
    }

    let mut shrunk = Vec::new();
    for (scenario, check) in failures.values() {
        let path = hieronymus_tests::target_dir().join(format!("truth/{}", scenario.seed));
        if let Some(check) = check
            .as_ref()
            .filter(|it| shrunk.len() < options.shrink && !shrunk.contains(it))
        {
            shrunk.push(check);
            println!("\nShrinking seed {} while {check} fails.", scenario.seed);
            let fails = |it: &Scenario| {
                judge(it, &programs)
                    .faults
                    .iter()
                    .any(|it| it.check == *check)
            };
            let smallest = shrink::shrink(scenario.clone(), fails);
            print_faults(&smallest, &folder::save(&smallest, &programs, &path)?);
            println!("It is in {}.", path.display());
        } else if options.keep {
            folder::save(scenario, &programs, &path)?;
        }
    }
    Ok(failures.is_empty() && pool.passes())
}

fn judge_pairs(seeds: &[u64], options: &Options, programs: &Programs, jobs: usize) -> Result<bool> {
    let temporary = tempfile::tempdir()?;
    let folder = options.recordings.as_deref().unwrap_or(temporary.path());
    std::fs::create_dir_all(folder)?;
    let (mut tally, mut errors) = (pairs::Tally::default(), 0);
    let judge = |&seed: &u64| pairs::judge(seed, programs, folder);
    in_threads(seeds, jobs, judge, |seed, judged| match judged {
        Ok(pairs) => {
            pairs.iter().for_each(|pair| tally.add(pair));
            (pairs.iter().filter(|it| !it.is_right())).for_each(|pair| println!("{pair}"));
        }
        Err(error) => {
            errors += 1;
            println!("seed {seed}: {error:#}");
        }
    });
    println!("\n{tally}");
    Ok(errors == 0 && tally.passes())
}

/// Prints the first fault of each check.
fn print_faults(scenario: &Scenario, verdict: &Verdict) {
    let mut printed = Vec::new();
    for fault in &verdict.faults {
        if !printed.contains(&&fault.check) {
            printed.push(&fault.check);
            println!(
                "seed {} ({}) {}: {}",
                scenario.seed, scenario.theme, fault.check, fault.text
            );
        }
    }
}
