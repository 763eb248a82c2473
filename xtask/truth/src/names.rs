//! Brings the truth's frames and the profiler's names to one spelling, by the rules of
//! docs/reports.md.

use crate::report::Report;
use crate::scenario::Symbols;
use crate::scenario::source::{Form, LIBRARY_ENTRY, STACK_CHANGERS};
use crate::stage::Stage;
use crate::truth::{Truth, UNTRACKED, function_of, module_of};
use std::collections::HashMap;

pub const FORBID: &str = "?`?forbid";
pub const DISABLE: &str = "?`?disable";
pub const CUT: &str = "?`?cut";
const COUNTING: &str = "?`?counting";
/// Any stub that the linker has made for a call into another file.
pub const STUB: &str = "@plt";
/// The entries of the epilogue that gcc shares at `-Os`. Each falls into the next.
pub const RESTORING: &str = "_restgpr";
pub const INSIDE: &str = " (inside)";
/// The sections of a module have their offsets so far apart.
const SECTION_SPACING: u32 = 0x0800_0000;
/// The slot of a generated library's only function.
const ENTRY_SLOT: &str = "slot 4";
/// The functions of a library that its interfaces lead to, by the names of their slots.
const SLOTS: [(&str, &str); 10] = [
    (ENTRY_SLOT, LIBRARY_ENTRY),
    ("slot 0", "interface_obtain"),
    ("slot 1", "interface_release"),
    ("slot 0", "Obtain"),
    ("slot 1", "Release"),
    ("Obtain", "interface_obtain"),
    ("Release", "interface_release"),
    ("Open", "library_open"),
    ("Close", "library_close"),
    ("Expunge", "library_expunge"),
];

/// Frames by which the profiler says that it does not know: of the outer end of a stack, of up to
/// two callers, and of one function.
const UNKNOWN_ROOTS: [&str; 4] = ["?cut", "?merged", "?bad-stack", "?lost"];
const UNKNOWN_CALLER: &str = "?caller";
const UNKNOWN_FUNCTIONS: [&str; 5] = ["?untracked", "?unloaded", "?ended", "?no-pc", "?"];
/// Its hooks run in other tasks. The truth has their time, and not their stacks.
pub const PROFILER: &str = "hieronymus";

pub struct Names {
    /// The true function for each frame that the profiler can only name by its start.
    by_start: HashMap<String, String>,
    /// The libraries whose private functions have no names.
    stripped_libraries: Vec<String>,
    generated: Vec<String>,
    /// The functions of the modules that the system has given no name.
    nameless: Vec<String>,
    /// The functions of the profiler that have run in other tasks.
    hooks: Vec<String>,
    /// The names of the kernel's entry of interrupts, if the monitor can sample inside one. The truth
    /// has no stacks there, as in a hook.
    interrupt_entry: Vec<String>,
    /// The outermost frames that are known of the stacks that have lost some.
    after_cuts: Vec<String>,
    has_kickstart_symbols: bool,
    is_counting: bool,
}

