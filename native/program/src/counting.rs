//! `COUNT`, `FILES` and `FRAME`: from what the user has typed to the slots that are patched.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use amiga::dos::NoRequesters;
use amiga::interfaces::{self, Table};
use amiga::library::KeptLibrary;
use amiga::text;
use amiga_sys::{IFLF_NOT_NATIVE, IFLF_PRIVATE, IFLF_PROTECTED};
use hieronymus_catalogs::Msg;
use hieronymus_recording::{Counting, ModuleId, Slot, Slots};
use hieronymus_report::text::{list, safe};
use hieronymus_report::{Options, pattern};
use hieronymus_sampler::{
    CountingPlan, Effect, Patch, PatchedFunction, SIGNATURES, STUBS, unpatched_tables,
};
use hieronymus_symbols::slot_names;

use crate::arguments::{Arguments, Keyword};
use crate::failure::{Failure, Outcome};
use crate::naming::Namer;
use crate::shell::Shell;

pub const COUNT: Keyword = Keyword::new("COUNT/K", "COUNT=dos.library", Msg::HelpCount);
pub const FILES: Keyword = Keyword::new("FILES/S", "FILES", Msg::HelpFiles);
pub const FRAME: Keyword = Keyword::new("FRAME/K", "FRAME=auto", Msg::HelpFrame);

/// What `FRAME=auto` tries, the best first. One may call those after it.
const SWAP_CALLS: [&str; 6] = [
    "ogles2.library/aglSwapBuffers",
    "minigl.library/SwitchDisplay",
    "intuition.library/ChangeScreenBuffer",
    "graphics.library/ChangeVPBitMap",
    "graphics.library/WaitTOF",
    "graphics.library/WaitBOVP",
];

const EXEC: &str = "exec.library";
/// The stub that ends a frame calls these itself.
const CALLED_BY_STUBS: &str = "(Disable|Enable|Signal)";
/// How many libraries or functions a message lists.
const LISTED: usize = 40;

/// A public function's slot. At first it is put to no use.
struct Candidate {
    patch: Patch,
    /// Its interface's flags, and `IFLF_NOT_NATIVE` if the slot holds no PowerPC code.
    flags: u32,
}

fn is_patchable(flags: u32) -> bool {
    flags & (IFLF_PROTECTED | IFLF_NOT_NATIVE) == 0
}

/// One library's public functions.
struct Library {
    /// The library's name, as the user gave it.
    given: String,
    functions: Vec<Candidate>,
    /// Other programs may have clones of its interfaces already.
    has_earlier_clones: bool,
}

struct Planner<'a> {
    shell: &'a Shell,
    namer: Namer<'a>,
    places: &'a [String],
    libraries: Vec<Library>,
    kept: Vec<KeptLibrary>,
}

/// Finds the slots to patch; `None` if nothing is to be counted. The libraries should stay open
/// while they are patched.
pub fn plan(
    shell: &Shell,
    arguments: &Arguments,
    options: &Options,
    takes_all_tasks: bool,
) -> Outcome<Option<(CountingPlan, Vec<KeptLibrary>)>> {
    let asked = Counting {
        count: arguments.name(&COUNT)?.unwrap_or_default(),
        frame: arguments.name(&FRAME)?.unwrap_or_default(),
        files: arguments.has(&FILES),
    };
    if asked == Counting::default() {
        return Ok(None);
    }
    let mut planner = Planner {
        shell,
        namer: Namer::new(shell),
        places: options.symbols.as_slice(),
        libraries: Vec::new(),
        kept: Vec::new(),
    };
    for item in asked
        .count
        .split(',')
        .filter(|item| !item.trim().is_empty())
    {
        (planner.find(item)?.into_iter()).for_each(|it| it.is_counted = true);
    }
    planner.choose_frame_ends(asked.frame.trim())?;
    for signature in SIGNATURES {
        if asked.files || signature.effect == Effect::Interface {
            // An older version of the library may lack the function.
            let library = planner.library(signature.library.into());
            let functions = library.into_iter().flat_map(|it| &mut it.functions);
            for it in functions.filter(|it| is_patchable(it.flags)) {
                if it.patch.function.name == signature.function {
                    it.patch.function.signature = Some(signature);
                }
            }
        }
    }

    let is_used = |Patch { function: it, .. }: &Patch| {
        it.is_counted || it.frame_rank.is_some() || it.signature.is_some()
    };
    let mut patches = Vec::new();
    for library in planner.libraries {
        let before = patches.len();
        patches.extend(
            library
                .functions
                .into_iter()
                .map(|it| it.patch)
                .filter(is_used),
        );
        if library.has_earlier_clones && patches.len() > before {
            note!(shell, CountEarlierClones, safe(&library.given));
        }
    }
    if patches.len() > STUBS {
        return Err(Failure::BadInput(text!(
            shell,
            CountTooMany,
            patches.len(),
            STUBS
        )));
    }
    verbose!(shell, CountPatching, patches.len());
    let plan = CountingPlan {
        asked,
        patches,
        takes_all_tasks,
    };
    Ok(Some((plan, planner.kept)))
}

