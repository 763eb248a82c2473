//! The instructions and source lines of the sampled functions.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use hieronymus_demangle::demangle;
use hieronymus_recording::{Frame, ModuleId};
use hieronymus_report::text::{safe, short_name};
use hieronymus_report::{Inlining, Kind, ModuleInfo};
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::tree::Tree;
use crate::annotate::disassembly::{Vectors, disassemble};
use crate::annotate::source::{SourceDirectories, Sources};
use crate::annotate::{explain, inlined_at, instructions, line_at};
use crate::diff::Side;
use crate::image::Image;
use crate::naming::Detail;
use crate::privacy;

/// The hottest functions are listed whole, up to so many instructions in all. Of the others, only
/// the sampled instructions are.
const MOST_INSTRUCTIONS: usize = 200_000;
/// So many lines of source stand on each side of one that has code.
const CONTEXT: u32 = 2;

/// `Code` of `data.d.ts`, while it is gathered.
#[derive(Default)]
pub struct Code {
    /// The index of each of these is that of its entry in `instructions`.
    pub frames: IndexSet<Frame>,
    instructions: Vec<Value>,
    /// By function: its instructions.
    listings: Vec<Vec<usize>>,
    /// Each with the text of those of its lines that are shown.
    files: Vec<(String, BTreeMap<u32, String>)>,
    /// By module: what its listings lack for want of its build, and of its sources.
    notes: BTreeMap<String, [Vec<String>; 2]>,
}

impl Code {
    /// Without `sources`, no text of them goes in.
    pub fn gather(side: &Side, tree: &Tree, sources: Option<&SourceDirectories>) -> Self {
        let mut code = Self {
            listings: vec![Vec::new(); tree.functions.len()],
            ..Self::default()
        };
        for (module, listings) in offsets_to_list(side, tree) {
            if let Some(info) = side.resolved.profile.module(module) {
                code.add_module(side, info, &listings, sources);
            }
        }
        code
    }

    fn add_module(
        &mut self,
        side: &Side,
        info: &ModuleInfo,
        listings: &Listings,
        directories: Option<&SourceDirectories>,
    ) {
        let (module, name) = (info.module.id, safe(info.module.name()));
        let offsets = Vec::from_iter(BTreeSet::from_iter(listings.values().flatten().copied()));
        let (mut names, used) = side.recording.places.look_up(info, &offsets, Detail::ALL);
        privacy::hide_paths(&mut names);
        let image = Image::among(&used);
        let vectors = Vectors::of(side.resolved.profile.run());
        let program = image.as_ref().map(|image| &*image.path);
        let mut sources = directories.map(|given| Sources::new(given, program, &names.files, ""));

        let first_file = self.files.len();
        let file = |path: &String| (safe(names.short_path(path)), BTreeMap::new());
        self.files.extend(names.files.iter().map(file));
        for (&function, offsets) in listings {
            let own = offsets
                .first()
                .and_then(|&first| names.function(first)?.file);
            let own = own.and_then(|file| names.files.get(file as usize));
            for &offset in offsets {
                let link = names.link_address(offset);
                let text = (image.as_ref().zip(link))
                    .and_then(|(image, at)| disassemble(image, at, vectors));
                let line = line_at(&names, offset);
                if let (Some((file, line)), Some(sources)) = (line, &mut sources) {
                    sources.own = own.map_or("", String::as_str);
                    self.quote(first_file + file, &names.files[file], line, sources);
                }
                let (index, is_new) = self.frames.insert_full(Frame { module, offset });
                self.listings[function].push(index);
                self.instructions.extend(is_new.then(|| {
                    let address = link.map_or(offset, |link| link.0);
                    let line = line.map(|(file, line)| (first_file + file, line));
                    let calls = inlined_at(&names, offset);
                    let calls = Vec::from_iter(calls.map(|it| safe(&short_name(&demangle(it)))));
                    json!([address, text, line, calls])
                }));
            }
        }
        let of_build = explain(&name, &names, image.is_some());
        let of_sources = match sources {
            Some(sources) => sources.notes(),
            None => vec!["This page was made with --no-source.".into()],
        };
        self.notes.insert(name, [of_build, of_sources]);
    }

    fn quote(&mut self, file: usize, path: &str, line: u32, sources: &mut Sources) {
        let quoted = &mut self.files[file].1;
        for number in line.saturating_sub(CONTEXT)..=line.saturating_add(CONTEXT) {
            if !quoted.contains_key(&number)
                && let Some(text) = sources.line(path, number)
            {
                quoted.insert(number, safe(&text.trim_end().replace('\t', "    ")));
            }
        }
    }

    pub fn describe(self) -> Value {
        let file = |(name, lines)| json!({"name": name, "lines": lines});
        json!({
            "instructions": self.instructions,
            "listings": self.listings,
            "files": Vec::from_iter(self.files.into_iter().map(file)),
            "notes": Vec::from_iter(self.notes),
        })
    }
}

/// Offsets in one module, by the index of a function.
type Listings = BTreeMap<usize, BTreeSet<u32>>;

fn offsets_to_list(side: &Side, tree: &Tree) -> BTreeMap<ModuleId, Listings> {
    let (resolved, mut modules) = (&side.resolved, BTreeMap::<_, Listings>::new());
    let mut sampled = HashMap::new();
    for &(function, frame) in &tree.sites {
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