impl Names {
    pub fn new(stage: &Stage, truth: &Truth, whole: &Report) -> Self {
        let mut by_start = HashMap::new();
        let run = &stage.scenario.run;
        for (frame, &offset) in &truth.functions {
            let module = module_of(frame);
            // Code without a symbol, such as the `blrl` of an offset table, has its offset in its name.
            if function_of(frame).starts_with("?+") && stage.module(module).is_some() {
                by_start.entry(frame.clone()).or_insert(frame.clone());
                continue;
            }
            // With this quirk, DOS's own offsets are an instruction short.
            let skewed = offset
                .checked_sub(4)
                .filter(|_| run.has_quirk("skewed-ranges"));
            for offset in skewed.into_iter().chain([offset]) {
                // Where functions have names, that is code without a symbol in another section.
                let start = format!("{module}`?+{offset:#x}");
                let has_names =
                    (stage.module(module)).is_some_and(|it| it.build.symbols != Symbols::Stripped);
                if !(has_names && truth.functions.contains_key(&start)) {
                    by_start.insert(start, frame.clone());
                }
            }
            // Without symbols, those entries are one function that begins with r14.
            let register = function_of(frame)
                .strip_prefix(RESTORING)
                .and_then(|it| it.get(1..3)?.parse::<u32>().ok());
            if let Some(first) = register.and_then(|it| offset.checked_sub(4 * it.checked_sub(14)?))
            {
                by_start.insert(format!("{module}`?+{first:#x}"), frame.clone());
            }
            for (slot, _) in SLOTS.iter().filter(|it| it.1 == function_of(frame)) {
                by_start.insert(format!("{module}`{slot}"), frame.clone());
            }
        }
        let nameless = whole
            .rows("functions")
            .filter(|row| row.text("module") == "?" && row.text("function").starts_with("?+"));
        let hooks = whole.rows("functions");
        let hooks = hooks.filter(|row| row.text("module") == PROFILER);
        let slots = whole
            .rows("functions")
            .filter(|row| row.text("function").starts_with(ENTRY_SLOT));
        let stripped = stage
            .modules
            .iter()
            .filter(|it| it.form == Form::Library && it.build.symbols == Symbols::Stripped);
        let libraries = stripped
            .map(|it| it.name.as_str())
            .chain(slots.map(|row| row.text("module")));
        let entry = truth.stacks[0].iter();
        let entry = entry.filter(|_| run.has_quirk("nested-interrupts"));
        let entry = entry.flat_map(|it| [it.clone(), it.replace("?+", "private_")]);
        let mut names = Self {
            after_cuts: Vec::new(),
            interrupt_entry: Vec::from_iter(entry),
            by_start,
            nameless: Vec::from_iter(nameless.map(|row| row.text("function").into())),
            hooks: Vec::from_iter(hooks.map(|row| row.text("function").into())),
            stripped_libraries: Vec::from_iter(libraries.map(String::from)),
            generated: Vec::from_iter(stage.modules.iter().map(|it| it.name.clone())),
            has_kickstart_symbols: run.has_quirk("kickstart-symbols"),
            is_counting: ["count", "files", "frame", "memory", "locks"]
                .iter()
                .any(|it| run.option(it).is_some()),
        };
        let mut is_cut = false;
        for row in whole.rows("tree") {
            match row.number("depth") as usize {
                1 => is_cut = UNKNOWN_ROOTS.contains(&row.text("function")),
                2 if is_cut => {
                    let frame = names.frame(row.text("module"), row.text("function"));
                    names.after_cuts.push(frame);
                }
                _ => {}
            }
        }
        names
    }

    /// The frame that a row's `module` and `function` mean.
    pub fn frame(&self, module: &str, function: &str) -> String {
        let (whole, part) = function
            .strip_suffix(INSIDE)
            .map_or((function, ""), |it| (it, INSIDE));
        let offset = whole
            .strip_prefix("?+0x")
            .and_then(|it| u32::from_str_radix(it, 16).ok());
        let given = match offset.filter(|_| module != "?") {
            Some(offset) => format!("{module}`?+{:#x}", offset % SECTION_SPACING),
            None => format!("{module}`{whole}"),
        };
        match self.by_start.get(&given) {
            _ if self.interrupt_entry.contains(&given) => format!("{PROFILER}`{whole}"),
            _ if function.ends_with(STUB) => format!("{module}`{STUB}"),
            Some(frame) if self.is_stub(frame) => format!("{module}`{STUB}"),
            frame if function_of(frame.unwrap_or(&given)).starts_with(RESTORING) => {
                format!("{module}`{RESTORING}")
            }
            frame => format!("{}{part}", frame.unwrap_or(&given)),
        }
    }

    /// Whether [`frame`](Self::frame) takes the row of a true frame for the profiler's.
    pub fn is_interrupt_entry(&self, frame: &str) -> bool {
        self.interrupt_entry.iter().any(|it| it == frame)
    }

    /// Puts the profiler into a path that can only be of a sample inside one of its own interrupts.
    pub fn with_handler(&self, mut path: Vec<String>) -> Vec<String> {
        if !self.interrupt_entry.is_empty() && path == ["?`?bad-stack", "kernel`Signal"] {
            path.insert(1, format!("{PROFILER}`handler"));
        }
        path
    }

    fn is_stub(&self, true_frame: &str) -> bool {
        let (module, function) = (module_of(true_frame), function_of(true_frame));
        let is_generated = self.generated.iter().any(|it| it == module);
        is_generated
            && (function.starts_with("?+")
                || function.contains(".plt_")
                || function.starts_with("__glink"))
    }

    /// Whether a name in a list of callers, which has no module, means a frame or the whole function
    /// that it is part of.
    pub fn means(&self, name: &str, frame: &str) -> bool {
        let meant = self.frame(module_of(frame), name);
        // A task that has run no code yet is in the frame that interrupts enter by.
        let is_entry = function_of(frame) == name && self.is_interrupt_entry(frame);
        meant == frame
            || is_entry
            || frame.strip_suffix(INSIDE) == Some(&meant)
            || self.may_be_unknown(name)
    }

