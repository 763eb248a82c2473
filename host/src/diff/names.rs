//! Matches the functions of two builds by name.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hieronymus_recording::{Module, ModuleId};
use hieronymus_report::text::short_name;
use hieronymus_report::{FunctionId, Kind};
use indexmap::IndexSet;

use super::estimate::Estimate;
use super::families::{self, family, is_numbered};
use super::job::{Job, Sides, renamed_program};
use super::sums;
use crate::stack_tree;

/// The endings that gcc gives to a function's specialised copies. Their numbers change from build to
/// build.
const SPECIALISED: [&str; 5] = [" [clone .", ".constprop.", ".isra.", ".part.", ".cold"];
/// The endings by which link-time optimisation makes a static name unique. They say nothing of the
/// function's code.
const MADE_UNIQUE: [&str; 2] = [".lto_priv.", ".llvm."];

/// What gcc gives as the source file of code from link-time optimisation.
const LTO_FILE: &str = "<artificial>";

/// Numbers the functions of both sides from 0. One that is in both has one number.
pub type Key = usize;

/// Numbers the symbols of both sides likewise, so that a function's specialised copies differ.
pub type Symbol = u32;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Name<'a> {
    module: &'a str,
    function: Cow<'a, str>,
    /// Such as ` (inside)` or ` (sound.c)`.
    remark: Cow<'a, str>,
}

impl Name<'_> {
    fn label(&self, function: &str) -> String {
        [self.module, "`", function, &self.remark].concat()
    }

    fn whole(&self) -> String {
        [&*self.function, &self.remark].concat()
    }
}

/// A function of one job: that job's index, its id there, and its source file.
type Member<'a> = (usize, FunctionId, Option<&'a str>);

/// A function's key, and its symbol unless it is inlined.
type Match = (Key, Option<Symbol>);

/// The functions of all jobs that have one name.
struct Namesakes<'a> {
    name: Name<'a>,
    members: Vec<Member<'a>>,
}

pub struct Matched<'a> {
    /// For each job, by function id.
    ids: Vec<Vec<Option<Match>>>,
    /// These two are by key.
    names: Vec<Name<'a>>,
    labels: Vec<String>,
    /// The names that were others before the change.
    earlier: HashMap<Key, Name<'a>>,
}

impl<'a> Matched<'a> {
    /// Unless `wide`, a label has template and parameter lists only if another would read the same.
    pub fn new(sides: &Sides<'a>, is_per_frame: bool, wide: bool) -> Self {
        let jobs = Vec::from_iter(sides.iter().flatten());
        let side_of = |member: &Member| usize::from(member.0 >= sides[0].len());
        let all = namesakes(sides);
        let has_side = |it: &Namesakes, side| it.members.iter().any(|it| side_of(it) == side);
        let is_sure =
            |it: &Namesakes| has_side(it, 0) && has_side(it, 1) && !is_numbered(&it.name.function);
        let is_sure = Vec::from_iter(all.iter().map(is_sure));
        let mut pairs = pair_the_unsure(sides, &all, &is_sure, is_per_frame);
        pairs.extend(
            (0..all.len())
                .filter(|&at| is_sure[at])
                .map(|at| [Some(at); 2]),
        );
        pairs.sort_by_key(|&[before, after]| after.or(before));

        let count = |job: &&Job| job.run.resolved.functions.count();
        let mut ids = Vec::from_iter(jobs.iter().map(|job| vec![None; count(job)]));
        let (mut symbols, mut names) = (IndexSet::<_, RandomState>::default(), Vec::new());
        let mut earlier = HashMap::default();
        for (key, pair @ [before, after]) in pairs.into_iter().enumerate() {
            let renamed = before.filter(|_| after.is_some() && after != before);
            earlier.extend(renamed.map(|at| (key, all[at].name.clone())));
            for (side, namesakes) in (0..2).filter_map(|side| Some((side, &all[pair[side]?]))) {
                for &(job, id, _) in namesakes.members.iter().filter(|it| side_of(it) == side) {
                    let function = &jobs[job].run.resolved.functions[id];
                    // A new signature makes no other copy. A new number does: that pairing is a guess, so
                    // time may move across its call.
                    let is_same_copy = renamed.is_some() && !is_numbered(&namesakes.name.function);
                    let symbol = if is_same_copy {
                        ""
                    } else {
                        cut(function.symbol, &MADE_UNIQUE)
                    };
                    let symbol = (function.kind != Kind::Inlined)
                        .then(|| symbols.insert_full(symbol).0 as Symbol);
                    ids[job][id.0 as usize] = Some((key, symbol));
                }
            }
            let namesakes = &all[after.or(before).expect("a pair has a member")];
            let mut name = namesakes.name.clone();
            if after.is_none() && has_side(namesakes, 1) {
                name.remark += " (before)";
            }
            names.push(name);
        }
        Self {
            ids,
            labels: labels(&names, wide),
            names,
            earlier,
        }
    }

