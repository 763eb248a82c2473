//! A sample belongs to the module that held its address at its time, or to none.

use std::ops::Range;

use hieronymus_capture::{ModuleMap, Seglist};
use hieronymus_recording::{Micros, RuntimeAddress};

use crate::machine::{BLR, Machine, Reader};

const PLACE: u32 = 0x10_0000;
const TICK: Micros = 1000;
const ROUND: Micros = 250_000;

/// Samples one address at every tick, and resolves the samples when the collector would.
struct Session {
    machine: Machine,
    map: ModuleMap<Machine>,
    reader: Reader,
    /// The time of each sample that is not resolved yet, and the file that it was in.
    pending: Vec<(Micros, String)>,
    next_batch: Micros,
    named: u32,
    unnamed: u32,
}

impl Session {
    /// Sampling has gone on for some seconds.
    fn new(has_load_hook: bool) -> Self {
        let mut machine = Machine::default();
        machine.has_load_hook = has_load_hook;
        let map = ModuleMap::new(machine.clone());
        machine.wait(5_000_000);
        Self {
            next_batch: machine.time.get() + ROUND,
            machine,
            map,
            reader: Reader::default(),
            pending: Vec::new(),
            named: 0,
            unnamed: 0,
        }
    }

    fn load(&mut self, name: &str) {
        self.machine.wait(300);
        self.machine
            .files
            .borrow_mut()
            .retain(|file| file.start != PLACE);
        let slots = Vec::from_iter(name.ends_with(".library").then_some(PLACE));
        self.machine.load(name, PLACE, vec![BLR; 8]).slots = slots;
        if self.machine.has_news() {
            self.batch();
        }
    }

    fn run(&mut self, ticks: u32) {
        for _ in 0..ticks {
            self.machine.wait(TICK);
            let name = self.machine.file_at(PLACE).unwrap().name;
            self.pending.push((self.machine.time.get(), name));
            if self.machine.time.get() >= self.next_batch {
                self.batch();
            }
        }
    }

    #[track_caller]
    fn batch(&mut self) {
        self.machine.wait(50);
        self.map.begin_batch();
        for (time, name) in self.pending.drain(..) {
            self.map.advance(time);
            let (place, _) = (self.map).resolve_pc(RuntimeAddress(PLACE), &mut self.reader.out);
            match self.reader.frame(place.frame).strip_suffix("+0x0") {
                Some(found) => {
                    assert_eq!(found, name, "at {time}");
                    self.named += 1;
                }
                None => self.unnamed += 1,
            }
        }
        self.map.end_batch(&mut self.reader.out);
        self.next_batch = self.machine.time.get() + self.map.longest_delay().min(ROUND);
    }

    fn change_programs(&mut self) {
        self.map.expect_new_programs();
        self.batch();
        self.map.check_programs();
        let files = self.machine.files.borrow();
        let commands = files.iter().filter(|it| !it.name.contains('.'));
        self.map.note_commands(commands.map(|it| Seglist(it.start)));
        self.next_batch = 0;
    }
}

/// The share of the samples that have their module, of files that take turns for so many ticks.
fn named_share(has_load_hook: bool, endings: &[&str], ticks: Range<u32>) -> f64 {
    let (mut named, mut all) = (0, 0);
    for seed in 0..10 {
        let (mut random, mut session) =
            (fastrand::Rng::with_seed(seed), Session::new(has_load_hook));
        session.machine.wait(random.u64(..20_000));
        while session.named + session.unnamed < 5000 {
            let ending = endings[random.usize(..endings.len())];
            session.load(&format!("file{}{ending}", random.u8(..3)));
            session.run(random.u32(ticks.clone()));
        }
        (named, all) = (named + session.named, all + session.named + session.unnamed);
    }
    f64::from(named) / f64::from(all)
}

#[test]
fn announced_files_that_take_turns_keep_all_but_their_last_samples() {
    for (ticks, least) in [(1..4, 1.0), (5..60, 0.96), (200..900, 0.95)] {
        let share = named_share(true, &[".library", ".plugin"], ticks.clone());
        assert!(share >= least, "{ticks:?}: {share}");
    }
}

#[test]
fn a_shared_object_that_comes_and_goes_unseen_gives_no_sample_to_the_file_that_had_its_place() {
    for first in ["a.library", "a.plugin"] {
        for (successor, programs_change) in [(None, false), (Some("c.plugin"), false), (None, true)]
        {
            let mut session = Session::new(true);
            session.load(first);
            session.run(2000);
            session.batch();
            session.load("b.so");
            session.run(3);
            session.machine.unload("b.so");
            match (successor, programs_change) {
                (Some(name), _) => session.load(name),
                (None, true) => session.change_programs(),
                (None, false) => session.batch(),
            }
            assert_eq!((session.named, session.unnamed), (2000, 3));
        }
    }
}

#[test]
fn a_library_that_was_last_seen_outside_the_list_is_not_taken_to_stay() {
    let mut session = Session::new(true);
    session.load("a.library");
    session.run(2000);
    session.batch();
    // It has left the list, and still runs.
    session.machine.files.borrow_mut()[0].slots.clear();
    session.run(1);
    session.batch();
    session.load("b.so");
    session.run(3);
    session.batch();
    assert!(session.named >= 2001, "{}", session.named);
}

