//! What a commit does to a program.

use super::program::{Form, Function, Program, SECONDS};
use fastrand::Rng;

/// What a planted change adds to the job, in seconds.
const PLANTED: f64 = 0.05 * SECONDS;

#[derive(Clone, Copy, PartialEq)]
pub enum Time {
    Running,
    Waiting,
    /// In calls of `Read`.
    Calls,
}

impl Time {
    fn of(self, function: &mut Function) -> &mut f64 {
        match self {
            Self::Running => &mut function.running,
            Self::Waiting => &mut function.waiting,
            Self::Calls => &mut function.reading,
        }
    }
}

/// A change that makes the job slower.
#[derive(Clone)]
pub struct Plant {
    pub time: Time,
    /// The one function that has it; `None` if all have.
    pub function: Option<usize>,
}

/// Adds to one kind of time that the program has.
pub fn plant(rng: &mut Rng, program: &mut Program) -> Plant {
    let sum = |program: &mut Program, time: Time| -> f64 {
        program.functions.iter_mut().map(|it| *time.of(it)).sum()
    };
    let mut times = vec![Time::Running, Time::Waiting, Time::Calls];
    times.retain(|&time| sum(program, time) > 0.0);
    let time = times[rng.usize(..times.len())];
    let whole = sum(program, time);
    if rng.u8(0..3) == 0 {
        for function in &mut program.functions {
            *time.of(function) *= 1.0 + PLANTED / whole;
        }
        return Plant {
            time,
            function: None,
        };
    }
    // Half of the time a function is chosen by its weight: a change is hardest to see in a large one.
    let (by_weight, mut candidates) = (rng.bool(), Vec::new());
    for (index, function) in program.functions.iter_mut().enumerate() {
        let weight = *time.of(function);
        let weight = if by_weight || weight == 0.0 {
            weight
        } else {
            1.0
        };
        candidates.push((-rng.f64().ln() / weight, index));
    }
    candidates.sort_by(|a, b| a.0.total_cmp(&b.0));
    let index = candidates[0].1;
    *time.of(&mut program.functions[index]) += PLANTED;
    Plant {
        time,
        function: Some(index),
    }
}

/// Renames, inlines and reorders, changes signatures, and adds lambdas that take no time. The function
/// `kept` is still called, under its name, and so is a lambda's caller.
pub fn rebuild(rng: &mut Rng, program: &mut Program, kept: Option<usize>) {
    let [renamed, inlined, reordered, signed] =
        [(); 4].map(|()| [0.0, 0.1, 0.4, 1.0][rng.usize(..4)]);
    program.level = ["1", "2", "3", "s"][rng.usize(..4)];
    let kept = kept.map(|index| program.holder(index));
    for index in 0..program.functions.len() {
        let is_lambda = |&at: &usize| program.functions[at].form == Form::Lambda;
        if let Some(lambda) = program.functions[index]
            .callees
            .iter()
            .copied()
            .find(is_lambda)
        {
            let added = Function {
                running: 0.0,
                waiting: 0.0,
                reading: 0.0,
                is_zone: false,
                ..program.functions[lambda].clone()
            };
            let at = program.functions.len();
            program.functions.push(added);
            program.functions[index].callees.insert(0, at);
        }
        let function = &mut program.functions[index];
        if rng.f64() < reordered {
            rng.shuffle(&mut function.callees);
        }
        if function.form == Form::Lambda || kept == Some(index) {
            continue;
        }
        if rng.f64() < renamed {
            function.name = format!("g{index}_");
        }
        if rng.f64() < signed {
            function.form = Form::Called(2);
        }
        if rng.f64() < inlined {
            function.form = Form::Inlined;
        }
    }
}

impl Program {
    /// A function, or for a lambda the function that has its text and gives it its name.
    pub fn holder(&self, index: usize) -> usize {
        let is_lambda = self.functions[index].form == Form::Lambda;
        let caller = (self.functions.iter()).position(|it| it.callees.contains(&index));
        caller.filter(|_| is_lambda).unwrap_or(index)
    }
}
