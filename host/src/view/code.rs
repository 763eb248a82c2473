//! The instructions and source lines of the sampled functions.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use hieronymus_demangle::demangle;
use hieronymus_recording::{Frame, ModuleId, Names};
use hieronymus_report::text::{safe, short_name};
use hieronymus_report::{FunctionInfo, Inlining, Kind, ModuleInfo};

use super::schema::{self, FunctionCode, Instruction, Passage, SourceFile};
use super::tree::{Numbered, Site, Tree};
use crate::annotate::disassembly::{Vectors, disassemble};
use crate::annotate::source::{SourceDirectories, Sources};
use crate::annotate::{explain, inlined_at, instructions, line_at};
use crate::diff::Run;
use crate::image::Image;
use crate::naming::Detail;
use crate::privacy;

/// The hottest functions are listed whole, up to so many instructions in all. Of the others, only
/// the sampled instructions are.
const MOST_INSTRUCTIONS: usize = 200_000;
/// So many lines of source stand on each side of one that has code.
const CONTEXT: u32 = 2;

/// A function's text is quoted up to so many lines: a `#line` directive can make it seem endless.
const LONGEST_PASSAGE: u32 = 5000;

#[derive(Default)]
pub struct Code {
    pub listed: schema::Code,
    /// The index of each frame is that of its instruction.
    pub frames: Numbered<Frame>,
    /// What a module's listings lack for want of its build, and for want of its sources.
    pub notes: BTreeMap<ModuleId, [Vec<String>; 2]>,
}

impl Code {
    /// Without `sources`, no text of them goes in.
    pub fn gather(run: &Run, tree: &Tree, sources: Option<&SourceDirectories>) -> Self {
        let mut code = Self::default();
        code.listed.listings = vec![FunctionCode::default(); tree.functions.len()];
        for (module, listings) in offsets_to_list(run, tree) {
            if let Some(info) = run.resolved.profile.module(module) {
                code.add_module(run, tree, info, &listings, sources);
            }
        }
        code
    }

    fn add_module(
        &mut self,
        run: &Run,
        tree: &Tree,
        info: &ModuleInfo,
        listings: &Listings,
        directories: Option<&SourceDirectories>,
    ) {
        let (module, name) = (info.module.id, safe(info.module.name()));
        let offsets = Vec::from_iter(BTreeSet::from_iter(listings.values().flatten().copied()));
        let (mut names, used) = run.recording.places.look_up(info, &offsets, Detail::ALL);
        privacy::hide_paths(&mut names);
        let image = Image::among(&used);
        let vectors = Vectors::of(run.resolved.profile.run());
        let program = image.as_ref().map(|image| &*image.path);
        let mut sources = directories.map(|given| Sources::new(given, program, &names.files, ""));

        let first_file = self.listed.files.len();
        let file = |path: &String| SourceFile {
            name: safe(names.short_path(path)),
            lines: BTreeMap::new(),
            doubts: Vec::new(),
        };
        self.listed.files.extend(names.files.iter().map(file));
        for (&function, offsets) in listings {
            let own = offsets
                .first()
                .and_then(|&first| names.function(first)?.file);
            let own = own.and_then(|file| names.files.get(file as usize));
            let passage = passage(
                &names,
                &run.resolved.functions[tree.functions[function]],
                offsets,
            );
            if let Some(sources) = &mut sources {
                sources.own = own.map_or("", String::as_str);
                let lines = offsets.iter().filter_map(|&offset| line_at(&names, offset));
                let around = lines.map(|(file, line)| with_context(file, line, line));
                for it in passage.into_iter().chain(around) {
                    self.listed.files[first_file + it.file].quote(
                        &names.files[it.file],
                        it,
                        sources,
                    );
                }
            }
            let listing = &mut self.listed.listings[function];
            listing.passage = passage.map(|it| Passage {
                file: first_file + it.file,
                ..it
            });
            for &offset in offsets {
                let (index, is_new) = self.frames.insert_full(Frame { module, offset });
                listing.instructions.push(index);
                let new = is_new
                    .then(|| instruction(&names, image.as_ref(), vectors, offset, first_file));
                self.listed.instructions.extend(new);
            }
        }
        let of_build = explain(&name, &names, image.is_some());
        let of_sources = match sources {
            Some(sources) => sources.notes(),
            None => vec!["This page was made with --no-source.".into()],
        };
        let module = run.resolved.functions.first_of_name(module);
        self.notes.insert(module, [of_build, of_sources]);
    }
}

