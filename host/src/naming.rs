//! Names modules from the PC's files, where that improves on what the Amiga found.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use anyhow::{Result, bail};
use hieronymus_catalogs::{Catalog, English};
use hieronymus_recording::{Event, NameProblem, NameSource, Names};
use hieronymus_report::text::safe;
use hieronymus_report::{ModuleInfo, Profile};
use hieronymus_symbols::{
    Disk, File, Named, Request, System, UsedFile, is_elf, name_and_list_files, review,
};

use crate::arguments::Selection;
use crate::cache::{Cache, RunKey};
use crate::file_index::FileIndex;
use crate::output::{self, shown};

/// Searched beside the recording, so that it can lie in a copy of an Amiga's drawer.
const DRAWERS: [&str; 6] = [
    "Libs",
    "Devs",
    "SObjs",
    "Kickstart",
    "Include/interfaces",
    "SDK/Include/interfaces",
];

/// What is wanted besides the functions' names.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Detail {
    pub lines: bool,
    pub inlined: bool,
}

impl Detail {
    pub const ALL: Self = Self {
        lines: true,
        inlined: true,
    };
}

/// The files and directories that may hold names.
pub struct Places {
    paths: Vec<String>,
    /// Whether the user gave `paths`. Otherwise they are the recording's directory and the current one.
    given: bool,
    /// What lies below the directories that the user gave.
    below: FileIndex,
    cache: Option<Cache>,
    run: RunKey,
}

impl Places {
    pub fn new(selection: &Selection, recording: &Path) -> Result<Self> {
        let symbols = &selection.symbols;
        if let Some(missing) = symbols.iter().find(|path| !path.exists()) {
            bail!(
                "There is no {}. Give --symbols an unstripped build, a debug file, a linker map \
                 or their directory.",
                shown(missing)
            );
        }
        let mut paths = Vec::from_iter(symbols.iter().map(|path| with_slashes(path)));
        if symbols.is_empty() {
            let beside = recording.parent().filter(|parent| *parent != "");
            for path in beside.map(with_slashes).into_iter().chain([".".into()]) {
                let inside = |drawer| format!("{}/{drawer}", path.trim_end_matches('/'));
                let drawers = DRAWERS.map(inside);
                paths.push(path);
                paths.extend(drawers.into_iter().filter(|drawer| Disk.is_drawer(drawer)));
            }
        }
        Ok(Self {
            paths,
            given: !symbols.is_empty(),
            below: FileIndex::new(symbols),
            cache: match selection.no_cache {
                true => None,
                false => Cache::open()?,
            },
            run: RunKey::of_file(recording),
        })
    }

    /// Names some of a module's offsets, which are sorted and distinct, and gives the files that
    /// were used.
    pub fn look_up(
        &self,
        info: &ModuleInfo,
        offsets: &[u32],
        detail: Detail,
    ) -> (Names, Vec<UsedFile>) {
        let cached = self
            .cache
            .iter()
            .flat_map(|it| it.files_of(info, &self.run));
        let mut files = Files {
            below: &self.below,
            cached: cached.collect(),
            first: Vec::new(),
        };
        let request = Request {
            module: &info.module,
            slots: &info.slots,
            code: &info.code,
            offsets,
            unsettled: &info.unsettled,
            known: info.names.as_deref(),
            lines: detail.lines,
            inlined: detail.inlined,
            places: &self.paths,
        };
        let (names, used) = name_and_list_files(&files, &request);
        // A rebuild with the same code may have other lines.
        files.first = (self.cache.as_ref())
            .map_or_else(Vec::new, |it| it.earlier_builds(info, &self.run, &used));
        match files.first.is_empty() {
            true => (names, used),
            false => name_and_list_files(&files, &request),
        }
    }

    /// Improves a profile's names, and caches the builds that match it. Unless the user asked for
    /// more, the names that it has are left alone, so that a report is the Amiga's whatever files
    /// lie around.
    pub fn name(&mut self, profile: &mut Profile, detail: Detail) {
        self.run.identify(profile);
        let wants_more = self.given || detail != Detail::default();
        let mut all = Vec::new();
        for (id, offsets) in profile.sampled_offsets() {
            let Some(info) = profile.module(id) else {
                continue;
            };
            let is_wanted = wants_more || info.names.is_none();
            if !is_wanted && self.cache.is_none() {
                continue;
            }
            let (mut names, files) = self.look_up(info, &offsets, detail);
            if let Some(cache) = &self.cache {
                // The debug data of a new build may lie in further files.
                if cache.keep(info, &self.run, &files) && detail != Detail::ALL {
                    cache.keep(
                        info,
                        &self.run,
                        &self.look_up(info, &offsets, Detail::ALL).1,
                    );
                }
                if has_symbols(&names) && files.iter().any(|file| cache.holds(&file.path)) {
                    let is_solved = |it: &_| matches!(it, NameProblem::OtherBuild(_));
                    let has_all = !detail.lines || !names.lines.is_empty();
                    names.problems.retain(|it| !(has_all && is_solved(it)));
                }
            }
            all.extend(is_wanted.then_some(Named {
                module: &info.module,
                slots: &info.slots,
                names,
                used: files,
            }));
        }
        for file in review(&Disk, &self.paths, &mut all) {
            let (path, subject) = (safe(&file.path), safe(&file.subject));
            output::note(English.format(file.reason, &[&path, &subject]));
        }
        for names in Vec::from_iter(all.into_iter().map(|named| named.names)) {
            profile.add(Event::Names(Box::new(names)));
        }
    }
}

/// The disk, with the files that are found by name alone: the user's first, and then the cache's.
struct Files<'a> {
    below: &'a FileIndex,
    cached: Vec<PathBuf>,
    /// The cached files that go before the user's own.
    first: Vec<PathBuf>,
}

impl System for Files<'_> {
    fn open(&self, path: &str) -> Option<Box<dyn File + '_>> {
        Disk.open(path)
    }

    fn is_drawer(&self, path: &str) -> bool {
        Disk.is_drawer(path)
    }

    fn find_first(&self, name: &str) -> Vec<String> {
        named(&self.first, name)
            .map(|it| with_slashes(it))
            .collect()
    }

    fn find(&self, name: &str) -> Vec<String> {
        let paths = (self.below.find(name).iter()).chain(named(&self.cached, name));
        // A script that starts the program may share its name.
        let is_text = [".map", ".xml"].iter().any(|end| name.ends_with(end));
        let may_serve = |path: &String| is_text || Disk.open(path).is_some_and(|it| is_elf(&*it));
        paths.map(|it| with_slashes(it)).filter(may_serve).collect()
    }
}

fn named<'a>(paths: &'a [PathBuf], name: &'a str) -> impl Iterator<Item = &'a PathBuf> {
    (paths.iter()).filter(move |path| path.file_name().is_some_and(|it| it == name))
}

fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}

pub fn has_symbols(names: &Names) -> bool {
    names.source >= NameSource::LinkerMap
}
