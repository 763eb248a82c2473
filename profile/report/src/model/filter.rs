//! What `BINARY` and `TASK` choose.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use hieronymus_recording::{Task, TaskRole};

use crate::options::Options;
use crate::pattern;
use crate::text::{file_name, safe};

/// Judges one task or file at a time. It displays as the user gave it, such as `BINARY=game`.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    binary: Option<String>,
    task: Option<String>,
}

impl Filter {
    pub fn new(options: &Options) -> Self {
        Self {
            binary: options.binary.clone(),
            task: options.task.clone(),
        }
    }

    /// Whether neither `BINARY` nor `TASK` was given.
    pub fn is_empty(&self) -> bool {
        self.binary.is_none() && self.task.is_none()
    }

    pub fn has_binary(&self) -> bool {
        self.binary.is_some()
    }

    /// Whether a task is chosen. `inherits` says that [`runs_binary`](Self::runs_binary) holds for
    /// one of its ancestors. The profiler's own tasks are chosen only by name.
    pub fn matches(&self, task: &Task, inherits: bool) -> bool {
        let binary = self.binary.is_none() || inherits || self.runs_binary(task);
        binary && self.admits(task, self.runs_binary(task))
    }

    /// Whether it would choose the profiler's main process, by the name that it ships with.
    pub fn names_profiler(&self) -> bool {
        let own = Task {
            name: "hieronymus".into(),
            program: "hieronymus".into(),
            role: TaskRole::Profiler,
            ..Task::default()
        };
        self.matches(&own, false)
    }

    /// Whether `BINARY` was given, and is the task's program.
    pub fn runs_binary(&self, task: &Task) -> bool {
        self.is_binary(&task.program)
    }

    /// Whether `BINARY` was given, and is this file.
    pub fn is_binary(&self, path: &str) -> bool {
        (self.binary.as_deref()).is_some_and(|binary| names_file(binary, path))
    }

    /// Whether `TASK` was given, and is the task's name or a pattern for it.
    pub(crate) fn names_task(&self, task: &Task) -> bool {
        (self.task.as_deref())
            .is_some_and(|wanted| pattern::matches(wanted.trim_ascii(), task.name.trim_ascii()))
    }

    /// Whether the task passes `TASK`, so that `BINARY` may choose some or all of its stacks.
    pub(crate) fn admits(&self, task: &Task, runs_binary: bool) -> bool {
        match &self.task {
            Some(wanted) => {
                task.process_id != 0 && *wanted == task.process_id.to_string()
                    || self.names_task(task)
            }
            None => task.role != TaskRole::Profiler || runs_binary,
        }
    }
}

/// Whether a user means the file at `path` by `given`. Paths are compared only by a pattern, since
/// assigns give one file many.
pub fn names_file(given: &str, path: &str) -> bool {
    let (wanted, name) = (file_name(given), without_kmod(file_name(path)));
    !path.is_empty()
        && (pattern::matches(without_kmod(wanted), name) && without_kmod(wanted) != "#?"
            || pattern::matches(given, if wanted == given { name } else { path })
            || without_kmod(wanted) != wanted && pattern::matches(wanted, file_name(path)))
}

fn without_kmod(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((stem, ending)) if pattern::same(ending, "kmod") => stem,
        _ => name,
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut given = Vec::new();
        for (keyword, value) in [("BINARY", &self.binary), ("TASK", &self.task)] {
            given.extend(
                value
                    .as_ref()
                    .map(|value| format!("{keyword}={}", safe(value))),
            );
        }
        out.write_str(&given.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_is_chosen_by_its_program_or_its_ancestors() {
        let filter = Filter {
            binary: Some("game".into()),
            task: None,
        };
        let game = Task {
            program: "Work:game".into(),
            ..Task::default()
        };
        let own = Task {
            role: TaskRole::Profiler,
            ..Task::default()
        };
        assert!(filter.matches(&game, false) && filter.matches(&Task::default(), true));
        assert!(!filter.matches(&Task::default(), false) && !filter.matches(&own, true));
        let by_name = Filter {
            binary: Some("Hiero#?".into()),
            task: None,
        };
        assert!(by_name.names_profiler());
        assert!(!filter.names_profiler() && !Filter::default().names_profiler());
        assert!(Filter::default().matches(&game, false) && !Filter::default().matches(&own, false));
    }

    #[test]
    fn a_binary_goes_by_its_name_in_any_form() {
        let is = |binary: &str, path| {
            Filter {
                binary: Some(binary.into()),
                task: None,
            }
            .is_binary(path)
        };
        let dos = "Kickstart/dos.library.kmod";
        for binary in [
            "dos.library",
            "DOS.Library.KMOD",
            "LIBS:dos.library",
            "d#?",
            "#?.kmod",
        ] {
            assert!(is(binary, dos), "{binary}");
        }
        assert!(is("dos.library.kmod", "dos.library"));
        assert!(is("Work:#?", "Work:Games/game") && is("#?", "game"));
        for binary in ["Work:#?", "#?.kmod", "gam", "Games", "~(game)"] {
            assert!(!is(binary, "SYS:Games/game"), "{binary}");
        }
        assert!(!is("#?", ""));
    }
}
