//! Writes the events of a run from a script of what happened in it.

use std::collections::HashMap;

use hieronymus_catalogs::English;
use hieronymus_recording::*;
use hieronymus_report::{Format, Options, Profile, RenderError, render};

/// Every function is this long, and each begins where the one before it ends.
pub const SIZE: u32 = 0x100;
pub const IDLE: &str = "kernel`?idle";

pub struct Script {
    pub events: Vec<Event>,
    pub names: Vec<Names>,
    pub now: Micros,
    pub status: Status,
    modules: Vec<String>,
    functions: HashMap<(usize, String), u32>,
    stacks: HashMap<(StackId, Frame), StackId>,
    tasks: u32,
    slot: Micros,
    next_sample: Micros,
    random: u64,
}

impl Script {
    pub fn new() -> Self {
        Self::with(|_| {})
    }

    pub fn with(change: impl FnOnce(&mut Run)) -> Self {
        let mut run = Run {
            machine: "AmigaOne X5000".into(),
            cpu: "P5020".into(),
            kernel: "54.57".into(),
            date: 0,
            source: Source::Monitor,
            unit: Unit::Time,
            rate: 1000,
            depth: 64,
            command: String::new(),
            waits: false,
            block_aligned: false,
            keeps_turns: None,
            forgotten: 0,
        };
        change(&mut run);
        Self {
            slot: 1_000_000 / Micros::from(run.rate),
            status: Status {
                rate: run.rate,
                ..Status::default()
            },
            events: vec![Event::Run(Box::new(run))],
            names: Vec::new(),
            now: 0,
            modules: Vec::new(),
            functions: HashMap::new(),
            stacks: HashMap::new(),
            tasks: 0,
            next_sample: 1,
            random: 1,
        }
    }

    pub fn random(&mut self, below: u64) -> u64 {
        self.random = self
            .random
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.random >> 33) % below
    }

    /// A process that runs the program of its name.
    pub fn program(&mut self, name: &str) -> TaskId {
        let process_id = 10 + self.tasks;
        self.task(Task {
            name: name.into(),
            program: format!("Work:{name}"),
            process_id,
            ..Task::default()
        })
    }

    pub fn role(&mut self, name: &str, role: TaskRole) -> TaskId {
        self.task(Task {
            name: name.into(),
            role,
            ..Task::default()
        })
    }

    pub fn task(&mut self, task: Task) -> TaskId {
        let id = TaskId(self.tasks);
        self.tasks += 1;
        self.events.push(Event::Task(Box::new(Task { id, ..task })));
        id
    }

    /// A frame from ``module`function``. `?name` has no name, `name@file` has a source file, and
    /// a library's other functions are public.
    pub fn frame(&mut self, text: &str, within: u32) -> Frame {
        let (path, function) = text.split_once('`').unwrap_or(("game", text));
        if path == "?" {
            return NoModule::ALL
                .iter()
                .find(|reason| reason.keyword() == function)
                .unwrap()
                .frame();
        }
        let is_library = path.contains(".library") || path == "kernel";
        let at = self
            .modules
            .iter()
            .position(|known| known == path)
            .unwrap_or(self.modules.len());
        let id = ModuleId(at as u32 + 1);
        if at == self.modules.len() {
            let kind = if path == "kernel" {
                ModuleKind::Kickstart
            } else {
                ModuleKind::File
            };
            let source = if is_library {
                NameSource::Interfaces
            } else {
                NameSource::SymbolTable
            };
            self.modules.push(path.into());
            self.names.push(Names {
                module: id,
                source,
                ..Names::default()
            });
            self.events.push(Event::Module(Box::new(Module {
                id,
                path: path.into(),
                kind,
                segments: vec![],
            })));
        }
        let names = &mut self.names[at];
        let start = *self
            .functions
            .entry((at, function.into()))
            .or_insert_with(|| {
                let (name, file) = function.split_once('@').unzip();
                let (name, kind) = match name.unwrap_or(function) {
                    name if name.starts_with('?') => ("", FunctionKind::Unnamed),
                    name if is_library => (name, FunctionKind::Public),
                    name => (name, FunctionKind::Symbol),
                };
                names.files.extend(file.map(String::from));
                let file = file.map(|_| names.files.len() as u32 - 1);
                let start = names.functions.len() as u32 * SIZE;
                names.functions.push(Function {
                    start,
                    size: SIZE,
                    kind,
                    name: name.into(),
                    file,
                });
                start
            });
        Frame {
            module: id,
            offset: start + within,
        }
    }

    /// The stack of frames that ` > ` separates, with its innermost at `within` its function.
    pub fn stack(&mut self, text: &str, within: u32) -> StackId {
        let frames: Vec<_> = text
            .split(" > ")
            .filter(|frame| !frame.is_empty())
            .collect();
        let mut callers = StackId::EMPTY;
        for (at, frame) in frames.iter().enumerate() {
            let call_site = |callee: &&str| callee.bytes().map(u32::from).sum::<u32>() * 4 % SIZE;
            let frame = self.frame(frame, frames.get(at + 1).map_or(within, call_site));
            let id = StackId(self.stacks.len() as u32 + 1);
            callers = *self.stacks.entry((callers, frame)).or_insert_with(|| {
                self.events.push(Event::Stack(Stack { id, callers, frame }));
                id
            });
        }
        callers
    }

    /// A task runs for a while, and is sampled at a random instant in each slot.
    pub fn run(&mut self, task: TaskId, stack: &str, time: Micros) {
        self.run_with(task, stack, time, 1, SampleFlags::empty());
    }

    pub fn run_with(
        &mut self,
        task: TaskId,
        stack: &str,
        time: Micros,
        weight: u32,
        flags: SampleFlags,
    ) {
        let end = self.now + time;
        while self.next_sample <= end {
            let within = self.random(8) as u32 * 4;
            let (stack, time) = (self.stack(stack, within), self.next_sample);
            self.events.push(Event::Sample(Sample {
                time,
                task,
                stack,
                weight,
                flags,
            }));
            self.status.ticks += 1;
            self.next_sample = time.div_ceil(self.slot) * self.slot + 1 + self.random(self.slot);
            if self.status.ticks.is_multiple_of(250) {
                self.report_status(time);
            }
        }
        self.now = end;
    }

    /// One sample for the `time` up to now.
    pub fn heavy(&mut self, task: TaskId, stack: &str, time: Micros, flags: SampleFlags) {
        let (stack, weight) = (self.stack(stack, 0), (time / self.slot) as u32);
        self.events.push(Event::Sample(Sample {
            time: self.now,
            task,
            stack,
            weight,
            flags,
        }));
    }

    /// Time passes with no samples.
    pub fn skip(&mut self, time: Micros) {
        self.now += time;
        self.next_sample += time;
    }

    pub fn mark(&mut self, kind: MarkKind) {
        self.events.push(Event::Mark(Mark {
            time: self.now,
            kind,
        }));
    }

    fn report_status(&mut self, time: Micros) {
        let status = Status {
            time,
            own_cost: self.status.ticks * 8,
            ..self.status
        };
        self.events.push(Event::Status(Box::new(status)));
    }

    pub fn finish(mut self) -> Recording {
        self.status.finished = true;
        self.report_status(self.now);
        self.events.extend(
            self.names
                .into_iter()
                .map(|names| Event::Names(Box::new(names))),
        );
        Recording(self.events)
    }
}