impl SourceFile {
    fn quote(&mut self, path: &str, passage: Passage, sources: &mut Sources) {
        for number in passage.first..=passage.last {
            if !self.lines.contains_key(&number)
                && let Some(text) = sources.line(path, number)
            {
                let text = safe(&text.trim_end().replace('\t', "    "));
                self.lines.insert(number, text);
            }
        }
        self.doubts.extend(sources.take_doubts());
    }
}

/// The module's files are numbered from `first_file`.
fn instruction(
    names: &Names,
    image: Option<&Image>,
    vectors: Vectors,
    offset: u32,
    first_file: usize,
) -> Instruction {
    let link = names.link_address(offset);
    let text = (image.zip(link)).and_then(|(image, at)| disassemble(image, at, vectors));
    let line = line_at(names, offset).map(|(file, line)| (first_file + file, line));
    let calls = inlined_at(names, offset).map(|it| safe(&short_name(&demangle(it))));
    Instruction(
        link.map_or(offset, |link| link.0),
        text,
        line,
        calls.collect(),
    )
}

fn with_context(file: usize, first: u32, last: u32) -> Passage {
    Passage {
        file,
        first: first.saturating_sub(CONTEXT),
        last: last.saturating_add(CONTEXT),
    }
}

/// From the first to the last line that a function's instructions have in its own text. Lines
/// between them may have no code, and still belong to the function.
fn passage(names: &Names, function: &FunctionInfo, offsets: &BTreeSet<u32>) -> Option<Passage> {
    let own_line = |&offset: &u32| {
        let first = names.inlined.partition_point(|call| call.offset < offset);
        let mut calls = names.inlined[first..]
            .iter()
            .take_while(|call| call.offset == offset);
        if function.kind == Kind::Inlined {
            calls.find(|call| call.name == function.symbol)?;
        }
        match calls.next() {
            Some(call) => Some((call.call_file? as usize, call.call_line)),
            None => line_at(names, offset),
        }
    };
    let lines = offsets.iter().filter_map(own_line);
    let mut lines = lines.filter(|&(file, line)| file < names.files.len() && line != 0);
    let (file, line) = lines.next()?;
    let is_near = |it: &(usize, u32)| it.0 == file && it.1.abs_diff(line) <= LONGEST_PASSAGE;
    let widen = |(first, last): (u32, u32), (_, line)| (first.min(line), last.max(line));
    let (first, last) = lines.filter(is_near).fold((line, line), widen);
    Some(with_context(file, first, last))
}

/// Offsets in one module, by the index of a function.
type Listings = BTreeMap<usize, BTreeSet<u32>>;

fn offsets_to_list(run: &Run, tree: &Tree) -> BTreeMap<ModuleId, Listings> {
    let (resolved, mut modules) = (&run.resolved, BTreeMap::<_, Listings>::new());
    let mut sampled = HashMap::new();
    for &Site { function, frame } in &tree.sites {
        if let Some(Frame { module, offset }) = frame {
            let listings = modules.entry(module).or_default();
            listings.entry(function).or_default().insert(offset);
            sampled
                .entry(tree.functions[function])
                .or_insert((function, module, offset));
        }
    }
    let mut room = MOST_INSTRUCTIONS;
    let shares = resolved.shares_of(resolved.shown_states(), Inlining::Shown);
    for share in shares.functions {
        if let Some(&(function, module, offset)) = sampled.get(&share.id)
            && resolved.functions[share.id].kind != Kind::Inlined
            && let Some(names) = resolved
                .profile
                .module(module)
                .and_then(|it| it.names.as_deref())
            && let Some(whole) = names.function(offset)
            && let Some(left) = room.checked_sub(instructions(whole).count())
        {
            let listings = modules.entry(module).or_default();
            listings
                .entry(function)
                .or_default()
                .extend(instructions(whole));
            room = left;
        }
    }
    modules
}
