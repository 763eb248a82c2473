//! Runs a release build of the PC's programs, and measures their CPU time and memory.

use crate::runs::{cargo, output_of};
use hieronymus_tests::{Drawer, target_dir};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// GNU time gives the peak memory, and bash the CPU time, which it has to the millisecond.
const TIMED: &str = r#"TIMEFORMAT='%3U %3S'
    { time command time --quiet --output=memory --format=%M "$@" 2>&3; } 3>&2 2>seconds"#;

pub struct Pc {
    pub drawer: Drawer,
}

#[derive(Clone, Copy)]
pub struct Usage {
    /// Of the CPU, for the user and the system.
    pub seconds: f64,
    /// The peak of resident memory.
    pub bytes: f64,
    /// The size of the standard output.
    pub written: f64,
}

impl Pc {
    pub fn build() -> Self {
        let build = "build --quiet --release -p hieronymus-host --bins --examples";
        output_of(&mut cargo(build));
        Self {
            drawer: Drawer::new(),
        }
    }

    pub fn program(&self, name: &str) -> PathBuf {
        target_dir().join("release").join(name)
    }

    /// Writes a recording, by the arguments of `host/examples/synthetic.rs`.
    pub fn synthetic(&self, arguments: &str) {
        let mut synthetic = Command::new(self.program("examples/synthetic"));
        (self.drawer.run(synthetic.args(arguments.split(' ')))).success();
    }

    pub fn size(&self, file: &str) -> f64 {
        let metadata = fs::metadata(self.drawer.path(file));
        metadata.expect("the file has been written").len() as f64
    }

    /// The median of some runs, by their time. The output is left in the file `out`. A last word
    /// `<FILE` sends that file to the address on which the program says that it listens.
    pub fn usage(&self, program: &Path, line: &str, repeats: usize) -> Usage {
        let mut usages = Vec::from_iter((0..repeats).map(|_| self.run(program, line)));
        usages.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        usages[repeats / 2]
    }

    fn run(&self, program: &Path, line: &str) -> Usage {
        let (line, stream) = line
            .split_once(" <")
            .map_or((line, None), |it| (it.0, Some(it.1)));
        let mut bash = Command::new("bash");
        (bash.args(["-c", TIMED, "bash"]).arg(program)).args(line.split(' '));
        bash.current_dir(self.drawer.root())
            .env("HIERONYMUS_CACHE", self.drawer.cache())
            .stdout(File::create(self.drawer.path("out")).expect("a new file"))
            .stderr(Stdio::piped());
        let mut child = bash.spawn().expect("bash starts");
        let mut notes = Vec::new();
        for note in BufReader::new(child.stderr.take().expect("a pipe")).lines() {
            let note = note.expect("notes are text");
            if let Some((file, rest)) = stream.zip(note.strip_prefix("Listening on ")) {
                let address = rest.split(". ").next().unwrap_or_default();
                let sent = TcpStream::connect(address)
                    .and_then(|mut it| it.write_all(&self.drawer.read(file)));
                sent.expect("the stream is taken");
            }
            notes.push(note);
        }
        let code = child.wait().expect("bash ends").code();
        // `diff` returns 1 for a slower run.
        let is_verdict = code == Some(1) && line.starts_with("diff");
        assert!(code == Some(0) || is_verdict, "{line}: {notes:#?}");
        let sum = |file: &str| -> f64 {
            let text = String::from_utf8_lossy(&self.drawer.read(file)).replace(',', ".");
            let figure = |it: &str| it.parse::<f64>().expect("time gives numbers");
            text.split_whitespace().map(figure).sum()
        };
        Usage {
            seconds: sum("seconds"),
            bytes: sum("memory") * 1024.0,
            written: self.size("out"),
        }
    }
}