pub struct Recording(pub Vec<Event>);

impl Recording {
    pub fn profile(&self, options: &Options) -> Profile {
        let mut profile = Profile::new(options);
        self.0.iter().for_each(|event| profile.add(event.clone()));
        profile
    }

    pub fn try_report(&self, change: impl FnOnce(&mut Options)) -> Result<String, RenderError> {
        let mut options = Options::default();
        change(&mut options);
        let mut out = String::new();
        let result = render(
            &self.profile(&options),
            &options,
            &English,
            &mut out,
            &mut String::new(),
        );
        assert!(
            result.is_ok() || out.is_empty(),
            "an error comes before any output"
        );
        if options.format == Format::Text && !options.wide {
            assert!(out.lines().all(|line| line.chars().count() < 80), "{out}");
        }
        result.map(|()| out)
    }

    pub fn report(&self, change: impl FnOnce(&mut Options)) -> String {
        self.try_report(change).unwrap()
    }

    /// The report as JSON, with every row unless `change` sets `top`.
    pub fn json(&self, change: impl FnOnce(&mut Options)) -> serde_json::Value {
        let text = self.report(|options| {
            (options.format, options.top) = (Format::Json, Format::Json.usual_top());
            change(options);
        });
        serde_json::from_str(&text).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
    }

    /// The folded lines, sorted.
    pub fn folded(&self, change: impl FnOnce(&mut Options)) -> Vec<String> {
        let text = self.report(|options| {
            options.format = Format::Folded;
            change(options);
        });
        let mut lines: Vec<_> = text.lines().map(String::from).collect();
        lines.sort();
        lines
    }

    /// The file, flushed at each status.
    pub fn encode(&self) -> Vec<u8> {
        let (mut encoder, mut bytes) = (Encoder::new(), Vec::new());
        for event in &self.0 {
            encoder.add(event);
            if matches!(event, Event::Status(_)) {
                bytes.extend(encoder.take());
            }
        }
        bytes.extend(encoder.take());
        bytes
    }

    pub fn decode(bytes: &[u8]) -> (Self, Vec<Warning>) {
        let (mut decoder, mut events) = (Decoder::new(), Vec::new());
        decoder
            .feed(bytes, &mut |event| events.push(event))
            .unwrap();
        decoder.finish(&mut |event| events.push(event)).unwrap();
        (Self(events), decoder.take_warnings())
    }
}

/// The text with single spaces between its words, so that a test need not know where lines break.
pub fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Asserts that a report has these lines in this order, whatever the spaces in them.
#[track_caller]
pub fn assert_rows(report: &str, rows: &[&str]) {
    let mut lines = report.lines().map(words);
    for row in rows {
        assert!(lines.any(|line| line == *row), "no `{row}` in:\n{report}");
    }
}
