//! A job of five seconds, drawn at random.

use fastrand::Rng;

/// The job's length in seconds, and the machine's instructions in one.
pub const SECONDS: f64 = 5.0;
pub const SPEED: f64 = 20e6;
/// About what a counted `Read` takes, in instructions.
pub const READ: f64 = 3300.0;
/// The ticks of `Delay` in a second.
pub const TICKS: f64 = 50.0;

#[derive(Clone)]
pub struct Program {
    /// Callers come before their callees. Each phase has the next few, and calls the first of them.
    pub functions: Vec<Function>,
    pub phases: Vec<Phase>,
    pub is_cpp: bool,
    /// What follows `-O`.
    pub level: &'static str,
}

#[derive(Clone)]
pub struct Phase {
    pub root: usize,
    pub rounds: u32,
    pub frames: Option<Frames>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Frames {
    Free,
    /// Each waits for the vertical blank.
    Locked,
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub form: Form,
    /// Each is called once for each of its own calls.
    pub callees: Vec<usize>,
    pub is_zone: bool,
    /// How often it runs in the whole job.
    pub calls: f64,
    /// Its own seconds in the whole job: running, asleep, and in calls of `Read`.
    pub running: f64,
    pub waiting: f64,
    pub reading: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// With so many parameters.
    Called(usize),
    Inlined,
    Lambda,
}

/// Between two numbers, and as likely in each decade.
fn spread(rng: &mut Rng, least: f64, most: f64) -> f64 {
    least * (most / least).powf(rng.f64())
}

impl Program {
    pub fn draw(rng: &mut Rng) -> Self {
        let mut program = Self {
            functions: Vec::new(),
            phases: Vec::new(),
            is_cpp: rng.bool(),
            level: "2",
        };
        let count = spread(rng, 4.0, 200.0) as usize;
        if rng.u8(0..5) < 3 {
            let rounds = spread(rng, 1.0, 4000.0) as u32;
            program.add_phase(rng, SECONDS, rounds, count, None);
            return program;
        }
        let [before, after] = [spread(rng, 0.1, 2.0), spread(rng, 0.01, 0.3)];
        let seconds = SECONDS - before - after;
        let (frames, rate) = match rng.bool() {
            true => (Frames::Locked, 60.0),
            false => (Frames::Free, spread(rng, 20.0, 200.0)),
        };
        let rounds = spread(rng, 1.0, 300.0) as u32;
        program.add_phase(rng, before, rounds, count / 4 + 2, None);
        program.add_phase(rng, seconds, (seconds * rate) as u32, count, Some(frames));
        program.add_phase(rng, after, 1, 2, None);
        program
    }

    fn add_phase(
        &mut self,
        rng: &mut Rng,
        seconds: f64,
        rounds: u32,
        count: usize,
        frames: Option<Frames>,
    ) {
        let (root, is_locked) = (self.functions.len(), frames == Some(Frames::Locked));
        self.phases.push(Phase {
            root,
            rounds,
            frames,
        });
        for index in root..root + count {
            self.functions.push(Function {
                name: format!("f{index}_"),
                form: Form::Called(1),
                callees: Vec::new(),
                is_zone: frames.is_some() && index < root + 4,
                calls: rounds.into(),
                running: spread(rng, 1.0, 300.0),
                waiting: 0.0,
                reading: 0.0,
            });
            if index != root {
                self.functions[rng.usize(root..index)].callees.push(index);
            }
        }
        self.vary_leaves(rng, root);

        // What part of the phase each kind of time has.
        let mut part = |is_possible: bool, least, most| match is_possible && rng.u8(0..5) < 2 {
            true => spread(rng, least, most),
            false => 0.0,
        };
        let (waiting, reading) = (part(frames.is_none(), 0.1, 0.6), part(true, 0.02, 0.15));
        let busy = if is_locked {
            spread(rng, 0.4, 0.7)
        } else {
            1.0
        };
        let functions = &mut self.functions[root..];
        let sum: f64 = functions.iter().map(|it| it.running).sum();
        for function in &mut *functions {
            function.running *= seconds * (busy - waiting - reading) / sum;
        }
        for _ in 0..3 {
            functions[rng.usize(..count)].waiting += seconds * waiting / 3.0;
            functions[rng.usize(..count)].reading += seconds * reading / 3.0;
        }
    }

    /// Some leaves of the last phase become lambdas, and some get a second caller.
    fn vary_leaves(&mut self, rng: &mut Rng, root: usize) {
        let all = root..self.functions.len();
        let (leaves, callers): (Vec<_>, Vec<_>) =
            all.partition(|&at| self.functions[at].callees.is_empty());
        for leaf in leaves {
            let caller = rng.choice(callers.iter().filter(|&&at| at < leaf).collect::<Vec<_>>());
            match (rng.u8(0..6), caller) {
                (0, Some(&caller)) => {
                    self.functions[caller].callees.push(leaf);
                    self.functions[leaf].calls *= 2.0;
                }
                (1 | 2, _) if self.is_cpp => self.functions[leaf].form = Form::Lambda,
                _ => {}
            }
        }
    }

    pub fn frames(&self) -> Option<&Phase> {
        self.phases.iter().find(|phase| phase.frames.is_some())
    }

    /// The running time of one frame, in seconds.
    pub fn frame_work(&self) -> f64 {
        let [_, frames, after] = &self.phases[..] else {
            return 0.0;
        };
        let functions = self.functions[frames.root..after.root].iter();
        functions.map(|it| it.running + it.reading).sum::<f64>() / f64::from(frames.rounds)
    }
}
