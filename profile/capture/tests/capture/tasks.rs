//! Who is at a task's address, and which tasks are chosen.

use hieronymus_capture::{Accounts, Counts, Glimpse, Prices, SeenTask, Seglist, TaskAddress};
use hieronymus_recording::{Event, MarkKind, RuntimeAddress, StackId, TaskId, TaskRole};

use crate::world::{GAME, OTHER, OWN, World, command, plain, process};

#[test]
fn a_shell_is_a_new_task_for_each_command_and_a_process_may_rename_itself() {
    let mut world = World::new();
    let mut ids = Vec::new();
    for (path, name) in [
        ("C:List", "one"),
        ("C:List", "two"),
        ("Work:bin/gäme", "two"),
    ] {
        world.start(command(10, 0), path, GAME);
        world.start(process(11, 0), name, GAME);
        world.refresh(&|_| ());
        ids.push([world.id(10).0, world.id(11).0]);
    }
    assert_eq!(ids, [[0, 1], [0, 1], [2, 1]]);
    let task = world.task(10);
    assert_eq!([task.name, task.program], ["gäme", "Work:bin/gäme"]);
}

#[test]
fn an_address_keeps_its_task_until_the_next_refresh() {
    let mut world = World::new();
    world.start(plain(10), "first", GAME);
    let first = world.id(10);
    world.start(plain(10), "second", GAME);
    world.start(plain(11), "new", GAME);
    assert_eq!(world.task(11).name, "new");
    assert_eq!(world.id(10), first);
    world.refresh(&|_| ());
    assert_eq!(world.task(10).name, "second");
}

#[test]
fn a_name_that_is_paged_out_makes_no_new_task() {
    let mut world = World::new();
    world.start(plain(10), "worker", GAME);
    world.refresh(&|_| ());
    let paged_out = SeenTask {
        is_name_paged_out: true,
        ..plain(10)
    };
    world.start(paged_out, "", GAME);
    world.refresh(&|_| ());
    assert_eq!(world.task(10).name, "worker");
}

#[test]
fn tasks_that_ended_unseen_share_one_id_which_no_later_task_inherits() {
    let mut world = World::new();
    assert_eq!(world.id(10), world.id(11));
    assert_eq!(world.task(10).name, "?ended");
    world.start(plain(10), "", GAME);
    world.refresh(&|_| ());
    assert_eq!(world.task(10).name, "?unnamed");
}

#[test]
fn our_processes_are_ours_but_not_the_command_that_we_run() {
    let mut world = World::new();
    world.start(command(OWN.main.0, 0), "hieronymus", OTHER);
    world.refresh(&|_| ());
    world.start(process(10, OWN.main.0), "writer", OTHER);
    world.start(command(11, OWN.main.0), "game", GAME);
    world.start(plain(12), "idle.task", OTHER);
    let roles = [OWN.main.0, 10, 11, 12].map(|address| world.task(address).role);
    let ours = TaskRole::Profiler;
    assert_eq!(roles, [ours, ours, TaskRole::Ordinary, TaskRole::Idle]);
}

#[test]
fn children_and_plain_tasks_in_its_code_are_chosen_with_a_program() {
    let mut world = World::new();
    // The census lists a child before its parent.
    world.start(process(12, 11), "grandchild", OTHER);
    world.start(process(11, 10), "child", OTHER);
    world.start(command(10, 0), "game", GAME);
    world.start(plain(20), "mixer", GAME);
    world.start(plain(21), "driver", OTHER);
    world.start(command(22, 0), "other", OTHER);
    let is_chosen = |world: &mut World, address| {
        let id = world.id(address);
        world.intake.is_chosen(id)
    };
    let chosen = [10, 11, 12, 20, 21, 22].map(|address| is_chosen(&mut world, address));
    assert_eq!(chosen, [true, true, true, true, false, false]);
    // Nobody tells of a plain task's end, so the stubs may not pass its address over.
    let others = world.intake.chosen.others.iter().map(|task| task.address.0);
    assert_eq!(Vec::from_iter(others), [22]);
    assert!(world.intake.is_chosen_code(RuntimeAddress(GAME + 8)));
    assert!(!world.intake.is_chosen_code(RuntimeAddress(OTHER + 8)));

    world.end(11);
    world.refresh(&|_| ());
    assert_eq!(world.intake.chosen.tasks.len(), 3);
}

#[test]
fn a_shell_that_is_older_than_its_parents_command_is_no_child_of_that() {
    let mut world = World::new();
    world.start(command(10, 0), "NewShell", OTHER);
    world.refresh(&|_| ());
    world.start(command(10, 0), "game", GAME);
    world.start(command(11, 10), "other", OTHER);
    world.refresh(&|_| ());
    world.start(command(12, 10), "helper", OTHER);
    let game = world.id(10);
    assert_eq!([11, 12].map(|it| world.task(it).parent), [None, Some(game)]);
}

