//! Writes a recording of a made-up game, for benchmarks:
//! `synthetic SAMPLES FILE [FUNCTIONS [DEPTH [SEED]]]`.
//!
//! It has 1,000 samples and 60 vertical blanks and frames a second, four tasks, and by default 2,000
//! functions. Stacks are random walks of up to 15 frames down a call graph, so new ones keep coming
//! as in a real run. A greater depth puts a chain of calls below every walk.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;

use anyhow::{Context, Result, bail};
use hieronymus_recording::{
    Encoder, Event, Fingerprint, Frame, Function, LinkAddress, Mark, MarkKind, Module, ModuleId,
    ModuleKind, NameSource, Names, Run, Sample, SampleFlags, Section, Segment, Source, Stack,
    StackId, Status, Task, TaskId, Unit,
};

const GAME: ModuleId = ModuleId(1);
const TASKS: [&str; 4] = ["game", "audio", "loader", "network"];
const FUNCTION_BYTES: u32 = 256;
const DEEPEST: u32 = 14;
const FRAME_MICROS: u64 = 16_667;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [samples, path, shape @ ..] = &arguments[..] else {
        bail!("usage: synthetic SAMPLES FILE [FUNCTIONS [DEPTH [SEED]]]");
    };
    let samples: u64 = samples.parse().context("SAMPLES is a whole number")?;
    let mut file = File::create(path).with_context(|| format!("could not write {path}"))?;
    let number = |at: usize, default: u32| shape.get(at).map_or(Ok(default), |it| it.parse());
    let (functions, depth) = (number(0, 2000)?.max(4), number(1, DEEPEST + 1)?);
    let mut game = Game {
        functions,
        seed: number(2, 0)?.into(),
        ..Game::default()
    };
    for event in descriptions(functions, depth) {
        game.encoder.add(&event);
    }
    for level in DEEPEST + 1..depth {
        game.chain = game.push(game.chain, level % functions * FUNCTION_BYTES + 128);
    }
    for tick in 1..=samples {
        game.sample(tick);
        if tick % 1000 == 0 || tick == samples {
            game.encoder.add(&Event::Status(Box::new(Status {
                time: tick * 1000,
                ticks: tick,
                rate: 1000,
                finished: tick == samples,
                ..Status::default()
            })));
            file.write_all(&game.encoder.take())?;
        }
    }
    println!("{samples} samples, {} stacks", game.stacks.len());
    Ok(())
}

fn descriptions(functions: u32, depth: u32) -> Vec<Event> {
    let run = Run {
        machine: "Synthetic".into(),
        cpu: "none".into(),
        kernel: "0.0".into(),
        date: 0,
        source: Source::Monitor,
        unit: Unit::Time,
        rate: 1000,
        depth: depth.max(64),
        command: String::new(),
        waits: false,
        block_aligned: false,
        keeps_turns: None,
        forgotten: 0,
    };
    let module = Module {
        id: GAME,
        path: "game".into(),
        kind: ModuleKind::File,
        segments: vec![Segment {
            offset: 0,
            address: 0x7f00_0000,
            size: Some(functions * FUNCTION_BYTES),
            fingerprint: Fingerprint::default(),
        }],
    };
    let function = |index| Function {
        start: index * FUNCTION_BYTES,
        size: FUNCTION_BYTES,
        name: format!("function_{index}"),
        ..Function::default()
    };
    let names = Names {
        module: GAME,
        source: NameSource::SymbolTable,
        sections: vec![Section {
            offset: 0,
            size: functions * FUNCTION_BYTES,
            link_address: LinkAddress(0x0100_0000),
        }],
        functions: (0..functions).map(function).collect(),
        ..Names::default()
    };
    let task = |(id, name): (u32, &str)| Task {
        id: TaskId(id),
        name: name.into(),
        program: "game".into(),
        ..Task::default()
    };
    let mut events = vec![
        Event::Run(run.into()),
        Event::Module(module.into()),
        Event::Names(names.into()),
    ];
    events.extend(
        (0..)
            .zip(TASKS)
            .map(|entry| Event::Task(task(entry).into())),
    );
    events
}

#[derive(Default)]
struct Game {
    encoder: Encoder,
    stacks: HashMap<(StackId, u32), StackId>,
    functions: u32,
    /// The callers of every walk.
    chain: StackId,
    seed: u64,
    frames: u64,
}

impl Game {
    fn random(&mut self, below: u32) -> u32 {
        self.seed = self
            .seed
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.seed >> 33) as u32 % below
    }

    /// One of four choices, the first by far the likeliest.
    fn skewed(&mut self) -> u32 {
        [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 2, 3][self.random(16) as usize]
    }

    fn push(&mut self, callers: StackId, offset: u32) -> StackId {
        let id = StackId(self.stacks.len() as u32 + 1);
        *self.stacks.entry((callers, offset)).or_insert_with(|| {
            let frame = Frame {
                module: GAME,
                offset,
            };
            self.encoder.add_stack(Stack { id, callers, frame });
            id
        })
    }

    fn sample(&mut self, tick: u64) {
        let time = tick * 1000 - u64::from(self.random(1000));
        if time / FRAME_MICROS > self.frames {
            self.frames += 1;
            for kind in [MarkKind::VerticalBlank, MarkKind::FrameEnd(TaskId(0))] {
                let time = self.frames * FRAME_MICROS;
                self.encoder.add(&Event::Mark(Mark { time, kind }));
            }
        }
        let task = self.skewed();
        let (mut function, mut stack) = (task, self.chain);
        for depth in 0..DEEPEST {
            if depth > 2 && self.random(4) == 0 {
                break;
            }
            let call = self.skewed();
            stack = self.push(stack, function * FUNCTION_BYTES + 16 * call);
            function = (function * 31 + call * 499 + 7) % self.functions;
        }
        let instruction = 16 + self.random(16);
        let stack = self.push(stack, function * FUNCTION_BYTES + 4 * instruction);
        self.encoder.add_sample(&Sample {
            time,
            task: TaskId(task),
            stack,
            weight: 1,
            flags: SampleFlags::empty(),
        });
    }
}
