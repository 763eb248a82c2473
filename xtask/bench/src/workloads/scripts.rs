//! `hieronymus_lua.h`, in the real Lua.

use super::packages::{PACKAGES, Package};
use hieronymus_tests::{Built, Run, Sim};

/// `tests/guests/bench/scripted.c` with one of the crate's versions of Lua, such as `lua-5.3.6`.
pub fn scripted(directory: &'static str) -> Built {
    let package = Package {
        name: "scripted",
        driver: "scripted.c",
        directory,
        ..PACKAGES[0]
    };
    let guest = package.guest(&|_, bytes| bytes);
    let header = "../../native/library/include/hieronymus_lua.h";
    // These show that the header defines nothing twice, suits C++ and compiles away.
    let user = "#include \"hieronymus_lua.h\"\nstatic int use(lua_State *it) { return HieroLuaAttach(it) + lua_pcall(it, 0, 0, 0); }";
    let disabled = format!("#define HIERONYMUS_DISABLE\n{user}");
    let guest = guest
        .source("user.cpp", user)
        .source("disabled.c", disabled);
    guest.file(header).opt("2").build()
}

/// `hook` is the program's second argument.
fn run(program: &Built, script: &str, hook: &str) -> Run {
    let sim = Sim::new().install(program).file("game.lua", script).stats();
    let command = format!("run=scripted game.lua {hook}");
    sim.arg("stat").arg(&command).run().success().notes("Done.")
}

/// The instructions that the header adds to a call of a Lua function and its return, beyond an empty hook.
pub fn call_cost(program: &Built) -> f64 {
    const CALLS: u64 = 2000;
    const ROUNDS: u64 = 3;
    let instructions = |calls: u64, hook| {
        let script = format!("local function f() end\nfor i = 1, {calls} do f() end");
        run(program, &script, hook).stat("instructions/others")
    };
    let of_calls = |hook| instructions(2 * CALLS, hook) - instructions(CALLS, hook);
    (of_calls("") - of_calls("empty")) as f64 / (ROUNDS * CALLS) as f64
}

#[cfg(test)]
mod tests {
    use super::*;
    use hieronymus_tests::{Drawer, check_examples};
    use std::collections::BTreeMap;

    const VERSIONS: [&str; 4] = ["lua-5.2.4", "lua-5.3.6", "lua-5.4.9", "lua-5.5.1"];

    /// By the path below `update`: a zone's calls and its self time in hundredths of a second, in each round.
    fn zones(program: &Built, script: &str, hook: &str) -> BTreeMap<String, (u64, u64)> {
        let csv = String::from_utf8(run(program, script, hook).drawer.read("zones.csv")).unwrap();
        let row = |line: &str| {
            let (names, figures) = line.rsplit_once("\",")?;
            let path = names.split_once("\"update/")?.1;
            let mut figures = figures.split(',').map(|it| it.parse::<u64>().unwrap());
            let (calls, nanos) = (figures.next()?, figures.next()?);
            assert_eq!(calls % 3, 0, "{csv}");
            Some((path.into(), (calls / 3, (nanos + 15_000_000) / 30_000_000)))
        };
        csv.lines().filter_map(row).collect()
    }

    /// Each is a script, and its zones below its main chunk.
    type Case = (&'static str, &'static [(&'static str, u64, u64)]);

    const CASES: [Case; 6] = [
        (
            "function draw() work(2) end
            function frame() draw() draw() work(1) end
            frame() frame()",
            &[("", 1, 0), ("/frame game.lua:2", 2, 2), ("/frame game.lua:2/draw game.lua:1", 4, 8)],
        ),
        // A tail call takes its caller's place.
        (
            "function last() work(2) end
            function first() work(1) return last() end
            last() first() work(3)",
            &[("", 1, 3), ("/first game.lua:2", 1, 1), ("/last game.lua:1", 2, 4)],
        ),
        // Errors are caught by the script, and then by the program.
        (
            "function bad() work(1) error() end
            function worse() fail_in_zone('worse') work(9) end
            pcall(function() bad() work(9) end) work(2)
            pcall(worse) work(2) bad()",
            &[
                ("", 1, 4),
                ("/bad game.lua:1", 1, 1),
                ("/game.lua:2", 1, 0),
                ("/game.lua:2/native", 1, 0),
                ("/game.lua:3", 1, 0),
                ("/game.lua:3/bad game.lua:1", 1, 1),
            ],
        ),
        // Each resumption enters the coroutine's functions again.
        (
            "function step() work(1) coroutine.yield() work(2) end
            local walk = coroutine.wrap(function() step() work(3) end)
            function later() walk() work(5) end
            walk() work(4) later()",
            &[
                ("", 1, 4),
                ("/game.lua:2", 1, 0),
                ("/game.lua:2/step game.lua:1", 1, 1),
                ("/later game.lua:3", 1, 5),
                ("/later game.lua:3/game.lua:2", 1, 3),
                ("/later game.lua:3/game.lua:2/step game.lua:1", 1, 2),
            ],
        ),
        // C resumes a coroutine, which yields and then fails.
        (
            "local actor = coroutine.create(function() work(1) coroutine.yield() work(2) error() end)
            resume_and_work(actor) resume_and_work(actor)",
            &[("", 1, 10), ("/game.lua:1", 2, 3)],
        ),
        // The same line of another chunk is another function, though it may get the same memory.
        (
            "collectgarbage() load('local function f() work(1) end f()', '=a')() collectgarbage()
            load('local function f() work(2) end f()', '=b')()",
            &[("", 1, 0), ("/a", 1, 0), ("/a/f a:1", 1, 1), ("/b", 1, 0), ("/b/f b:1", 1, 2)],
        ),
    ];

    #[test]
    fn scripts_have_the_right_zones_in_every_version() {
        for version in VERSIONS {
            let program = scripted(version);
            for (script, expected) in CASES {
                let row = |&(path, calls, time): &_| (format!("game.lua{path}"), (calls, time));
                let expected = BTreeMap::from_iter(expected.iter().map(row));
                assert_eq!(zones(&program, script, ""), expected, "{version}: {script}");
            }

            let late = "function f() attach() work(1) end\nf() work(2)";
            let found = zones(&program, late, "late");
            assert_eq!(found["game.lua"], (1, 2), "{version}");
            assert_eq!(found["game.lua/f game.lua:1"], (1, 1), "{version}");

            let deep = "function down(n) if n == 0 then error() end down(n - 1) work(0) end
                function after() work(2) end
                pcall(down, 180) after() down(180)";
            let found = zones(&program, deep, "");
            assert_eq!(found["game.lua/after game.lua:2"], (1, 2), "{version}");
            assert_eq!(found["game.lua/game.lua:1"].0, 2, "{version}");
        }
    }

    #[test]
    fn examples_of_a_script() {
        const SCRIPT: &str = "function find_path(actor) work(3) end
            function think(actor) find_path(actor) work(1) end
            function draw_hud() work(2) end
            for actor = 1, 4 do think(actor) end draw_hud()";
        let program = scripted(PACKAGES[0].directory);
        check_examples("docs/job-script.md", &Drawer::new(), |sim, _| {
            sim.install(&program).file("game.lua", SCRIPT)
        });
    }

    #[test]
    fn a_call_takes_at_most_400_instructions_more_than_with_an_empty_hook() {
        let cost = call_cost(&scripted(PACKAGES[0].directory));
        println!("{cost}");
        assert!((50.0..=400.0).contains(&cost), "{cost}");
    }
}