#[test]
fn our_own_samples_make_no_switch_and_count_as_our_cost() {
    let mut world = World::new();
    for (address, name) in [(1, "main"), (2, "collector"), (10, "a"), (11, "b")] {
        world.start(plain(address), name, GAME);
    }
    [10, 1, 2, 10, 11].into_iter().for_each(|it| world.run(it));
    let switches = [10, 11].map(|address| MarkKind::Switch(world.id(address)));
    let marks = world.events().iter().filter_map(|event| match event {
        Event::Mark(mark) if matches!(mark.kind, MarkKind::Switch(_)) => Some(mark.kind.clone()),
        _ => None,
    });
    assert_eq!(Vec::from_iter(marks), switches);
    let has_stacks = world
        .samples()
        .into_iter()
        .map(|it| it.stack != StackId::EMPTY);
    assert_eq!(Vec::from_iter(has_stacks), [true, false, false, true, true]);

    let mut accounts = Accounts::default();
    accounts.skip_to(Counts {
        ticks: u32::MAX,
        switches: u32::MAX - 1,
        ..Counts::default()
    });
    accounts.busy = 340;
    let counts = Counts {
        ticks: 4,
        words: 50,
        switches: 4,
        task_switches: 2,
        timed: 70,
        ..Counts::default()
    };
    let prices = Prices {
        tick: 4_000_000,
        word: 100_000,
        sampler_wake: 0,
        switch: 5_000_000,
    };
    accounts.update(counts, &world.intake, prices, Some(1000));
    let status = accounts.status.clone();
    // Of five interrupts, two are within the measured time. So few samples may be chance.
    let cost = (5 * 4 + 5 + 2 * 5) * 3 / 5 + 340 + 70;
    assert_eq!(
        (status.ticks, status.switches, status.own_cost),
        (5, 4, cost)
    );

    // Of 25 samples, 18 may be chance. They also outweigh the interrupts that were counted.
    (0..23).for_each(|_| world.run(1));
    accounts.update(counts, &world.intake, prices, Some(1000));
    assert_eq!(accounts.status.own_cost, 70 + 7000);
}

#[test]
fn a_command_that_begins_while_the_collector_waits_has_all_from_its_loading_on() {
    let shell = SeenTask {
        is_command: false,
        ..command(10, 0)
    };
    let game = SeenTask {
        seglist: Seglist(GAME),
        ..command(10, 0)
    };
    // An older DOS does not announce loads. The collector has last looked at 2000.
    for (before, loaded, start) in [
        (shell, Some(4500), 4500),
        (command(10, 0), Some(4500), 4500),
        (shell, Some(1500), 2000),
        (shell, None, 2000),
    ] {
        let mut world = World::new();
        world.intake.begin(0);
        world.start(before, "before", OTHER);
        world.os.now.set(2000);
        world.refresh(&|_| ());
        let before = world.id(10);
        if let Some(time) = loaded {
            let code = &world.intake.resolver.map.system;
            code.time.set(time);
            code.announce(GAME);
        }
        world.start(game, "game", GAME);
        world.start(process(11, 10), "thread", GAME);
        world.start(command(12, 10), "child", OTHER);
        world.os.now.set(9000);
        world.os.is_behind.set(true);

        let game = world.task(10);
        assert_eq!(game.name, "game");
        assert_eq!([11, 12].map(|it| world.task(it).parent), [Some(game.id); 2]);
        let times = [1900, 3000, 4000, 5000, 6000];
        let truth = times.map(|time| if time < start { before } else { game.id });
        let then = times.map(|time| world.intake.task_then(TaskAddress(10), time).id);
        assert_eq!(then, truth);
        (times.into_iter()).for_each(|time| world.add_sample(10, time));
        let sampled = world.samples().into_iter().map(|it| it.task);
        assert_eq!(Vec::from_iter(sampled), truth);
        let started = world.events().iter().find_map(|event| match event {
            Event::Mark(mark) if mark.kind == MarkKind::TaskStart(game.id) => Some(mark.time),
            _ => None,
        });
        assert_eq!(started, Some(start));
    }
}

#[test]
fn a_sample_that_is_added_after_its_command_has_ended_is_still_the_commands() {
    let mut world = World::new();
    world.intake.begin(0);
    world.start(command(10, 0), "game", GAME);
    let game = world.id(10);
    let shell = SeenTask {
        is_command: false,
        ..command(10, 0)
    };
    world.start(shell, "shell", OTHER);
    world.os.now.set(5000);
    world.refresh(&|_| ());
    world.add_sample(10, 4000);
    world.run(10);
    let sampled = Vec::from_iter(world.samples().into_iter().map(|it| it.task));
    assert_eq!(sampled, [game, world.task(10).id]);
    assert_ne!(sampled[0], sampled[1]);
}

