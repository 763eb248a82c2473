//! Makes a failing scenario as small as it can be while the same check fails.

use crate::scenario::{Build, Ending, Scenario, Start, Step, View};

/// Each trial takes about a second.
const MOST_TRIALS: usize = 150;

pub fn shrink(mut scenario: Scenario, mut fails: impl FnMut(&Scenario) -> bool) -> Scenario {
    // After a success the same place has the next candidate, so the search goes on from there.
    let (mut place, mut has_shrunk) = (0, false);
    for _ in 0..MOST_TRIALS {
        let mut candidates = smaller(&scenario);
        if place >= candidates.len() {
            if !std::mem::take(&mut has_shrunk) || candidates.is_empty() {
                break;
            }
            place = 0;
        }
        let candidate = candidates.swap_remove(place);
        match fails(&candidate) {
            true => (scenario, has_shrunk) = (candidate, true),
            false => place += 1,
        }
    }
    scenario
}

/// The scenarios that are one step simpler, those that save most first.
fn smaller(scenario: &Scenario) -> Vec<Scenario> {
    let mut all = Vec::new();
    let mut offer = |change: &dyn Fn(&mut Scenario)| {
        let mut candidate = scenario.clone();
        change(&mut candidate);
        all.extend((candidate != *scenario).then_some(candidate));
    };
    for index in (1..scenario.tasks.len()).rev() {
        offer(&|it| _ = it.tasks.remove(index));
    }
    offer(&|it| it.run.quirks.clear());
    offer(&|it| {
        it.view = View {
            cut: it.view.cut,
            ..View::default()
        }
    });
    offer(&|it| it.build = Build::default());
    offer(&|it| it.build.flags.clear());
    offer(&|it| it.build.is_cpp = false);
    offer(&|it| it.build.symbols = Build::default().symbols);
    offer(&|it| it.run.machine = "x5000".into());
    offer(&|it| it.run.start = Start::Run);
    for index in 0..scenario.run.options.len() {
        offer(&|it| _ = it.run.options.remove(index));
    }
    for index in 0..scenario.run.quirks.len() {
        offer(&|it| _ = it.run.quirks.remove(index));
    }
    for (index, task) in scenario.tasks.iter().enumerate() {
        offer(&|it| it.tasks[index].ending = Ending::Never);
        for steps in fewer(&task.start_up) {
            offer(&|it| it.tasks[index].start_up = steps.clone());
        }
        for steps in fewer(&task.round) {
            offer(&|it| it.tasks[index].round = steps.clone());
        }
    }
    all
}

/// The lists that lack one step, or have its body in its place, at any depth.
fn fewer(steps: &[Step]) -> Vec<Vec<Step>> {
    let with =
        |index: usize, others: &[Step]| [&steps[..index], others, &steps[index + 1..]].concat();
    let mut all = Vec::from_iter((0..steps.len()).map(|index| with(index, &[])));
    for (index, step) in steps.iter().enumerate().filter(|it| !it.1.body.is_empty()) {
        all.push(with(index, &step.body));
        for body in fewer(&step.body) {
            all.push(with(index, &[step.kind.clone().around(body)]));
        }
    }
    all
}
