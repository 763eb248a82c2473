//! Every function that a profile's names speak of, each with a number.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::{Cell, OnceCell};
use core::cmp::Ordering;
use core::ops::Index;

use hieronymus_demangle::namesake_key;
use hieronymus_recording::{
    Frame, FunctionKind, Inlined, ModuleId, NameSource, Names, NoModule, limits, slot,
};

use super::function::{Apart, FunctionId, FunctionInfo, Kind, tell_apart};
use super::runtime::{self, EverydayWord, Origin};
use super::start_index::StartIndex;
use crate::cancel::Cancel;
use crate::model::profile::modules::Modules;
use crate::model::stacks::Stacks;

/// The module that zones are shown in, and its name. No recorded module has this id.
const ZONE_MODULE: ModuleId = ModuleId(limits::MODULES);
pub(super) const ZONE_MODULE_NAME: &str = "zone";

/// Where a module's entries are: its unknown code, its functions, its inlined calls, and then the
/// insides of its public functions.
#[derive(Clone, Copy, Default)]
struct Block<'a> {
    unknown: u32,
    names: Option<&'a Names>,
    /// The first module of its name.
    first: ModuleId,
    is_program: bool,
}

/// What a function with the name of one of the C library's was seen to call.
struct Callees {
    word: EverydayWord,
    any: bool,
    own: bool,
}

impl Callees {
    fn none(word: EverydayWord) -> Self {
        let (any, own) = (false, false);
        Self { word, any, own }
    }
}

/// Finds the functions of frames. Index it with a [`FunctionId`].
pub struct Functions<'a> {
    modules: &'a Modules,
    entries: Vec<FunctionInfo<'a>>,
    /// By module id.
    blocks: Vec<Block<'a>>,
    /// By module id.
    starts: Vec<StartIndex>,
    /// The first frame and the size of the function that was last found. The next is often in it.
    last: Cell<(Frame, u32, FunctionId)>,
}

impl<'a> Index<FunctionId> for Functions<'a> {
    type Output = FunctionInfo<'a>;

    fn index(&self, id: FunctionId) -> &Self::Output {
        &self.entries[id.0 as usize]
    }
}

impl<'a> Functions<'a> {
    pub(crate) fn new(modules: &'a Modules, cancel: &Cancel) -> Self {
        let mut table = Self {
            modules,
            entries: Vec::new(),
            blocks: Vec::new(),
            starts: Vec::new(),
            last: Cell::new((NoModule::Lost.frame(), 0, FunctionId(0))),
        };
        for reason in NoModule::ALL {
            table.push(ModuleId::NONE, Kind::NoModule, reason.keyword(), 0, None);
        }
        let mut modules: Vec<_> = modules.iter().collect();
        sort::by(&mut modules, |a, b| a.module.name().cmp(b.module.name()));
        for namesakes in modules.chunk_by(|a, b| a.module.name() == b.module.name()) {
            let (first, start) = (namesakes[0].module.id, table.entries.len());
            for info in namesakes {
                let names = info.names.as_deref();
                let (unknown, is_program) = (table.entries.len() as u32, info.is_program());
                *slot(&mut table.blocks, info.module.id.0) = Block {
                    unknown,
                    names,
                    first,
                    is_program,
                };
                let functions = names.map_or(&[][..], |names| &names.functions);
                *slot(&mut table.starts, info.module.id.0) = StartIndex::new(functions);
                table.push(first, Kind::Unknown, "?", 0, None);
                names
                    .into_iter()
                    .for_each(|names| table.push_names(first, names));
            }
            if cancel.allows_long_step() {
                table.match_names(start);
            }
        }
        table
    }

    fn push(
        &mut self,
        module: ModuleId,
        kind: Kind,
        name: &'a str,
        start: u32,
        file: Option<&'a str>,
    ) {
        let first = FunctionId(self.entries.len() as u32);
        self.entries.push(FunctionInfo {
            module,
            kind,
            symbol: name,
            demangled: OnceCell::new(),
            origin: OnceCell::new(),
            is_guess: false,
            is_local: false,
            start,
            file,
            names: None,
            apart: Apart::Alone,
            first,
            twin: first,
        });
    }

