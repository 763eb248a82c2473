//! Matches the functions of two builds by name.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hieronymus_recording::Module;
use hieronymus_report::text::short_name;
use hieronymus_report::{FunctionId, Inlining, Kind, States};
use indexmap::IndexSet;

use super::side::{Side, renamed_program};

/// The endings that gcc gives to a function's specialised copies. Their numbers change from build to
/// build.
const SPECIALISED: [&str; 5] = [" [clone .", ".constprop.", ".isra.", ".part.", ".cold"];
/// The endings by which link-time optimisation makes a static name unique. They say nothing of the
/// function's code.
const MADE_UNIQUE: [&str; 2] = [".lto_priv.", ".llvm."];

/// What gcc gives as the source file of code from link-time optimisation.
const LTO_FILE: &str = "<artificial>";

/// Numbers the functions of both runs from 0. One that is in both has one number.
pub type Key = usize;

/// Numbers the symbols of both runs likewise, so that a function's specialised copies differ.
pub type Symbol = u32;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Name {
    module: String,
    function: String,
    /// Such as ` (inside)` or ` (sound.c)`.
    remark: String,
}

/// A function of one run: that run's index, its id there, and its source file.
type Member<'a> = (usize, FunctionId, Option<&'a str>);

/// A function's key, and its symbol unless it is inlined.
type Match = (Key, Option<Symbol>);

pub struct Matched {
    /// For each run, by function id.
    ids: [Vec<Option<Match>>; 2],
    /// By key.
    names: Vec<Name>,
    /// By key.
    labels: Vec<String>,
}

impl Matched {
    /// Unless `wide`, a label has template and parameter lists only if another would read the same.
    pub fn new(sides: &[Side; 2], inlining: Inlining, wide: bool) -> Self {
        let renamed = renamed_program(sides);
        let mut namesakes = BTreeMap::<_, Vec<Member>>::new();
        for (index, side) in sides.iter().enumerate() {
            for share in side.resolved.shares_of(States::All, inlining).functions {
                let file = side.resolved.functions[share.id].file;
                let members = namesakes.entry(name(sides, index, share.id, renamed));
                (members.or_default()).push((index, share.id, file.filter(|&it| it != LTO_FILE)));
            }
        }
        let mut ids = sides
            .each_ref()
            .map(|it| vec![None; it.resolved.functions.count()]);
        let (mut symbols, mut names) = (IndexSet::<_, RandomState>::default(), Vec::new());
        for (name, members) in namesakes {
            for (file, members) in by_file(members) {
                for (index, id, _) in members {
                    let function = &sides[index].resolved.functions[id];
                    let symbol = (function.kind != Kind::Inlined).then(|| {
                        symbols.insert_full(cut(function.symbol, &MADE_UNIQUE)).0 as Symbol
                    });
                    ids[index][id.0 as usize] = Some((names.len(), symbol));
                }
                let mut name = name.clone();
                name.remark.extend(file.map(|file| format!(" ({file})")));
                names.push(name);
            }
        }

        let label = |it: &Name, function: &str| format!("{}`{function}{}", it.module, it.remark);
        let short = Vec::from_iter(names.iter().map(|it| label(it, &short_name(&it.function))));
        let mut uses = HashMap::<_, usize>::default();
        short
            .iter()
            .for_each(|it| *uses.entry(it).or_default() += 1);
        let choose = |(name, short): (&Name, &String)| match wide || uses[short] > 1 {
            true => label(name, &name.function),
            false => short.clone(),
        };
        let labels = names.iter().zip(&short).map(choose).collect();
        Self { ids, names, labels }
    }

    pub fn count(&self) -> usize {
        self.labels.len()
    }

    /// `None` for a function that is only in idle time.
    pub fn key(&self, side: usize, id: FunctionId) -> Option<Match> {
        *self.ids[side].get(id.0 as usize)?
    }

    /// The module, and the function's whole name.
    pub fn name(&self, key: Key) -> (&str, String) {
        let name = &self.names[key];
        (&name.module, name.function.clone() + &name.remark)
    }

    /// Such as ``game`draw``. It is not yet safe for a terminal.
    pub fn label(&self, key: Key) -> &str {
        &self.labels[key]
    }
}

/// Tells namesakes apart by as much of their files' paths as that takes. They stay together unless
/// one run has several: the function may have moved to another file.
fn by_file(members: Vec<Member>) -> BTreeMap<Option<String>, Vec<Member>> {
    // The members come in the order of their runs.
    if members.windows(2).all(|pair| pair[0].0 != pair[1].0) {
        return [(None, members)].into();
    }
    let ending = |member: &Member, count: usize| {
        let parts = Vec::from_iter(member.2?.split(['/', '\\', ':']));
        let ending = parts[parts.len().checked_sub(count)?..].join("/");
        // A label may go into a page, which holds no absolute path.
        Some(ending.trim_start_matches('/').to_owned())
    };
    let distinct = |count| BTreeSet::from_iter(members.iter().map(|it| (it.0, ending(it, count))));
    let all_have = |&count: &usize| members.iter().all(|it| ending(it, count).is_some());
    let counts = [0].into_iter().chain((1..).take_while(all_have));
    let best = counts.min_by_key(|&count| std::cmp::Reverse(distinct(count).len()));
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for member in members {
        let file = best.filter(|&count| count != 0);
        let file = file.and_then(|count| ending(&member, count));
        groups.entry(file).or_default().push(member);
    }
    groups
}

/// The name that a function has in both builds.
fn name(sides: &[Side; 2], index: usize, id: FunctionId, renamed: Option<[&str; 2]>) -> Name {
    let (ours, theirs) = (&sides[index].resolved, &sides[1 - index].resolved);
    let function = &ours.functions[id];
    let module = match (ours.functions.module_name(function.module), renamed) {
        (module, Some([before, after])) if module == before => after,
        (module, _) => module,
    };
    let has_same_build = || {
        let (ours, mut theirs) = (
            ours.profile.module(function.module),
            theirs.profile.modules(),
        );
        ours.is_some_and(|ours| theirs.any(|info| same_build(&ours.module, &info.module)))
    };
    let guess = if function.is_guess { " (guess)" } else { "" };
    let is_inside = function.kind == Kind::Inside;
    Name {
        module: module.into(),
        function: match function.kind {
            // A start means the same only in the same build.
            Kind::Unnamed if has_same_build() => function.wide_name(),
            Kind::Unnamed => "?".into(),
            _ => cut(cut(function.name(), &SPECIALISED), &MADE_UNIQUE).into(),
        },
        remark: [guess, if is_inside { " (inside)" } else { "" }].concat(),
    }
}

/// A name up to the first of these endings.
fn cut<'a>(name: &'a str, endings: &[&str]) -> &'a str {
    let end = endings.iter().filter_map(|ending| name.find(ending)).min();
    &name[..end.unwrap_or(name.len())]
}

fn same_build(one: &Module, other: &Module) -> bool {
    let layout = |module: &Module| {
        let segments = module.segments.iter();
        BTreeSet::from_iter(segments.map(|s| (s.offset, s.size, s.fingerprint.hash)))
    };
    one.name() == other.name() && layout(one) == layout(other)
}
