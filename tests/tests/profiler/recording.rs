//! `TO=`, `STREAM=` and `hieronymus report`.

use std::io::Read;
use std::net::TcpListener;
use std::thread;

use hieronymus_tests::{Drawer, Sim};

use crate::guests::{assert_near, c, header, spinner};

pub fn loopback() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let stream = format!("stream={}", listener.local_addr().unwrap());
    (listener, stream)
}

pub fn read_all(listener: &TcpListener) -> Vec<u8> {
    let mut bytes = Vec::new();
    listener
        .accept()
        .unwrap()
        .0
        .read_to_end(&mut bytes)
        .unwrap();
    bytes
}

#[test]
fn report_prints_what_the_live_run_printed() {
    for view in [
        "top=20",
        "format=folded",
        "tree",
        "binary=game callers=raster.library",
        "lines",
        "spikes",
    ] {
        let live = Sim::new()
            .args("profile duration=1.5 to=demo.rec")
            .args(view)
            .run()
            .success();
        assert_eq!(
            live.drawer
                .sim()
                .args("report demo.rec")
                .args(view)
                .run()
                .success()
                .stdout,
            live.stdout
        );
    }
}

#[test]
fn a_recording_opens_without_its_programs() {
    let live = Sim::new()
        .install(&spinner("busy").build())
        .start("busy")
        .args("profile duration=0.3 to=busy.rec")
        .run()
        .success();
    let elsewhere = Sim::new()
        .file("busy.rec", live.drawer.read("busy.rec"))
        .args("report busy.rec");
    assert_eq!(
        elsewhere.run().success().prints("busy_work").stdout,
        live.stdout
    );
}

#[test]
fn a_time_range_shows_the_loading_phase_alone() {
    let source =
        "NOINLINE void load(void) { burn(40000000); } NOINLINE void play(void) { burn(60000000); }
        int main(void) { load(); play(); return 0; }";
    let drawer = Sim::new()
        .install(&c("phases", source).build())
        .args("profile run=phases to=x.rec")
        .run()
        .success()
        .drawer;
    let range = |range| {
        drawer
            .sim()
            .args("report x.rec binary=phases format=folded")
            .args(range)
            .run()
    };
    assert!(
        range("until=0.35")
            .success()
            .folded()
            .self_share("phases`load")
            > 0.98
    );
    assert!(
        range("from=0.5 until=0.9")
            .success()
            .folded()
            .self_share("phases`play")
            > 0.99
    );
    range("from=2 until=1")
        .returns(10)
        .notes("FROM is not before UNTIL");
}

/// A drawer in which `cut.rec` is the first `quarters` of a recording of the demo.
fn with_cut_recording(quarters: usize) -> Drawer {
    let drawer = Sim::new()
        .args("profile duration=2 to=demo.rec")
        .run()
        .success()
        .drawer;
    let whole = drawer.read("demo.rec");
    drawer.write("cut.rec", &whole[..whole.len() * quarters / 4]);
    drawer
}

#[test]
fn a_recording_that_was_cut_off_is_named_from_the_files() {
    let drawer = with_cut_recording(3);
    drawer
        .sim()
        .args("report cut.rec")
        .run()
        .success()
        .notes("cut.rec")
        .prints("bake_lights");
}

#[test]
fn other_files_are_told_apart() {
    let report = |bytes: &[u8]| {
        Sim::new()
            .file("x.rec", bytes)
            .args("report x.rec")
            .run()
            .returns(10)
    };
    report(b"").notes("empty");
    report(b"Dear diary, today I profiled nothing.").notes("not a");
    Sim::new()
        .args("report lost.rec")
        .run()
        .returns(10)
        .notes("object not found");
}

#[test]
fn a_run_that_fails_to_start_replaces_no_file() {
    let drawer = Drawer::new();
    drawer.write("old.rec", "precious");
    for (arguments, code) in [("run=gaem", 10), ("samples=0", 10), ("source=monitor", 20)] {
        for file in ["to=old.rec", "to=new.rec"] {
            drawer
                .sim()
                .machine("sam440")
                .args("profile")
                .args(file)
                .args(arguments)
                .run()
                .returns(code);
        }
    }
    assert_eq!(drawer.read("old.rec"), b"precious");
    assert!(!drawer.path("new.rec").exists());
}