    /// Adds an entry for each of these names of zones. Returns the first.
    pub(super) fn add_zones(&mut self, names: &[&'a str]) -> FunctionId {
        let first = FunctionId(self.entries.len() as u32);
        (names.iter()).for_each(|name| self.push(ZONE_MODULE, Kind::Zone, name, 0, None));
        first
    }

    fn push_names(&mut self, module: ModuleId, names: &'a Names) {
        let start = self.entries.len();
        self.entries
            .reserve(names.functions.len() + names.inlined.len());
        for function in &names.functions {
            let kind = match function.kind {
                _ if function.name.is_empty() => Kind::Unnamed,
                FunctionKind::Symbol => Kind::Symbol,
                FunctionKind::Public => Kind::Public,
                FunctionKind::Unnamed => Kind::Unnamed,
                FunctionKind::Guess if names.source >= NameSource::LinkerMap => Kind::Symbol,
                FunctionKind::Guess => Kind::Public,
            };
            let file = function
                .file
                .and_then(|file| names.files.get(file as usize));
            self.push(
                module,
                kind,
                &function.name,
                function.start,
                file.map(String::as_str),
            );
            let last = self.entries.len() - 1;
            self.entries[last].names = Some(names);
            self.entries[last].is_guess = function.kind == FunctionKind::Guess;
            self.entries[last].is_local = names.local.binary_search(&function.start).is_ok();
        }
        for call in &names.inlined {
            self.push(module, Kind::Inlined, &call.name, 0, None);
        }
        for at in start..start + names.functions.len() {
            let public = self.entries[at].clone();
            if public.kind == Kind::Public {
                self.entries[at].twin = FunctionId(self.entries.len() as u32);
                self.push(
                    module,
                    Kind::Inside,
                    public.symbol,
                    public.start,
                    public.file,
                );
                let inside = self.entries.len() - 1;
                self.entries[inside].names = public.names;
                self.entries[inside].twin = public.first;
                self.entries[inside].is_guess = public.is_guess;
            }
        }
    }

    /// Among the entries from `start` on, joins those that are one function, and tells apart those
    /// that only share a name.
    fn match_names(&mut self, start: usize) {
        let entries = &mut self.entries[start..];
        // Only symbols that differ and yet share a key have to be demangled here.
        let key = |entry: &FunctionInfo| (entry.kind, namesake_key(entry.symbol));
        let keys: Vec<_> = entries.iter().map(key).collect();
        let by_name = |entries: &[FunctionInfo], a: usize, b: usize| {
            (keys[a].cmp(&keys[b])).then_with(|| match entries[a].symbol == entries[b].symbol {
                true => Ordering::Equal,
                false => entries[a].name().cmp(entries[b].name()),
            })
        };
        let order = sort::order(entries.len(), &|a, b| {
            let place = |at: usize| (entries[at].distance(), entries[at].start);
            by_name(entries, a, b).then_with(|| place(a).cmp(&place(b)))
        });
        let mut rest = &order[..];
        while let Some(&head) = rest.first() {
            let is_namesake = |&&at: &&u32| by_name(entries, head as usize, at as usize).is_eq();
            let count = rest.iter().take_while(is_namesake).count();
            let namesakes;
            (namesakes, rest) = rest.split_at(count);
            if count > 1 {
                tell_apart(entries, namesakes);
            }
        }
    }

    /// One more than the highest id. Some ids below it are in no stack.
    pub fn count(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn module_count(&self) -> usize {
        self.blocks.len().max(1)
    }

    pub(crate) fn modules(&self) -> &'a Modules {
        self.modules
    }

    /// A module's name; `?` for none.
    pub fn module_name(&self, id: ModuleId) -> &'a str {
        let name = self.modules.get(id).map(|info| info.module.name());
        let name = name.or((id == ZONE_MODULE).then_some(ZONE_MODULE_NAME));
        name.filter(|name| !name.is_empty()).unwrap_or("?")
    }