#[test]
fn each_task_has_a_mark_where_it_starts_and_where_it_ends() {
    let mut world = World::new();
    world.os.now.set(7000);
    world.start(command(10, 0), "C:List", GAME);
    world.refresh(&|_| ());
    world.intake.begin(8000);
    for (now, path) in [
        (9000, Some("C:Copy")),
        (9500, Some("C:Copy")),
        (12_000, None),
    ] {
        world.os.now.set(now);
        match path {
            Some(path) => world.start(command(10, 0), path, GAME),
            None => world.end(10),
        }
        world.refresh(&|_| ());
    }
    let marks = world.events().iter().filter_map(|event| match event {
        Event::Mark(mark) => Some((mark.time, mark.kind.clone())),
        _ => None,
    });
    assert_eq!(
        Vec::from_iter(marks),
        [
            (0, MarkKind::TaskStart(TaskId(0))),
            (1000, MarkKind::TaskEnd(TaskId(0))),
            (1000, MarkKind::TaskStart(TaskId(1))),
            (4000, MarkKind::TaskEnd(TaskId(1))),
        ]
    );
}

#[test]
fn a_refresh_tells_of_the_addresses_that_it_forgets() {
    let mut world = World::new();
    world.start(plain(10), "stays", GAME);
    world.start(plain(11), "ends", GAME);
    world.refresh(&|_| panic!("no task has ended"));
    world.end(11);
    let forgotten = std::cell::RefCell::new(Vec::new());
    world.refresh(&|address| forgotten.borrow_mut().push(address));
    assert_eq!(forgotten.take(), [TaskAddress(11)]);
}

#[test]
fn a_command_that_came_and_went_while_the_collector_waited_is_recorded() {
    let mut world = World::new();
    let shell = SeenTask {
        is_command: false,
        ..command(10, 0)
    };
    world.start(shell, "Shell", GAME);
    world.refresh(&|_| ());
    let echo = Glimpse::Command(command(10, 0), b"C:Echo".iter().copied().collect());
    world.os.glimpse.set(Some(echo));
    world.os.is_behind.set(true);
    world.refresh(&|_| ());
    let names = world.events().iter().filter_map(|event| match event {
        Event::Task(task) => Some(task.name.as_str()),
        _ => None,
    });
    assert_eq!(Vec::from_iter(names), ["Shell", "Echo", "Shell"]);
}

#[test]
fn a_shell_between_two_commands_is_recorded_only_if_it_is_sampled() {
    let mut world = World::new();
    world.intake.tasks = hieronymus_capture::Tasks::new(world.os.clone(), OWN, false);
    world.start(command(10, 0), "Copy", GAME);
    world.intake.begin(0);
    world.refresh(&|_| ());
    for (name, is_sampled) in [
        ("Shell", false),
        ("Copy", false),
        ("Shell", true),
        ("List", false),
        ("Shell", false),
    ] {
        let seen = SeenTask {
            is_command: name != "Shell",
            ..command(10, 0)
        };
        world.os.now.update(|now| now + 10_000);
        world.start(seen, name, GAME);
        world.os.changed_shell.set(Some(10));
        world.intake.tasks.expect_command();
        world.refresh(&|_| ());
        if is_sampled {
            world.run(10);
        }
    }
    world.intake.finish_tasks();
    let (mut names, mut ends) = (Vec::new(), Vec::new());
    for event in world.events() {
        match event {
            Event::Task(task) => names.push(task.name.clone()),
            Event::Mark(mark) if matches!(mark.kind, MarkKind::TaskEnd(_)) => ends.push(mark.time),
            _ => {}
        }
    }
    assert_eq!(names, ["Copy", "Copy", "Shell", "List", "Shell"]);
    assert_eq!(ends, [10_000, 30_000, 41_000, 51_000]);
    assert_eq!(world.samples()[0].task, TaskId(2));
}

#[test]
fn a_command_that_ends_while_the_collector_waits_is_dated_by_the_first_wake_without_it() {
    let mut world = World::new();
    world.start(command(10, 0), "Copy", GAME);
    world.intake.begin(0);
    world.refresh(&|_| ());
    let id = world.id(10);
    world.end(10);
    let none = Glimpse::Processes(3000, Default::default());
    world.os.glimpse.set(Some(none));
    world.os.is_behind.set(true);
    world.os.now.set(20_000);
    world.refresh(&|_| ());
    let ends = world.events().iter().filter_map(|event| match event {
        Event::Mark(mark) if mark.kind == MarkKind::TaskEnd(id) => Some(mark.time),
        _ => None,
    });
    assert_eq!(Vec::from_iter(ends), [3000]);
}