    pub fn count(&self) -> usize {
        self.labels.len()
    }

    /// `None` for a function that is in none of the job's stacks.
    pub fn key(&self, job: &Job, id: FunctionId) -> Option<Match> {
        *self.ids[job.index].get(id.0 as usize)?
    }

    /// The module, and the function's whole name.
    pub fn name(&self, key: Key) -> (&str, String) {
        (self.names[key].module, self.names[key].whole())
    }

    /// Such as ``game`draw``. It is not yet safe for a terminal.
    pub fn label(&self, key: Key) -> &str {
        &self.labels[key]
    }

    /// The function's whole name before the change, if that was another.
    pub fn earlier_name(&self, key: Key) -> Option<String> {
        self.earlier.get(&key).map(Name::whole)
    }

    pub fn earlier_label(&self, key: Key) -> Option<String> {
        let name = self.earlier.get(&key)?;
        let short = name.label(&short_name(&name.function));
        Some(if short == self.labels[key] {
            name.label(&name.function)
        } else {
            short
        })
    }
}

fn labels(names: &[Name], wide: bool) -> Vec<String> {
    let short = Vec::from_iter(names.iter().map(|it| it.label(&short_name(&it.function))));
    let mut uses = HashMap::<_, usize>::default();
    (short.iter()).for_each(|it| *uses.entry(it).or_default() += 1);
    let is_shared = Vec::from_iter(short.iter().map(|it| uses[it] > 1));
    let choose = |((name, short), is_shared): ((&Name, _), _)| match wide || is_shared {
        true => name.label(&name.function),
        false => short,
    };
    names.iter().zip(short).zip(is_shared).map(choose).collect()
}

/// The functions in the jobs' stacks, in order of their names.
fn namesakes<'a>(sides: &Sides<'a>) -> Vec<Namesakes<'a>> {
    let (renamed, mut named) = (renamed_program(sides), Vec::new());
    for job in sides.iter().flatten() {
        let (functions, tree) = (&job.run.resolved.functions, &job.tree);
        let mut uses = vec![0_u32; tree.nodes.len()];
        (tree.weights.iter().filter(|it| job.has(it.0.task)))
            .for_each(|it| uses[it.1 as usize] = 1);
        let mut is_used = vec![false; functions.count()];
        for (node, uses) in tree.nodes.iter().zip(stack_tree::totals(&tree.nodes, uses)) {
            is_used[node.item.function.0 as usize] |= uses != 0;
        }
        let mut shared_builds = HashMap::default();
        for id in (0..)
            .map(FunctionId)
            .zip(is_used)
            .filter(|it| it.1)
            .map(|it| it.0)
        {
            let module = functions[id].module;
            let has_one_build =
                *(shared_builds.entry(module)).or_insert_with(|| has_one_build(sides, job, module));
            let file = functions[id].file.filter(|&it| it != LTO_FILE);
            named.push((name(job, id, renamed, has_one_build), (job.index, id, file)));
        }
    }
    named.sort_by(|a, b| a.0.cmp(&b.0));
    let mut all = Vec::new();
    for alike in named.chunk_by(|a, b| a.0 == b.0) {
        for (file, members) in by_file(alike.iter().map(|it| it.1).collect()) {
            let mut name = alike[0].0.clone();
            (file.iter()).for_each(|file| *name.remark.to_mut() += &format!(" ({file})"));
            all.push(Namesakes { name, members });
        }
    }
    all
}

