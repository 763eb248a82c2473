//! The unwinder on a little generated C. `cargo xtask callers` takes more, in every build.

use hieronymus_callers::build::Build;
use hieronymus_callers::generate;
use hieronymus_callers::score::Score;
use hieronymus_callers::truth::Verdict;

fn score(description: &str) -> Score {
    let directory = tempfile::tempdir().unwrap();
    let source = directory.path().join("generated.c");
    std::fs::write(&source, generate::source(1, 50)).unwrap();
    let mut builds = Build::all().into_iter();
    let build = builds.find(|it| it.to_string() == description).unwrap();
    let program = build.make(&[source], &directory.path().join("program"));
    let score = Score::of(&program.unwrap(), 1);
    assert!(score.instructions > 2000, "{description}");
    score
}

#[test]
fn no_caller_is_invented_or_left_out_and_few_are_unknown() {
    let mut all = Score::default();
    for build in [
        "gcc -O0",
        "gcc -O0 -pg",
        "gcc -O0 -fpic -mbss-plt",
        "gcc -O1",
        "gcc -O2",
        "gcc -O2 -fPIC -mbss-plt -pg",
        "gcc -Os",
        "gcc -Os -maltivec -mabi=altivec",
        "clang -O0",
        "clang -O2",
    ] {
        let score = score(build);
        let wrong = [Verdict::Invented, Verdict::LeftOut].map(|verdict| score.count(verdict));
        assert_eq!(wrong, [0, 0], "{build}");
        all.add(score);
    }
    assert!(all.passes(), "{} unknown", all.count(Verdict::Unknown));
    // The code is hard enough to need its symbols.
    assert!(all.unsettled * 20 > all.instructions);
}
