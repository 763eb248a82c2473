//! Code that runs on a stack of its own, of which the OS knows nothing.

use hieronymus_tests::{Folded, Sim};

use crate::guests::{EXACT, c};

/// `script` runs as a coroutine. The arguments are the two words of its first frame: the back chain,
/// and what lies where its return address will.
const GAME: &str = r#"
    void swap(uint32 *from, uint32 *to);
    __asm__(".text; .type swap,@function; swap: mflr 0; stw 0,0(3); stw 1,4(3); stmw 14,8(3);"
            "lwz 0,0(4); lwz 1,4(4); lmw 14,8(4); mtlr 0; blr; .size swap,.-swap");
    static uint32 home[20], job[20];
    volatile int v;
    NOINLINE void find_path(void) { burn(1000000); }
    NOINLINE void plan(void) { volatile char room[5000]; find_path(); room[0] = 0; }
    NOINLINE void nap(void) { IDOS->Delay(1); v++; }
    NOINLINE void think(void) { plan(); nap(); v++; }
    /* It ends in a call, so that the entry of `script` looks like a return address. */
    NOINLINE void before(void) { v++; think(); __builtin_unreachable(); }
    NOINLINE void script(void) { for (;;) { think(); swap(job, home); } }
    int main(int argc, char **argv) {
        uint32 *top = (uint32 *)malloc(32768) + 8000;
        top = (uint32 *)((uint32)top & ~15);
        uint32 links[] = {0, 0xdeadbeef, 0x80001000, (uint32)top - 64, (uint32)top + 0x200000, (uint32)top + 16};
        top[0] = links[number(argv[1])];
        /* Garbage that points into code, though not after a call. */
        top[4] = 0x7ffffff0, top[5] = (uint32)find_path + 8;
        job[0] = (uint32)script, job[1] = (uint32)top;
        for (;;) swap(home, job);
    }"#;

fn profile(machine: &str, link: u32, quirks: &[&str], options: &str) -> Folded {
    let game = c("game", GAME)
        .opt("2")
        .flags("-fno-toplevel-reorder -fno-align-functions");
    let mut sim = Sim::new().machine(machine).install(&game.build());
    for quirk in quirks {
        sim = sim.quirk(quirk);
    }
    let sim = sim.start(&format!("game {link}"));
    let run = sim.args(&format!(
        "profile binary=game duration=0.5 format=folded {options}"
    ));
    run.run().success().folded().task("game")
}

fn share_of(folded: &Folded, frames: &str) -> f64 {
    folded.share(|stack| stack[1..].join(";").starts_with(frames))
}

const WORK: &str = "game`script;game`think;game`plan;game`find_path";

#[test]
fn a_coroutine_keeps_its_callers_and_gains_none() {
    for (_, machine) in EXACT {
        for quirks in [&[][..], &["swap"]] {
            let folded = profile(machine, 0, quirks, "");
            assert!(share_of(&folded, WORK) > 0.98, "{quirks:?}: {folded}");
        }
    }
}

#[test]
fn a_coroutine_keeps_its_callers_while_it_waits() {
    let folded = profile("x5000", 0, &[], "waits state=waiting");
    let nap = "game`script;game`think;game`nap;dos.library`Delay";
    assert!(share_of(&folded, nap) > 0.98, "{folded}");
}

#[test]
fn garbage_in_its_first_frame_is_never_followed_or_taken_for_a_caller() {
    for link in 1..6 {
        for (_, machine) in EXACT {
            let folded = profile(machine, link, &[], "");
            let share = share_of(&folded, &format!("?`?bad-stack;{WORK}"));
            assert!(share > 0.98, "link {link}: {folded}");
        }
    }
}