/// Pairs the names that are not sure to mean one function on both sides, by their indices.
fn pair_the_unsure(
    sides: &Sides,
    all: &[Namesakes],
    is_sure: &[bool],
    is_per_frame: bool,
) -> Vec<[Option<usize>; 2]> {
    // For each job, by function id: the index of its name.
    let count = |job: &Job| job.run.resolved.functions.count();
    let mut indices = Vec::from_iter(sides.iter().flatten().map(|job| vec![None; count(job)]));
    // By the index of a name and by side: its total, the variance of that, and the caller of its largest node.
    let mut unsure = BTreeMap::<_, (f64, f64, (f64, Option<usize>))>::new();
    for (index, namesakes) in all.iter().enumerate() {
        for &(job, id, _) in &namesakes.members {
            indices[job][id.0 as usize] = Some(index);
        }
    }
    for (side, jobs) in sides.iter().enumerate() {
        for job in jobs {
            let (resolved, nodes) = (&job.run.resolved, &job.tree.nodes);
            let frames = if is_per_frame { job.frames().len() } else { 1 };
            let worth =
                crate::measure::Measure::counted(resolved).amount(1) / (frames * jobs.len()) as f64;
            let quantum = worth * sums::step(job, resolved.counted());
            let mut own = vec![0.0; nodes.len()];
            for (row, node) in job.tree.weights.iter().filter(|it| job.has(it.0.task)) {
                own[*node as usize] += resolved.weight(row) as f64 * worth;
            }
            let index = |at: usize| indices[job.index][nodes[at].item.function.0 as usize];
            for (at, total) in stack_tree::totals(nodes, own).into_iter().enumerate() {
                let Some(name) = index(at).filter(|&name| !is_sure[name]) else {
                    continue;
                };
                let caller = nodes[at].parent.and_then(|parent| index(parent as usize));
                let (amount, variance, largest) = unsure.entry((name, side)).or_default();
                if caller != Some(name) {
                    (*amount, *variance) = (*amount + total, *variance + total * quantum);
                    *largest = if total > largest.0 {
                        (total, caller)
                    } else {
                        *largest
                    };
                }
            }
        }
    }
    let mut families = HashMap::default();
    for name in unsure
        .iter()
        .flat_map(|(key, sums)| sums.2.1.into_iter().chain([key.0]))
    {
        families
            .entry(name)
            .or_insert_with(|| family(&all[name].name.function) + &all[name].name.remark);
    }
    let members =
        unsure.into_iter().map(
            |((name, side), (amount, variance, largest))| families::Member {
                name,
                side,
                family: (all[name].name.module, &families[&name]),
                caller: largest.1.map_or("", |caller| &families[&caller]),
                total: Estimate::new(amount, variance),
            },
        );
    families::pair(members.collect())
}

/// Tells namesakes apart by as much of their files' paths as that takes. They stay together unless
/// one job has several: the function may have moved to another file.
fn by_file(members: Vec<Member>) -> Vec<(Option<String>, Vec<Member>)> {
    // The members come in the order of their jobs.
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
    groups.into_iter().collect()
}

/// The name that a function has in both builds.
fn name<'a>(
    job: &Job<'a>,
    id: FunctionId,
    renamed: Option<[&'a str; 2]>,
    has_one_build: bool,
) -> Name<'a> {
    let functions = &job.run.resolved.functions;
    let function = &functions[id];
    Name {
        module: match (functions.module_name(function.module), renamed) {
            (module, Some([before, after])) if module == before => after,
            (module, _) => module,
        },
        function: match function.kind {
            // A start means the same only in the same build.
            Kind::Unnamed if has_one_build => function.wide_name().into(),
            Kind::Unnamed => "?".into(),
            _ => cut(cut(function.name(), &SPECIALISED), &MADE_UNIQUE).into(),
        },
        remark: match (function.is_guess, function.kind == Kind::Inside) {
            (true, true) => " (guess) (inside)",
            (true, false) => " (guess)",
            (false, true) => " (inside)",
            (false, false) => "",
        }
        .into(),
    }
}

/// Whether both sides have the build of one of a job's modules.
fn has_one_build(sides: &Sides, job: &Job, module: ModuleId) -> bool {
    (job.run.resolved.profile.module(module)).is_some_and(|ours| {
        sides.iter().all(|jobs| {
            let mut modules = jobs
                .iter()
                .flat_map(|job| job.run.resolved.profile.modules());
            modules.any(|info| same_build(&ours.module, &info.module))
        })
    })
}

/// A name up to the first of these endings, each of which has a dot.
fn cut<'a>(name: &'a str, endings: &[&str]) -> &'a str {
    if !name.contains('.') {
        return name;
    }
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