    /// Whether a name in a list of callers may stand for something that the profiler does not know.
    pub fn may_be_unknown(&self, name: &str) -> bool {
        is_unknown(name) || self.nameless.iter().any(|it| it == name)
    }

    /// Whether a name in a list of callers is that of a hook, below which the truth has no stacks.
    pub fn is_hook(&self, name: &str) -> bool {
        self.hooks.iter().any(|it| it == name)
    }

    /// The private functions of a stripped library that [`path`](Self::path) takes for the inside of its entry. A
    /// stack that has lost the entry shows them by their starts.
    pub fn inside_of_entry<'a>(&self, frames: &'a [String]) -> &'a [String] {
        let is_entry = |frame: &String| {
            function_of(frame).starts_with(LIBRARY_ENTRY)
                && self
                    .stripped_libraries
                    .iter()
                    .any(|it| it == module_of(frame))
        };
        let Some(entry) = frames.iter().rposition(is_entry) else {
            return &[];
        };
        let rest = &frames[entry + 1..];
        let is_private = |it: &String| module_of(it) == module_of(&frames[entry]);
        if rest.first().is_some_and(is_private) {
            rest
        } else {
            &[]
        }
    }

    /// Whether the report has a stack that has lost its outer frames, and goes on with one of these.
    pub fn follows_a_cut(&self, frames: &[String]) -> bool {
        frames.iter().any(|it| self.after_cuts.contains(it))
    }

    /// A true stack, as the profiler is to show it.
    pub fn path(&self, frames: &[String]) -> Vec<String> {
        let mut path = Vec::<String>::new();
        for (index, frame) in frames.iter().enumerate() {
            let (module, function) = (module_of(frame), function_of(frame));
            let caller = path.last_mut().filter(|it| module_of(it) == module);
            if frame == UNTRACKED && self.is_counting {
                path.extend((index + 1 == frames.len()).then(|| COUNTING.into()));
            } else if function.starts_with(RESTORING) {
                path.push(format!("{module}`{RESTORING}"));
            } else if self.is_stub(frame) {
                path.push(format!("{module}`{STUB}"));
            } else if let Some(caller) =
                caller.filter(|_| self.stripped_libraries.iter().any(|it| it == module))
                && function_of(caller).starts_with(LIBRARY_ENTRY)
            {
                *caller = format!("{module}`{LIBRARY_ENTRY}{INSIDE}");
            } else if let Some(public) = frame
                .strip_suffix(INSIDE)
                .filter(|_| self.has_kickstart_symbols)
            {
                path.extend([public.into(), format!("{public}_body")]);
            } else if let Some(start) = function
                .strip_prefix("?+")
                .filter(|_| self.has_kickstart_symbols)
            {
                path.push(format!("{module}`private_{start}"));
            } else {
                path.push(frame.clone());
            }
        }
        path
    }
}

/// Whether a frame or a function stands for something that the profiler does not know.
pub fn is_unknown(frame: &str) -> bool {
    let function = function_of(frame);
    function == UNKNOWN_CALLER || UNKNOWN_ROOTS.contains(&function) || hides_function(frame)
}

/// Whether that is which function ran, so that self time is in doubt too.
pub fn hides_function(frame: &str) -> bool {
    let function = function_of(frame);
    let is_nameless = module_of(frame) == "?" && function.starts_with("?+");
    UNKNOWN_FUNCTIONS.contains(&function)
        || is_nameless
        || function.ends_with(" (guess)")
        || [frame, module_of(frame)].contains(&PROFILER)
}

/// Whether a true path begins with a reported one, whose unknown frames may stand for anything.
pub fn begins_with(true_path: &[String], reported: &[String]) -> bool {
    let Some((first, rest)) = reported.split_first() else {
        return true;
    };
    if module_of(first) == PROFILER {
        return true;
    }
    let function = function_of(first);
    let skipped = match function {
        UNKNOWN_CALLER => 0..=2,
        _ if is_unknown(first) => 0..=true_path.len(),
        _ if true_path.first() == Some(first) => 1..=1,
        _ => return false,
    };
    let mut tails = skipped.filter_map(|count| true_path.get(count..));
    tails.any(|tail| begins_with(tail, rest))
}

/// Whether a frame is of code that changes stacks, and so has two sets of callers.
pub fn changes_stacks(frame: &str) -> bool {
    STACK_CHANGERS.contains(&function_of(frame))
}