#[test]
fn unannounced_files_that_take_turns_lose_some_samples_and_get_none_of_each_others() {
    for (has_load_hook, endings) in [(false, &[".library", ".plugin"][..]), (true, &[".so"])] {
        for ticks in [1..4, 5..60, 200..900] {
            let share = named_share(has_load_hook, endings, ticks.clone());
            assert!(share > 0.85, "{endings:?} for {ticks:?}: {share}");
        }
    }
}

#[test]
fn a_shared_object_in_the_place_of_a_library_gets_its_own_samples() {
    let mut session = Session::new(true);
    for name in ["a.library", "b.so", "c.plugin", "d.so"] {
        session.load(name);
        session.run(2100);
    }
    assert!(session.named > 7000, "{}", session.named);
}

#[test]
fn a_programs_files_keep_their_last_samples_and_its_plug_ins_do_not() {
    for is_plug_in in [false, true] {
        let mut session = Session::new(false);
        session.machine.load("game", 0x1000, vec![BLR; 8]);
        session.load("first.so");
        session.change_programs();
        (session.map).resolve(RuntimeAddress(0x1000), &mut session.reader.out);
        session.run(3000);
        session.batch();
        if is_plug_in {
            session.load("second.so");
        } else {
            session.machine.unload("game");
        }
        session.run(100);
        session
            .machine
            .files
            .borrow_mut()
            .retain(|file| file.start != PLACE);
        session.change_programs();
        assert_eq!(session.unnamed, if is_plug_in { 100 } else { 0 });
    }
}

#[test]
fn the_commands_of_a_script_keep_their_samples_though_the_next_is_loaded_before_the_news() {
    for has_load_hook in [true, false] {
        let mut session = Session::new(has_load_hook);
        // The test makes the announcements itself, some time after DOS has tracked the file.
        session.machine.has_load_hook = false;
        session.machine.load("script", 0x1000, vec![BLR; 8]);
        session.change_programs();
        (session.map).resolve(RuntimeAddress(0x1000), &mut session.reader.out);
        for name in ["one", "two"].repeat(100) {
            session.load(name);
            session.change_programs();
            if has_load_hook {
                session.machine.announce(PLACE);
                session.batch();
            }
            session.change_programs();
            session.run(19);
        }
        let most = if has_load_hook {
            0
        } else {
            session.named / 100
        };
        assert!(session.unnamed <= most, "{} unnamed", session.unnamed);
    }
}

#[test]
fn a_file_that_is_not_yet_announced_gets_no_sample_of_a_program_that_was_never_seen() {
    // The two have the same seglist, or not.
    for start in [PLACE, PLACE - 4] {
        let mut session = Session::new(true);
        session.machine.load("first", start, vec![BLR; 8]);
        session.batch();
        session.change_programs();
        session.machine.wait(TICK);
        (session.pending).push((session.machine.time.get(), "first".into()));
        session.machine.wait(25);
        session.machine.unload("first");
        let mut unannounced = session.machine.clone();
        unannounced.has_load_hook = false;
        unannounced.load("second", PLACE, vec![BLR; 8]);
        session.change_programs();
        assert_eq!((session.named, session.unnamed), (0, 1));
    }
}

#[test]
fn a_file_that_is_loaded_just_after_a_program_gets_no_sample_of_the_plug_in_that_had_its_place() {
    for has_load_hook in [true, false] {
        for name in ["b.library", "tool"] {
            let mut session = Session::new(has_load_hook);
            session.machine.load("game", 0x1000, vec![BLR; 8]);
            session.change_programs();
            session.next_batch = Micros::MAX;
            session.load("a.so");
            session.run(3);
            // With the hook, DOS has tracked the file and not announced it yet.
            session.machine.has_load_hook = false;
            session.load(name);
            session.batch();
            assert_eq!((session.named, session.unnamed), (0, 3));
        }
    }
}

#[test]
fn a_library_that_is_still_being_loaded_gets_no_sample_however_fast_it_has_come() {
    let mut session = Session::new(true);
    session.load("a.so");
    session.run(1);
    session.machine.unload("a.so");
    session.machine.has_load_hook = false;
    session.machine.load("b.library", PLACE, vec![BLR; 8]);
    session.batch();
    assert_eq!((session.named, session.unnamed), (0, 1));
}

#[test]
fn a_shared_object_with_a_later_date_than_a_programs_start_is_no_part_of_it() {
    let mut session = Session::new(true);
    session.machine.wait(19_000);
    session.machine.load("game", 0x1000, vec![BLR; 8]);
    session.change_programs();
    session.next_batch = Micros::MAX;
    session.load("a.so");
    session.run(3);
    session.load("b.so");
    session.machine.wait(1000);
    session.batch();
    assert_eq!((session.named, session.unnamed), (0, 3));
}

#[test]
fn shared_objects_that_take_turns_from_a_programs_start_get_none_of_each_others_samples() {
    for phase in (0..20_000).step_by(1000) {
        let mut session = Session::new(true);
        session.machine.wait(phase);
        session.machine.load("game", 0x1000, vec![BLR; 8]);
        session.change_programs();
        // The first sample is in the program itself.
        session.batch();
        for _ in 0..10 {
            for (name, ticks) in [("a.so", 3), ("b.so", 1)] {
                session.load(name);
                session.run(ticks);
            }
        }
        assert!(session.named >= 30, "{} of 40", session.named);
    }
}