/// Splits `library/function`. A library may have a path, or lack its ending.
fn split(item: &str) -> (String, Option<&str>) {
    let item = item.trim().trim_end_matches(['/', '`']);
    let (library, function) = match item.rsplit_once(['/', '`']) {
        Some((library, function)) if !function.contains('.') => (library, Some(function.trim())),
        _ => (item, None),
    };
    let ending = if text::file_name(library).contains('.') {
        ""
    } else {
        ".library"
    };
    (format!("{}{ending}", library.trim()), function)
}

impl Planner<'_> {
    fn choose_frame_ends(&mut self, frame: &str) -> Outcome {
        let shell = self.shell;
        if frame.eq_ignore_ascii_case("auto") {
            for (rank, call) in (0..).zip(SWAP_CALLS) {
                let found = self.find(call).unwrap_or_default();
                found.into_iter().for_each(|it| it.frame_rank = Some(rank));
            }
        } else if !frame.is_empty() {
            if split(frame).1.is_none() {
                return Err(Failure::BadInput(text!(
                    shell,
                    FrameNeedsFunction,
                    safe(frame)
                )));
            }
            let mut found = self.find(frame)?;
            let [only] = &mut found[..] else {
                let names = Vec::from_iter(found.iter().map(|it| it.name.as_str()));
                let names = list(&names, LISTED, shell.catalog());
                return Err(Failure::BadInput(text!(
                    shell,
                    FrameAmbiguous,
                    safe(frame),
                    names
                )));
            };
            if only.library == EXEC && pattern::matches(CALLED_BY_STUBS, &only.name) {
                return Err(Failure::BadInput(text!(shell, FrameUsedByStubs, only.name)));
            }
            only.frame_rank = Some(0);
        }
        Ok(())
    }

    /// The functions that `library` or `library/pattern` means. There is at least one.
    fn find(&mut self, item: &str) -> Outcome<Vec<&mut PatchedFunction>> {
        let (shell, (given, wanted)) = (self.shell, split(item));
        let name = safe(&given);
        let functions = &mut self.library(given)?.functions;
        let is_meant = |candidate: &Candidate| {
            let name = &candidate.patch.function.name;
            wanted.is_none_or(|wanted| {
                let number = name.strip_prefix("slot ");
                pattern::matches(wanted, name) || number == Some(wanted)
            })
        };
        let meant = || functions.iter().filter(|it| is_meant(it));
        if meant().any(|it| is_patchable(it.flags)) {
            let found = functions
                .iter_mut()
                .filter(|it| is_meant(it) && is_patchable(it.flags));
            return Ok(found.map(|it| &mut it.patch.function).collect());
        }
        Err(Failure::BadInput(match (meant().next(), wanted) {
            (Some(it), _) if it.flags & IFLF_PROTECTED != 0 => {
                text!(
                    shell,
                    CountProtected,
                    name,
                    choices(shell, "", patchable_libraries())
                )
            }
            (None, Some(wanted)) if !functions.is_empty() => {
                let names = functions
                    .iter()
                    .map(|it| it.patch.function.name.clone())
                    .collect();
                text!(
                    shell,
                    CountNoFunction,
                    name,
                    safe(wanted),
                    choices(shell, wanted, names)
                )
            }
            _ => text!(
                shell,
                CountNotNative,
                name,
                choices(shell, "", patchable_libraries())
            ),
        }))
    }

    /// Opens a library and names its slots, the first time that it is asked for.
    fn library(&mut self, given: String) -> Outcome<&mut Library> {
        let name = text::file_name(&given);
        let is_it = |other: &str| text::file_name(other).eq_ignore_ascii_case(name);
        if let Some(at) = self.libraries.iter().position(|it| is_it(&it.given)) {
            return Ok(&mut self.libraries[at]);
        }
        // Exec tells small letters from capitals, which the user need not.
        let loaded = interfaces::libraries().into_iter().find(|it| is_it(&it.0));
        if loaded.as_ref().is_none_or(|(_, is_library)| *is_library) {
            let _quiet = NoRequesters::new();
            let path = loaded.as_ref().map_or(&given, |it| &it.0);
            let kept = KeptLibrary::open(&text::c_string(path));
            let kept =
                kept.or_else(|| KeptLibrary::open(&text::c_string(&path.to_ascii_lowercase())));
            if kept.is_none() && loaded.is_none() {
                let known = choices(self.shell, name, patchable_libraries());
                return Err(Failure::BadInput(text!(
                    self.shell,
                    CountNoLibrary,
                    safe(&given),
                    known
                )));
            }
            self.kept.extend(kept);
        }
        let mut tables = unpatched_tables(
            &interfaces::Directory::read(),
            &Vec::from_iter(text::encode(name)),
        );
        // The kernel's other interfaces are for its exception handlers and its debugger.
        tables.retain(|table| table.library != EXEC || table.name == "main");
        let is_cloned = |table: &Table| table.flags & IFLF_PRIVATE != 0 && table.openers > 1;
        let library = Library {
            has_earlier_clones: tables.iter().any(is_cloned),
            functions: tables.iter().flat_map(|it| self.functions(it)).collect(),
            given,
        };
        Ok(self.libraries.push_mut(library))
    }

    fn functions(&self, table: &Table) -> Vec<Candidate> {
        let slot = |&(position, offset)| Slot { position, offset };
        let slots = Slots {
            module: ModuleId::NONE,
            library: table.library.clone(),
            interface: table.name.clone(),
            slots: table.slots.iter().map(slot).collect(),
        };
        let names = slot_names(&self.namer, self.places, &slots);
        let public = slots.slots.iter().zip(names).filter(|it| !it.1.is_private);
        let functions = public.map(|(slot, name)| {
            let patch = Patch {
                interface: table.interface,
                position: slot.position,
                function: PatchedFunction {
                    library: text::file_name(&table.library).to_string(),
                    name: name.text,
                    ..PatchedFunction::default()
                },
            };
            // A slot may hold 68k code, or the address of data.
            let is_native = interfaces::is_native(slot.offset);
            let flags = table.flags | if is_native { 0 } else { IFLF_NOT_NATIVE };
            Candidate { patch, flags }
        });
        functions.collect()
    }
}

fn patchable_libraries() -> Vec<String> {
    let directory = interfaces::Directory::read();
    let has_slots = |name: &String| {
        let tables = directory.tables(&Vec::from_iter(text::encode(name)));
        tables.iter().any(|table| is_patchable(table.flags))
    };
    let names = interfaces::libraries().into_iter().map(|it| it.0);
    names.filter(has_slots).collect()
}

/// Lists `names`, first those that hold the first letters of `wanted`.
fn choices(shell: &Shell, wanted: &str, mut names: Vec<String>) -> String {
    let start = String::from_iter(wanted.chars().take(3)).to_ascii_lowercase();
    sort::descending(&mut names, |name| {
        name.to_ascii_lowercase().contains(&start)
    });
    list(
        &Vec::from_iter(names.iter().map(String::as_str)),
        LISTED,
        shell.catalog(),
    )
}
