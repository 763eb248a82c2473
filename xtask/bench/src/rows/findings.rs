//! Whether the findings on the real programs are true.

use crate::runs::{in_parallel, profile};
use crate::table::{Measure, Results, Table, Target, Unit};
use crate::workloads;
use hieronymus_tests::Run;

const SECONDS: u32 = 2;
/// The monitor and the timer source; the second machine also lacks the classic FPU.
const MACHINES: [(&str, &str); 2] = [("monitor", "x5000"), ("timer", "a1222")];
/// How far a finding's share may be from the truth.
const TOLERANCE: f64 = 0.04;

pub fn measure(results: &mut Results) {
    let programs = workloads::real(&["0", "2", "s"]);
    let cases = (programs.iter()).flat_map(|program| MACHINES.map(|machine| (program, machine)));
    let runs = in_parallel(cases, |(program, (source, machine))| {
        let sim = profile(program, source, 1000, SECONDS).machine(machine);
        let run = sim.truth().args("delay=1").run().success();
        (&program.title, machine, run)
    });
    let mut table = Table::new("Findings", &["Program", "Machine", "Finding"]);
    let (mut wrong, mut missed) = (0, 0);
    for (title, machine, run) in runs {
        let findings = run.findings();
        let is_found = findings
            .iter()
            .any(|it| it.contains("without optimisation"));
        missed += u32::from(title.ends_with("-O0") && !is_found);
        for finding in findings {
            wrong += u32::from(!is_true(&finding, title, machine, &run));
            let (evidence, _advice) = finding.rsplit_once(": ").unwrap_or_default();
            table.add([title, machine, evidence].map(String::from));
        }
    }
    for (name, count) in [
        ("False findings on the real programs", wrong),
        ("… and `-O0` builds that were not found", missed),
    ] {
        let measure = Measure::new(name, Unit::Count, Target::AtMost(0.0));
        results.single(measure, count.into());
    }
    results.detail(table);
}

/// None of these programs polls or holds `Forbid()`, and only Box2D computes with floats.
fn is_true(finding: &str, title: &str, machine: &str, run: &Run) -> bool {
    if let Some((phase, rest)) = finding.split_once("The C library's ") {
        let share = rest.split([' ', '%']).nth(2).and_then(|it| it.parse().ok());
        let function = rest.rsplit("CALLERS=").next().unwrap_or_default();
        let function = function.split(' ').next().unwrap_or_default();
        let truth = run.truth().total_share(&function.replace('/', "`"));
        // The truth is of the whole run, which must hold what a phase is said to have.
        let ends = Vec::from_iter(phase.split(' ').filter_map(|it| it.parse::<f64>().ok()));
        return share.is_some_and(|share: f64| match ends[..] {
            [from, until] => {
                share / 100.0 * (until - from) / f64::from(SECONDS) < truth + TOLERANCE
            }
            _ => (share / 100.0 - truth).abs() < TOLERANCE,
        });
    }
    finding.contains("without optimisation") && title.ends_with("-O0")
        || finding.contains("floating-point") && title.starts_with("Box2D") && machine == "a1222"
}
