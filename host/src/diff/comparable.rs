//! Why a difference between two sides may not be the change's doing.

use hieronymus_recording::Run;
use hieronymus_report::text::safe;

use super::basis::Basis;
use super::job::{Job, renamed_program};
use super::validity::{gap, return_code};
use crate::naming::has_symbols;

pub fn warnings(basis: &Basis) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut compare = |what: &str, of: fn(&Run) -> String| {
        let mut texts = basis
            .jobs()
            .filter_map(|job| Some(safe(&of(job.run.resolved.profile.run()?))));
        if let Some(first) = texts.next()
            && let Some(other) = texts.find(|it| *it != first)
        {
            warnings.push(format!("the {what} differ: \"{first}\" and \"{other}\"."));
        }
    };
    compare("machines", |run| format!("{}, {}", run.machine, run.cpu));
    compare("kernels", |run| run.kernel.clone());
    compare("sources", |run| format!("{:?}", run.source).to_lowercase());
    compare("RUN commands", |run| run.command.clone());
    if let Some([before, after]) = renamed_program(&basis.sides).map(|names| names.map(safe)) {
        warnings.push(format!(
            "the programs differ; {before} is taken for a build of {after}."
        ));
    }
    let is_named = |job: &Job| Some(job.program?.names.as_deref().is_some_and(has_symbols));
    let is_any_named = basis.jobs().any(|job| is_named(job) == Some(true));
    for job in basis.jobs() {
        let (name, status) = (job.name(), job.run.resolved.profile.status());
        if is_any_named && is_named(job) == Some(false) {
            warnings.push(format!(
                "the program has no names in {name}. Give its build with --symbols."
            ));
        }
        if status.lost > status.ticks / 100 && !basis.is_of_memory() {
            let lost = status.lost;
            warnings.push(format!(
                "{name} lost {lost} samples, so its amounts are too low, and the noise is wider."
            ));
        }
        if gap(job).is_some() {
            warnings.push(format!("{name} is not whole, so its amounts are too low."));
        } else if job.is_of_command() && job.run.timeline.command_end.is_none() {
            warnings.push(format!(
                "{name} does not say how its command ended, so a failure or a longer sleep goes \
                 unnoticed. Record it again with this release."
            ));
        }
    }
    if let Some(code) = basis.jobs().filter_map(return_code).find(|&code| code != 0) {
        warnings.push(format!("the command's return code is {code}."));
    }
    if !basis.has_frames && basis.jobs().any(|job| job.goes_on) {
        let [before, after] = basis.means(|job| job.run.resolved.profile.elapsed() as f64);
        let advice = match basis.is_of_memory() {
            true => "Record a fixed job with RUN=, or give marks as --from and --until.",
            false => "Record a fixed job with RUN=, or mark frames.",
        };
        warnings.push(match (after - before).abs() > before / 50.0 {
            true => format!("the runs differ in length, and the program went on. {advice}"),
            false => format!(
                "sampling ended while the program went on, so the runs may have done different \
                 amounts of work. {advice}"
            ),
        });
    }
    warnings
}