    /// The id that a module goes by in [`FunctionInfo::module`].
    pub fn first_of_name(&self, id: ModuleId) -> ModuleId {
        self.block(id).first
    }

    /// Such as ``game`draw``, with the wide name.
    pub fn qualified_name(&self, id: FunctionId) -> String {
        format!(
            "{}`{}",
            self.module_name(self[id].module),
            self[id].wide_name()
        )
    }

    /// Whether a function is in a program's file, and not in a library's.
    pub fn is_in_program(&self, id: FunctionId) -> bool {
        self.block(self[id].module).is_program
    }

    /// Whether a function is a program's own: not a library's, nor of a runtime that is linked in.
    pub fn is_own(&self, id: FunctionId) -> bool {
        self.origin(id) == Origin::Own
    }

    pub(crate) fn origin(&self, id: FunctionId) -> Origin {
        let function = &self[id];
        *function.origin.get_or_init(|| {
            let module = self.module_name(function.module);
            let is_in_program = self.is_in_program(id);
            // No library can offer a `static` function. A compiler's clone of any function is local.
            let is_static = is_in_program && function.is_local && !function.symbol.contains('.');
            match runtime::origin(module, is_in_program, function.symbol) {
                Origin::CLibrary if is_static => Origin::Own,
                origin => origin,
            }
        })
    }

    /// Finds the program's own functions among those that have an everyday word of the C library
    /// for a name, such as `select`. The library's function calls nothing of the program's, and
    /// its helpers are local or have reserved names. A system call of the library's calls something.
    pub(crate) fn find_own_namesakes(&self, stacks: &Stacks, cancel: &Cancel) {
        let mut doubtful = BTreeMap::new();
        for (id, function) in (0..).map(FunctionId).zip(&self.entries) {
            if function.kind == Kind::Symbol
                && self.is_in_program(id)
                && let Some(word) = runtime::everyday_word(function.symbol)
                && !function.symbol.contains('@')
            {
                doubtful.insert(id, Callees::none(word));
            }
        }
        if doubtful.is_empty() {
            return;
        }
        for stack in cancel.steps(stacks.iter()) {
            let caller = self.of(stacks.get(stack.callers).frame);
            if let Some(callees) = doubtful.get_mut(&caller) {
                let callee = &self[self.of(stack.frame)];
                let origin = runtime::origin("", true, callee.symbol);
                let is_global = callee.kind == Kind::Symbol && !callee.is_local;
                callees.any = true;
                callees.own |=
                    is_global && callee.module == self[caller].module && origin == Origin::Own;
            }
        }
        for (id, Callees { word, any, own }) in doubtful {
            if own || word == EverydayWord::SystemCall && !any {
                self[id].origin.get_or_init(|| Origin::Own);
            }
        }
    }

    /// Where the innermost of a program's own functions is in a path. What the C library calls is
    /// its own helpers, whatever their names.
    pub fn own_position(&self, path: &[FunctionId]) -> Option<usize> {
        let mut own = None;
        for (at, &id) in path.iter().enumerate() {
            match self.origin(id) {
                Origin::Own => own = Some(at),
                Origin::CLibrary if own.is_some() => break,
                _ => {}
            }
        }
        own
    }

    /// The function that stands for frames with no module for this reason.
    pub fn no_module(reason: NoModule) -> FunctionId {
        FunctionId(reason as u32)
    }

