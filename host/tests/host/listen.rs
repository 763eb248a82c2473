//! `listen`, on a loopback socket and on a pseudo-terminal.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStderr, ChildStdout, Command, Stdio};

use hieronymus_tests::Drawer;
use serialport::{SerialPort, TTYPort};

use crate::script::Script;
use crate::{command, host, row};

struct Listener {
    child: Child,
    out: BufReader<ChildStdout>,
    notes: BufReader<ChildStderr>,
    /// The address or port that it listens on.
    place: String,
}

/// Reads up to a line that holds `text`, and gives that line.
fn wait_for(stream: &mut impl BufRead, text: &str) -> String {
    let found = stream
        .lines()
        .map(Result::unwrap)
        .find(|line| line.contains(text));
    found.unwrap_or_else(|| panic!("the stream ended without {text:?}"))
}

impl Listener {
    fn start(drawer: &Drawer, arguments: &str) -> Self {
        let mut listen = command(&format!("listen {arguments}"));
        listen
            .current_dir(drawer.root())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = listen.spawn().unwrap();
        let mut notes = BufReader::new(child.stderr.take().unwrap());
        let line = wait_for(&mut notes, "Listening on");
        Self {
            out: BufReader::new(child.stdout.take().unwrap()),
            place: row(&line, "on")[2].trim_end_matches('.').into(),
            notes,
            child,
        }
    }

    fn connect(&self) -> TcpStream {
        TcpStream::connect(&self.place).unwrap()
    }