#[test]
fn a_slow_disk_loses_no_sample() {
    let run = Sim::new()
        .quirk("slow-disk")
        .args("profile duration=2 samples=10000 to=demo.rec")
        .run()
        .success();
    let samples = header(&run);
    assert_near("the samples", samples.samples, 20_000.0, 200.0);
    assert_eq!(samples.lost, 0.0);
    assert_eq!(
        run.drawer
            .sim()
            .args("report demo.rec")
            .run()
            .success()
            .stdout,
        run.stdout
    );
}

#[test]
fn a_full_disk_is_reported_and_the_report_still_printed() {
    let run = Sim::new()
        .option("--disk-space", 20_000)
        .args("profile duration=2 samples=10000 to=demo.rec")
        .run()
        .success();
    run.notes("The recording in demo.rec ends here")
        .notes("full")
        .prints("bake_lights");
}

#[test]
fn a_stream_has_the_same_bytes_as_the_file() {
    let (listener, stream) = loopback();
    let reader = thread::spawn(move || read_all(&listener));
    let run = Sim::new()
        .args("profile duration=1 to=demo.rec")
        .args(&stream)
        .run()
        .success();
    assert!(reader.join().unwrap() == run.drawer.read("demo.rec"));
}

#[test]
fn a_refused_or_dropped_connection_is_reported_and_the_report_still_printed() {
    let (listener, stream) = loopback();
    let closer = thread::spawn(move || drop(listener.accept()));
    Sim::new()
        .args("profile duration=3")
        .args(&stream)
        .run()
        .success()
        .notes("was dropped")
        .prints("bake_lights");
    closer.join().unwrap();
    Sim::new()
        .args("profile duration=1")
        .args(&stream)
        .run()
        .success()
        .notes("was refused")
        .prints("bake_lights");
}

#[test]
fn the_pc_prints_what_the_amiga_printed() {
    let live = Sim::new()
        .args("profile duration=1 to=demo.rec")
        .run()
        .success();
    assert_eq!(
        live.drawer.host(["report", "demo.rec"]).success().stdout,
        live.stdout
    );
    let folded = live
        .drawer
        .sim()
        .args("report demo.rec format=folded")
        .run()
        .success();
    let exported = ["export", "demo.rec", "--format", "folded", "-o", "-"];
    assert_eq!(live.drawer.host(exported).success().stdout, folded.stdout);
}

#[test]
fn the_pc_names_a_crashed_machines_recording_with_its_system_libraries() {
    let drawer = with_cut_recording(2);
    let game = hieronymus_tests::guest_file("game");
    let report = drawer.host([
        "report",
        "cut.rec",
        "--top",
        "0",
        "--symbols",
        game.to_str().unwrap(),
    ]);
    report
        .success()
        .notes("cut.rec")
        .prints("draw_floor")
        .prints("CopyMem");
}

#[test]
fn a_serial_line_gets_the_whole_recording_or_counts_what_it_lacks() {
    let send = |rate: &str| {
        let drawer = Drawer::new();
        let sim = drawer
            .write("line", "")
            .sim()
            .option("--serial", drawer.path("line").display());
        let live = sim
            .args("profile duration=4")
            .arg("to=SER:115200/8N1/FLOW=NONE")
            .args(rate)
            .run()
            .success();
        (drawer.sim().args("report line").run().success(), live)
    };
    let (received, live) = send("samples=1000");
    assert_eq!(received.stdout, live.stdout);

    let (received, live) = send("samples=20000");
    let (sent, taken) = (header(&received), header(&live.notes("was too slow")));
    assert_eq!(taken.lost, 0.0);
    assert!(sent.lost > 1000.0, "{}", received.stdout);
    assert_eq!(sent.samples + sent.lost, taken.samples);
}

/// A machine that freezes sends no more, so what has come by then shows how late samples are.
#[test]
fn a_socket_has_each_sample_within_a_second() {
    let (listener, stream) = loopback();
    let reader = thread::spawn(move || read_all(&listener));
    let drawer = Sim::new()
        .timeout(2.0)
        .args("profile")
        .args(&stream)
        .run()
        .returns(70)
        .drawer;
    drawer.write("sent.rec", reader.join().unwrap());
    let samples = header(&drawer.sim().args("report sent.rec").run().success()).samples;
    assert_near("the samples of two seconds", samples, 1750.0, 250.0);
}
