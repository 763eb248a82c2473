//! The processes summed by the command that they ran: where the time of a script goes.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use hieronymus_catalogs::Msg;
use hieronymus_recording::{Micros, Task, TaskRole, file_name};

use super::definition::{Definition, View};
use crate::analysis::column::Column;
use crate::analysis::query::Query;
use crate::analysis::table::{Name, Row, Table, Value};
use crate::model::state::{State, States};

pub const COMMANDS: Definition = Definition {
    ids: &["commands"],
    views: &[View::Overview],
    build: commands,
};

/// Text has the table only if so many commands were started. Otherwise the tasks say as much.
const FEWEST_STARTS: usize = 2;

struct Command<'a> {
    /// As its first run spelt it.
    name: &'a str,
    runs: u64,
    /// The weight of its processes and their threads.
    running: u64,
    /// `None` if the recording does not say when its processes began and ended.
    elapsed: Option<Micros>,
    /// False for a program that was there before sampling began, and only slept.
    is_active: bool,
}

fn commands(query: &Query) -> Vec<Table> {
    let (resolved, profile) = (query.resolved, query.resolved.profile);
    let is_command = |task: &&Task| task.role == TaskRole::Ordinary && !task.program.is_empty();
    let shells = sort::unique(profile.tasks().filter(is_command).map(|it| it.process_id));
    // A thread counts for the command that started it. A shell between two commands is no thread.
    let mut threads = BTreeMap::<_, u64>::new();
    for task in profile
        .tasks()
        .filter(|it| shells.binary_search(&it.process_id).is_err())
    {
        let mut ancestors = profile.ancestry(task.id).map(|id| profile.task(id));
        if let Some(command) = ancestors.find(is_command) {
            *threads.entry(command.id).or_default() += resolved.weights(task.id).running;
        }
    }

    let (mut by_name, mut starts) = (BTreeMap::new(), 0);
    for task in profile.tasks().filter(is_command) {
        let name = file_name(&task.program);
        let command = by_name.entry(name.to_ascii_lowercase()).or_insert(Command {
            name,
            runs: 0,
            running: 0,
            elapsed: Some(0),
            is_active: false,
        });
        let life = profile.lifetime(task.id);
        let start =
            (life.as_ref()).map_or(profile.lifetimes.first_seen(task.id), |life| life.start);
        let elapsed = life.map(|life| profile.clock.within(life.start, life.end));
        let running = resolved.weights(task.id).running + threads.get(&task.id).unwrap_or(&0);
        let is_started = start != 0 && profile.clock.contains(start);
        let is_alive = elapsed.map_or(is_started, |elapsed| elapsed != 0);
        if running != 0 || is_alive && resolved.keeps_all_of(task.id) {
            command.is_active |= running != 0 || start != 0;
            command.runs += 1;
            command.running += running;
            command.elapsed = command.elapsed.zip(elapsed).map(|(sum, more)| sum + more);
            starts += usize::from(is_started);
        }
    }
    if query.is_for_text && starts < FEWEST_STARTS {
        return Vec::new();
    }

    let mut commands = Vec::from_iter(by_name.into_values().filter(|it| it.runs != 0));
    sort::descending(&mut commands, |it| (it.running, it.is_active, it.elapsed));
    let columns = [
        Column::count("runs", Msg::ColumnRuns).width(6),
        query.time_column("running", Msg::ColumnRunning),
        Column::micros("elapsed", Msg::ColumnElapsed),
    ];
    let mut table = (query.new_table("commands", &["command"], columns))
        .with_label(Msg::ColumnCommand, |namer, _, row| {
            namer.name(row.key.part(0))
        });
    let active = commands.partition_point(|it| it.is_active || query.top == 0);
    let shown = query.top(&commands[..active]);
    for command in shown {
        let running = query.time(States::Only(State::Running), command.running);
        let values = [Value::Exact(command.runs), running, command.elapsed.into()];
        (table.rows).push(Row::new([Name::Text(command.name.into())], values));
    }
    query.leave_out(&mut table, commands.len() - shown.len());
    Vec::from([table])
}