    fn interrupt(&self) {
        let kill = format!("kill -INT {}", self.child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }

    /// The return code, and the rest of the output and of the notes.
    fn finish(mut self) -> (i32, String) {
        let mut text = String::new();
        self.out.read_to_string(&mut text).unwrap();
        self.notes.read_to_string(&mut text).unwrap();
        (self.child.wait().unwrap().code().unwrap(), text)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // It still runs only if the test has failed.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn a_stream_is_shown_while_it_comes_and_then_saved_and_reported() {
    let script = Script::usual();
    let (drawer, [during, after]) = (script.drawer(), script.parts());
    drawer.write("stream.rec", "an earlier one");
    let mut listener = Listener::start(&drawer, "--port 0 --interval 0.05 --symbols build");
    assert!(listener.place.starts_with("127.0.0.1:"));
    listener
        .connect()
        .write_all(b"GET / HTTP/1.0\r\n\r\n")
        .unwrap();
    wait_for(&mut listener.notes, "not a recording");

    let mut amiga = listener.connect();
    amiga.write_all(&during).unwrap();
    assert_eq!(
        row(&wait_for(&mut listener.out, "draw"), "draw").last(),
        Some(&"(game)")
    );
    amiga.write_all(&after).unwrap();
    drop(amiga);
    let (code, text) = listener.finish();
    assert_eq!(code, 0, "{text}");
    assert!(
        text.contains(&host(&drawer, "report run.rec --symbols build").stdout),
        "{text}"
    );
    assert_eq!(drawer.read("stream-2.rec"), script.bytes());
    assert_eq!(drawer.read("stream.rec"), b"an earlier one");
}

#[test]
fn ctrl_c_keeps_what_has_come_and_replaces_nothing_before_that() {
    let script = Script::usual();
    let drawer = script.drawer();
    for file in ["run.rec", "new.rec"] {
        let listener = Listener::start(&drawer, &format!("--port 0 -o {file}"));
        listener.interrupt();
        assert_eq!(listener.finish().0, 5);
    }
    assert_eq!(drawer.read("run.rec"), script.bytes());
    assert!(!drawer.path("new.rec").exists());

    let mut listener = Listener::start(&drawer, "--port 0 --interval 0.05 -o run.rec");
    let taken = format!(
        "listen --port {}",
        listener.place.rsplit(':').next().unwrap()
    );
    host(&drawer, &taken)
        .returns(10)
        .notes("try another --port");
    let mut short = Script::new();
    short.spend("main;Delay", 100);
    let mut amiga = listener.connect();
    amiga.write_all(&short.parts()[0]).unwrap();
    wait_for(&mut listener.out, "Delay");
    listener.interrupt();
    let (code, text) = listener.finish();
    assert!(
        code == 0 && text.contains("was cut off") && text.contains("100 taken"),
        "{text}"
    );
    assert_eq!(drawer.read("run.rec"), short.parts()[0]);
}

#[test]
fn a_serial_line_may_begin_with_noise_and_never_close() {
    let script = Script::usual();
    let drawer = Drawer::new();
    let (mut amiga, line) = TTYPort::pair().unwrap();
    amiga
        .set_timeout(std::time::Duration::from_secs(60))
        .unwrap();
    let listener = Listener::start(
        &drawer,
        &format!("--serial {} -o line.rec", line.name().unwrap()),
    );
    amiga
        .write_all(b"[kernel] HIER is some debug output\r\n")
        .unwrap();
    amiga.write_all(&script.bytes()).unwrap();
    let (code, text) = listener.finish();
    assert!(code == 0 && text.contains("draw"), "{text}");
    assert_eq!(drawer.read("line.rec"), script.bytes());

    host(&drawer, "listen --serial no-such-port")
        .returns(10)
        .notes("Could not open the serial port");
    host(&drawer, "listen --port 0 -o no/such/file")
        .returns(10)
        .notes("Could not write no/such/file");
}

/// A run that is cut off while sampling, as by a crash.
fn crashed_run() -> Vec<u8> {
    let mut script = Script::new();
    script.spend("main;Delay", 100);
    let [during, _] = script.parts();
    during
}

#[test]
fn the_run_after_a_crash_gets_a_file_of_its_own() {
    let (script, drawer) = (Script::usual(), Drawer::new());
    drawer.write("game.rec", "my notes");
    let mut listener = Listener::start(&drawer, "--port 0 --interval 0.05 -o game.rec");
    let mut dead = listener.connect();
    dead.write_all(&crashed_run()).unwrap();
    wait_for(&mut listener.out, "Delay");
    listener.connect().write_all(&script.bytes()).unwrap();
    let (code, text) = listener.finish();
    assert!(code == 0 && text.contains("draw"), "{text}");
    assert!(text.contains("The earlier game.rec is now"), "{text}");
    assert_eq!(drawer.read("game.rec.old"), b"my notes");
    assert_eq!(drawer.read("game.rec"), crashed_run());
    assert_eq!(drawer.read("game-2.rec"), script.bytes());
}

#[test]
fn so_does_one_on_a_serial_line_after_half_a_chunk() {
    let (script, drawer) = (Script::usual(), Drawer::new());
    let (mut amiga, line) = TTYPort::pair().unwrap();
    amiga
        .set_timeout(std::time::Duration::from_secs(60))
        .unwrap();
    let listener = Listener::start(&drawer, &format!("--serial {}", line.name().unwrap()));
    let cut = [
        &crashed_run()[..],
        &script.bytes()[17..60],
        b"Kickstart\r\n",
    ]
    .concat();
    amiga.write_all(&cut).unwrap();
    amiga.write_all(&script.bytes()).unwrap();
    let (code, text) = listener.finish();
    assert!(code == 0 && text.contains("draw"), "{text}");
    assert!(drawer.read("stream.rec").starts_with(&cut));
    assert_eq!(drawer.read("stream-2.rec"), script.bytes());
}

#[test]
fn only_a_whole_stream_deletes_the_earlier_recording() {
    let script = Script::usual();
    let drawer = script.drawer();
    for (bytes, is_kept) in [(script.bytes(), false), (crashed_run(), true)] {
        let listener = Listener::start(&drawer, "--port 0 -o run.rec");
        listener.connect().write_all(&bytes).unwrap();
        assert_eq!(listener.finish().0, 0);
        assert_eq!(drawer.path("run.rec.previous").exists(), is_kept);
    }
    assert_eq!(drawer.read("run.rec.previous"), script.bytes());
}

#[test]
fn two_listeners_keep_both_streams() {
    let (first, mut second) = (Script::usual(), Script::new());
    second.spend("main;think", 100);
    for (options, has_earlier) in [
        ("", false),
        ("-o stream.rec", false),
        ("-o stream.rec", true),
    ] {
        let drawer = Drawer::new();
        if has_earlier {
            drawer.write("stream.rec", crashed_run());
        }
        let listeners = [(); 2].map(|()| Listener::start(&drawer, &format!("--port 0 {options}")));
        for (listener, script) in listeners.into_iter().zip([&first, &second]) {
            listener.connect().write_all(&script.bytes()).unwrap();
            assert_eq!(listener.finish().0, 0);
        }
        assert_eq!(drawer.read("stream.rec"), first.bytes());
        assert_eq!(drawer.read("stream-2.rec"), second.bytes());
        assert_eq!(drawer.root().read_dir().unwrap().count(), 2);
    }
}

#[test]
fn a_stream_that_is_still_being_saved_is_not_replaced() {
    let (script, drawer) = (Script::usual(), Drawer::new());
    let mut first = Listener::start(&drawer, "--port 0 --interval 0.05 -o game.rec");
    let mut silent = first.connect();
    silent.write_all(&crashed_run()).unwrap();
    wait_for(&mut first.out, "Delay");
    let second = Listener::start(&drawer, "--port 0 -o game.rec");
    second.connect().write_all(&script.bytes()).unwrap();
    assert_eq!(second.finish().0, 0);
    assert_eq!(drawer.read("game.rec"), crashed_run());
    assert_eq!(drawer.read("game-2.rec"), script.bytes());
}

#[test]
fn the_amiga_is_told_the_speed_of_the_serial_line() {
    let (_amiga, line) = TTYPort::pair().unwrap();
    let options = format!("--serial {} --baud 57600", line.name().unwrap());
    let mut listener = Listener::start(&Drawer::new(), &options);
    let advice = wait_for(&mut listener.notes, "On the Amiga");
    assert!(
        advice.ends_with("TO=\"SER:57600/8N1/FLOW=NONE\""),
        "{advice}"
    );
}
