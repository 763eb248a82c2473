//! How much longer whole jobs take under the profiler.

use crate::runs::{by_source, profile};
use crate::table::{Measure, Results, Target, Unit};
use crate::workloads::{self, Workload};
use hieronymus_tests::{Guest, Run, Sim};

fn c(name: &str, body: &str) -> hieronymus_tests::Built {
    let source = format!("#include \"amiga.h\"\nint main(void) {{ {body} return 0; }}");
    Guest::c(name, &source).build()
}

/// A script of 100 commands of 5 ms each, against its time without the profiler.
pub fn script(results: &mut Results) {
    let (script, command) = (workloads::own("script"), c("cmd", "burn(500000);"));
    let sim = || Sim::new().install(&script).install(&command);
    let micros = |run: Run| -> f64 {
        let (_, rest) = run
            .stderr
            .split_once("took ")
            .expect("the script has ended");
        let number = rest
            .split_whitespace()
            .next()
            .and_then(|it| it.parse().ok());
        number.expect("a number follows")
    };
    let nap = c("nap", "IDOS->Delay(50);");
    let alone = micros(sim().start("script").program(&nap).run().success());
    let lost = by_source(|source| {
        let sim = sim().args(&format!("profile run=script source={source}"));
        1.0 - alone / micros(sim.run().success())
    });
    let name = "What a script of 100 commands of 5 ms loses";
    results.by_source(
        Measure::new(name, Unit::Percent, Target::AtMost(0.05)),
        lost,
    );
}

/// A busy program under `WAITS`, which follows every task.
pub fn waits(results: &mut Results) {
    const SECONDS: u32 = 10;
    let busy = Workload::program("one loop", &workloads::own("loop"), "");
    let figures = by_source(|source| {
        let sim = profile(&busy, source, 1000, SECONDS).args("waits format=json");
        let run = sim.truth().run().success();
        let report: serde_json::Value = serde_json::from_str(&run.stdout).expect("JSON");
        let lost = 1.0 - run.truth().total() as f64 / (f64::from(SECONDS) * 100e6);
        let stated = report["run"]["own_cost"].as_f64().expect("a share");
        (lost, (stated / lost - 1.0).abs())
    });
    let name = "What a busy program loses with `WAITS`";
    results.by_source(
        Measure::new(name, Unit::Percent, Target::AtMost(0.02)).timer_target(Target::None),
        figures.map(|(lost, _)| lost),
    );
    let name = "… and how far the stated cost is from that";
    results.by_source(
        Measure::new(name, Unit::Percent, Target::AtMost(0.1)),
        figures.map(|(_, error)| error),
    );
}
