//! The command line: help, and one line for each bad input.

use hieronymus_tests::Sim;

#[track_caller]
fn refused(arguments: &str, code: i32, message: &str) {
    let run = Sim::new().args(arguments).run().returns(code);
    assert_eq!((run.stdout.as_str(), run.stderr.trim_end()), ("", message));
}

#[test]
fn bad_values_name_the_cause_and_the_fix() {
    let samples = "Give a whole number from 10 to 20000, as in SAMPLES=5000.";
    let duration = "Give seconds, 0 or more, as in DURATION=60.";
    for value in ["0", "9", "20001", "1e3", "99999999999"] {
        refused(
            &format!("profile samples={value}"),
            10,
            &format!("SAMPLES cannot be \"{value}\". {samples}"),
        );
    }
    for value in ["-1", "abc", "1,5", ".", "5s"] {
        refused(
            &format!("profile duration={value}"),
            10,
            &format!("DURATION cannot be \"{value}\". {duration}"),
        );
    }
    refused(
        "profile source=fast",
        10,
        "SOURCE cannot be \"fast\". Give one of auto, monitor, timer, stack, as in SOURCE=timer.",
    );
    refused(
        "profile stream=pc",
        10,
        "STREAM cannot be \"pc\". Give a host and a port, as in STREAM=mypc:7450.",
    );
}

#[test]
fn bad_keywords_are_named() {
    let unknown = "\"speed\" is not an option of profile. \"hieronymus help profile\" lists them.";
    refused("profile speed=3", 10, unknown);
    refused("profile duration=1 speed", 10, unknown);
    refused(
        "profile duration",
        10,
        "DURATION needs a value, as in DURATION=60.",
    );
    refused(
        "profile event=cycles waits",
        10,
        "EVENT and WAITS cannot be used together. Leave one out.",
    );
    refused(
        "report",
        10,
        "report needs a recording, as in \"hieronymus report RAM:game.rec\".",
    );
    let run = Sim::new().args("porfile").run().returns(10);
    assert!(
        run.stderr
            .starts_with("\"porfile\" is not a command. Use one of: profile, report,"),
        "{}",
        run.stderr
    );
}

#[test]
fn missing_things_are_found_before_sampling() {
    refused(
        "profile run=gaem",
        10,
        "RUN cannot find the command \"gaem\". Check its name, or give its full path.",
    );
    refused(
        "profile symbols=lost",
        10,
        "SYMBOLS cannot use \"lost\": object not found. Give a file or a drawer.",
    );
    refused(
        "profile to=lost/x",
        10,
        "\"lost/x\" cannot be written: directory not found. Choose another file.",
    );
}

#[test]
fn a_binary_that_never_ran_lists_those_that_did() {
    let run = Sim::new()
        .args("profile duration=0.5 binary=gaem")
        .run()
        .returns(5);
    let last = run.stderr.lines().last().unwrap();
    assert!(
        last.contains("BINARY=gaem") && last.contains("game"),
        "{last}"
    );
    assert_eq!((run.stdout.as_str(), run.stderr.lines().count()), ("", 2));
}

#[test]
fn an_escape_in_an_argument_stays_text() {
    let run = Sim::new()
        .args("profile source=\x1b[2J")
        .run()
        .returns(10)
        .notes("\\x1b[2J");
    assert!(!run.stderr.contains('\x1b'));
}

#[test]
fn a_keyword_takes_its_value_in_any_form_and_case() {
    for form in [
        "profile duration 0.3",
        "PROFILE DURATION=0.3",
        "Profile Duration=.30",
    ] {
        Sim::new()
            .args(form)
            .run()
            .success()
            .notes("Sampling for 0.3 s.")
            .prints(" 0.30 s at ");
    }
}

#[test]
fn help_has_an_example_of_each_option_in_the_template() {
    let overview = Sim::new().args("help").run().success().stdout;
    assert_eq!(Sim::new().run().success().stdout, overview);
    let commands = overview.lines().skip(2).take_while(|line| !line.is_empty());
    let commands: Vec<&str> = commands
        .filter(|line| !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    assert!(
        commands.contains(&"profile") && commands.contains(&"stacks"),
        "{commands:?}"
    );

    for command in commands {
        let help = Sim::new().args("help").arg(command).run().success().stdout;
        assert!(help.lines().all(|line| line.chars().count() < 80), "{help}");
        // The empty answer to the template starts the command, which Ctrl-C then ends.
        let template = Sim::new().break_at(0.3).args(command).arg("?").run().stdout;
        let keywords = template
            .split(':')
            .next()
            .unwrap()
            .split(',')
            .skip(1)
            .filter(|item| item.contains('/'));
        let keywords: Vec<&str> = keywords
            .filter_map(|item| item.split(['/', '=']).next())
            .collect();
        assert!(keywords.contains(&"VERBOSE"), "{template}");
        for keyword in keywords {
            assert!(
                help.contains(&format!("\n  {keyword}")),
                "no {keyword} in:\n{help}"
            );
        }
    }
}

#[test]
fn a_question_mark_shows_the_template() {
    Sim::new()
        .args("?")
        .run()
        .success()
        .prints("COMMAND,OPTIONS/F: ")
        .prints("For example:");
}
