//! `FORMAT=json` from the shipped program, and the table of commands.

use hieronymus_tests::{Guest, Run, Sim};
use serde_json::Value;

fn parse(run: &Run) -> Value {
    serde_json::from_str(&run.stdout).unwrap_or_else(|error| panic!("{error}\n{run}"))
}

#[test]
fn the_amiga_and_the_pc_write_the_same_bytes_in_any_language() {
    let sim = Sim::new().quirk("slow-disk").option("--language", "german");
    let sim =
        sim.args("profile waits count=raster frame=raster/DrawLine files to=run.rec format=json");
    let live = sim.arg("run=game frames=40 >NIL:").run().success();
    let drawer = &live.drawer;
    assert_eq!(
        drawer
            .host(["report", "run.rec", "--format", "json"])
            .success()
            .stdout,
        live.stdout
    );
    let json = parse(&live);
    for table in [
        "tasks",
        "commands",
        "functions",
        "waits",
        "calls",
        "files",
        "frames",
    ] {
        assert!(json["tables"][table].get(0).is_some(), "{table}\n{live}");
    }

    let options = "format=json tree spikes callers=raster.library top=3 from=0.2";
    let amiga = drawer
        .sim()
        .args("report run.rec")
        .args(options)
        .run()
        .success();
    let options = "--format json --tree --spikes --callers raster.library --top 3 --from 0.2";
    let pc = drawer.host(["report", "run.rec"].into_iter().chain(options.split(' ')));
    assert_eq!(pc.success().stdout, amiga.stdout);
    assert!(parse(&amiga)["tables"]["tree"].get(0).is_some(), "{amiga}");
}

#[test]
fn a_script_is_summed_by_command() {
    let program = |name, body: &str| {
        let source = format!("#include \"amiga.h\"\nint main(void) {{ {body} return 0; }}");
        Guest::c(name, &source).build()
    };
    let script = r#"
        for (int i = 0; i < 40; i++) CHECK(IDOS->SystemTagList("cc\nas\nnap", 0) == 0);"#;
    let run = Sim::new()
        .install(&program("make", script))
        .install(&program("cc", "burn(2000000);"))
        .install(&program("as", "burn(500000);"))
        .install(&program("nap", "IDOS->Delay(1);"))
        .option("--mips", 100)
        .args("profile run=make to=run.rec format=json")
        .run()
        .success();
    let json = parse(&run);
    let commands = json["tables"]["commands"].as_array().unwrap();
    let figures = |name: &str| {
        let row = commands.iter().find(|row| row["command"] == name).unwrap();
        ["runs", "running", "running_error", "elapsed"].map(|id| row[id].as_f64().unwrap())
    };
    assert_eq!(commands[0]["command"], "cc");
    for (name, seconds) in [("cc", 0.8), ("as", 0.2)] {
        let [runs, running, error, elapsed] = figures(name);
        assert!(runs == 40.0 && (running - seconds).abs() < error, "{run}");
        assert!(elapsed >= seconds && elapsed < seconds + 0.2, "{run}");
    }
    // A tick is 20 ms. Without `WAITS` no sample sees this time.
    let [runs, running, _, elapsed] = figures("nap");
    assert!(
        runs == 40.0 && running < 0.05 && (0.4..1.0).contains(&elapsed),
        "{run}"
    );
    let [runs, _, _, elapsed] = figures("make");
    assert!(runs == 1.0 && elapsed > json["run"]["elapsed"].as_f64().unwrap() - 0.1);

    let text = run.drawer.host(["report", "run.rec"]).success();
    let tasks = text.stdout.split("\n\n").nth(1).unwrap();
    assert!(
        tasks.contains("cc (40 processes)") && tasks.lines().count() < 10,
        "{text}"
    );
}
