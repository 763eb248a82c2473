//! The demo runs on every machine, and each of its arguments has the effect that the manual uses.

use hieronymus_tests::{Drawer, MACHINES, Run, Sim, guest_file};
use std::fs;

/// The demo in the profiler's place, with its own copies of its files.
fn game(arguments: &str) -> Sim {
    let drawer = Drawer::new();
    for name in ["game", "game.dat", "Libs/raster.library"] {
        drawer.write(name, fs::read(guest_file(name)).unwrap());
    }
    let program = drawer.path("game");
    drawer
        .sim()
        .option("--program", program.display())
        .stats()
        .args(arguments)
}

fn seconds(run: &Run) -> f64 {
    run.stats()["seconds"].as_f64().unwrap()
}

#[test]
fn every_machine_draws_the_same_picture_at_sixty_frames_a_second() {
    let loading = seconds(&game("frames=0").run().success());
    let pictures = MACHINES.map(|machine| {
        let run = game("frames=30 shot=last.pgm").machine(machine).run();
        let run = run.success().prints("30 frames, 0 late");
        assert!(
            (seconds(&run) - loading - 0.5).abs() < 0.02,
            "{machine}: {}",
            seconds(&run)
        );
        run.drawer.read("last.pgm")
    });
    assert!(pictures.iter().all(|picture| *picture == pictures[0]));
    let shades: std::collections::BTreeSet<u8> = pictures[0].iter().copied().collect();
    assert!(shades.len() > 100);
}

#[test]
fn it_runs_until_ctrl_c() {
    let run = game("").break_at(1.0).run().success();
    assert!((1.0..1.05).contains(&seconds(&run)));
}

#[test]
fn slowload_takes_longer_to_load() {
    let [usual, slow] =
        ["frames=0", "frames=0 slowload"].map(|line| seconds(&game(line).run().success()));
    assert!(slow > 2.0 * usual, "{slow} against {usual}");
}

#[test]
fn hitch_loses_a_tenth_of_a_second_every_three() {
    let steady = game("frames=200").run().success().prints(" 0 late");
    let hitching = game("frames=200 hitch").run().success().prints(" 1 late");
    let lost = seconds(&hitching) - seconds(&steady);
    assert!((0.07..0.13).contains(&lost), "{lost}");
}

#[test]
fn fast_keeps_up_on_a_machine_where_the_usual_floor_cannot() {
    let on_slow_machine = |line| game(line).option("--mips", 60).run().success();
    on_slow_machine("frames=20").prints(" 20 late");
    on_slow_machine("frames=20 fast").prints(" 0 late");
}

#[test]
fn hang_deadlocks() {
    game("hang")
        .timeout(3.0)
        .run()
        .returns(70)
        .notes("deadlock");
}

#[test]
fn a_damaged_data_file_is_refused() {
    let mut data = fs::read(guest_file("game.dat")).unwrap();
    data[1000] ^= 1;
    game("")
        .file("game.dat", data)
        .run()
        .returns(10)
        .prints("game.dat is damaged");
}

#[test]
fn leak_loses_one_spark_in_four_and_measure_shows_it() {
    let profile = |options| {
        let sim = Sim::new().arg("profile").arg("run=game leak frames=60");
        sim.args(options).run()
    };
    // The last twelve sparks are still alive when the game ends, and are freed.
    let lost = format!("throw_spark {}\n", (60 - 12) / 4 * 2048);
    (profile("memory measure=left format=folded").success()).prints(&lost);
    profile("measure=left").returns(10).notes("Add MEMORY");
}
