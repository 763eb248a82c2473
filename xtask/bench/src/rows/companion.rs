//! `hieronymus-host` on a long recording.

use crate::pc::Pc;
use crate::table::{Measure, Results, Target, Unit};
use std::collections::BTreeMap;
use std::process::Command;

const SAMPLES: [&str; 2] = ["600000", "6000000"];
const REPEATS: usize = 5;

pub fn measure(results: &mut Results) {
    let pc = Pc::build();
    let (drawer, host) = (&pc.drawer, pc.program("hieronymus-host"));
    let [short, long] = SAMPLES.map(|samples| {
        pc.synthetic(&format!("{samples} {samples}"));
        pc.usage(&host, &format!("report {samples}"), REPEATS)
    });
    let mut add =
        |name: &str, unit, target, value| results.single(Measure::new(name, unit, target), value);
    add(
        "`report` of 6 million samples on the PC, memory",
        Unit::Megabytes,
        Target::Under(200e6),
        long.bytes,
    );
    add("… seconds of CPU", Unit::Fine, Target::None, long.seconds);
    add(
        "… against 600,000 samples",
        Unit::Times,
        Target::AtMost(12.0),
        long.seconds / short.seconds,
    );

    let mut view = Command::new(&host);
    drawer
        .run(view.args(["view", SAMPLES[1], "-o", "page.html"]))
        .success();
    add(
        "`view` of the same, size",
        Unit::Megabytes,
        Target::None,
        drawer.read("page.html").len() as f64,
    );
    let mut steps = BTreeMap::<_, Vec<f64>>::new();
    for _ in 0..REPEATS {
        let mut browse = Command::new(pc.program("examples/browse"));
        let run = drawer.run(browse.arg("page.html")).success();
        for (order, step) in run.stdout.lines().enumerate() {
            let (name, millis) = step.split_once('\t').expect("a step has a time");
            let times = steps.entry((order, name.to_owned())).or_default();
            times.push(millis.parse().expect("a time is a number"));
        }
    }
    for ((_, name), mut times) in steps {
        times.sort_by(f64::total_cmp);
        add(
            &format!("… seconds for Chromium to {name}"),
            Unit::Fine,
            match name.as_str() {
                "open" => Target::AtMost(3.0),
                "select" => Target::AtMost(0.3),
                _ => Target::None,
            },
            times[REPEATS / 2] / 1e3,
        );
    }
}