    fn block(&self, id: ModuleId) -> Block<'a> {
        self.blocks.get(id.0 as usize).copied().unwrap_or_default()
    }

    /// The function that a frame is in.
    #[inline]
    pub fn of(&self, frame: Frame) -> FunctionId {
        let (start, size, id) = self.last.get();
        match start.module == frame.module && frame.offset.wrapping_sub(start.offset) < size {
            true => id,
            false => self.search(frame),
        }
    }

    #[inline(never)]
    fn search(&self, frame: Frame) -> FunctionId {
        let block = self.block(frame.module);
        if block.first == ModuleId::NONE {
            return Self::no_module(frame.no_module().unwrap_or(NoModule::Lost));
        }
        let functions = block.names.map_or(&[][..], |names| &names.functions);
        let after = self.starts[frame.module.0 as usize].count_until(functions, frame.offset);
        let found = functions[..after].last();
        let Some(found) = found.filter(|found| frame.offset.wrapping_sub(found.start) < found.size)
        else {
            return self.entries[block.unknown as usize].first;
        };
        let id = self.entries[block.unknown as usize + after].first;
        let start = Frame {
            offset: found.start,
            ..frame
        };
        self.last.set((start, found.size, id));
        id
    }

    /// The calls that were inlined at a frame, outermost first.
    pub fn inlined_at(&self, frame: Frame) -> impl Iterator<Item = FunctionId> {
        self.inlined_calls(frame).map(|call| call.0)
    }

    #[inline(always)]
    fn inlined_calls(&self, frame: Frame) -> impl Iterator<Item = (FunctionId, &'a Inlined)> {
        let block = self.block(frame.module);
        let (base, calls) = block.names.map_or((0, &[][..]), |names| {
            let base = block.unknown as usize + 1 + names.functions.len();
            (base, &names.inlined[..])
        });
        let start = calls.partition_point(|call| call.offset < frame.offset);
        let here = calls[start..]
            .iter()
            .take_while(move |it| it.offset == frame.offset);
        let ids = self.entries[base + start..].iter().map(|entry| entry.first);
        ids.zip(here)
    }

    /// Whether a function is unnamed code in the module of another.
    pub(crate) fn is_private_to(&self, id: FunctionId, other: FunctionId) -> bool {
        matches!(self[id].kind, Kind::Unnamed | Kind::Unknown)
            && self[id].module == self[other].module
    }

    /// The [`Kind::Inside`] twin of a public function; such a twin itself.
    pub(crate) fn inside(&self, id: FunctionId) -> Option<FunctionId> {
        match self[id].kind {
            Kind::Public => Some(self[self[id].twin].first),
            Kind::Inside => Some(id),
            _ => None,
        }
    }

    /// The public function that an "inside" belongs to; any other function itself.
    pub fn outside(&self, id: FunctionId) -> FunctionId {
        if self[id].kind == Kind::Inside {
            self[self[id].twin].first
        } else {
            id
        }
    }

    /// The source file and line of a frame, if they are known.
    pub fn line(&self, frame: Frame) -> Option<(&'a str, u32)> {
        let names = self.block(frame.module).names?;
        let at = names
            .lines
            .binary_search_by_key(&frame.offset, |line| line.offset)
            .ok()?;
        let line = &names.lines[at];
        Some((names.files.get(line.file as usize)?, line.line))
    }

    /// The line of a frame in one of the functions that are there. Where that function has a call
    /// inlined, it is the line of the call.
    pub fn line_in(&self, id: FunctionId, frame: Frame) -> Option<(&'a str, u32)> {
        let (mut caller, mut call_of_id) = (self.of(frame), None);
        for (callee, call) in self.inlined_calls(frame) {
            if caller == id {
                call_of_id = Some(call);
            }
            caller = callee;
        }
        let Some(call) = call_of_id.filter(|_| caller != id) else {
            return self.line(frame);
        };
        let files = &self.block(frame.module).names?.files;
        Some((files.get(call.call_file? as usize)?, call.call_line))
    }

    /// As much of the path of one of a function's lines as tells it from the module's other files.
    pub fn short_path<'p>(&self, id: FunctionId, path: &'p str) -> &'p str {
        let names = self.block(self[id].module).names;
        names.map_or(path, |names| names.short_path(path))
    }
}
