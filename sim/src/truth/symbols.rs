//! The true functions of loaded code, from unstripped files.

use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

/// Where one executable section of a file was loaded.
#[derive(Clone, Copy, Debug)]
pub struct CodeSection {
    pub link_address: u32,
    pub address: u32,
    pub size: u32,
}

/// How a function appears in a folded stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Plain,
    /// The function starts tasks and commands, and is left out of the stacks above it.
    Launcher,
    /// The function is unnamed code below a public one, and takes that one's place.
    Inside,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    pub addresses: Range<u32>,
    /// The name as in the file, so perhaps mangled.
    pub name: String,
    /// The source file, where it tells two functions of one name apart.
    pub source: Option<String>,
    pub role: Role,
}

/// The function at an address.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    /// The frame in a folded stack: the module, a backquote and the name.
    pub frame: String,
    pub role: Role,
    /// Whether it is the profiler's code.
    pub own: bool,
}

/// A module's symbols, sorted by link address, or where to find them.
#[derive(Clone)]
pub enum Symbols {
    Known(Rc<[Symbol]>),
    File(PathBuf),
    /// An unstripped file that the simulator carries.
    Embedded(&'static [u8]),
}

struct Placed {
    section: CodeSection,
    module: String,
    own: bool,
    symbols: Symbols,
}

/// All loaded code.
#[derive(Default)]
pub struct CodeMap {
    sections: BTreeMap<u32, Placed>,
    files: FxHashMap<(PathBuf, Option<SystemTime>), Rc<[Symbol]>>,
    embedded: FxHashMap<*const u8, Rc<[Symbol]>>,
}

impl CodeMap {
    pub fn add(&mut self, module: &str, section: CodeSection, symbols: Symbols, own: bool) {
        let placed = Placed {
            section,
            module: module.strip_suffix(".kmod").unwrap_or(module).into(),
            own,
            symbols,
        };
        self.sections.insert(section.address, placed);
    }

    pub fn remove(&mut self, address: u32) {
        self.sections.remove(&address);
    }

    /// Reads a file's symbols now, in case the file changes while it is loaded.
    pub fn read(&mut self, symbols: &Symbols) -> Rc<[Symbol]> {
        match symbols {
            Symbols::Known(symbols) => symbols.clone(),
            Symbols::Embedded(bytes) => {
                // The reader needs aligned bytes, which embedded ones are not and a copy is.
                let read = || functions(&Vec::from(*bytes)).unwrap_or_default().into();
                let known = self.embedded.entry(bytes.as_ptr());
                known.or_insert_with(read).clone()
            }
            Symbols::File(path) => {
                let changed = path.metadata().and_then(|file| file.modified()).ok();
                let known = self.files.entry((path.clone(), changed));
                known
                    .or_insert_with(|| unstripped_symbols(path).into())
                    .clone()
            }
        }
    }

    fn placed(&self, address: u32) -> Option<&Placed> {
        let (start, placed) = self.sections.range(..=address).next_back()?;
        (address - start < placed.section.size).then_some(placed)
    }

    /// Whether any module is loaded at an address.
    pub fn contains(&self, address: u32) -> bool {
        self.placed(address).is_some()
    }

    /// Whether the module at an address has a function whose name begins so.
    pub fn has_function(&mut self, address: u32, prefix: &str) -> bool {
        let symbols = self.placed(address).map(|it| it.symbols.clone());
        symbols.is_some_and(|it| self.read(&it).iter().any(|it| it.name.starts_with(prefix)))
    }

    /// How far an address is into its section.
    pub fn offset(&self, address: u32) -> Option<u32> {
        Some(address - self.placed(address)?.section.address)
    }

    /// The module and the link address of an instruction that is not the profiler's.
    pub fn link_address(&self, address: u32) -> Option<(String, u32)> {
        let placed = self.placed(address).filter(|it| !it.own)?;
        let link = address - placed.section.address + placed.section.link_address;
        Some((placed.module.clone(), link))
    }

    /// The function at an address, and its runtime addresses. Code without a symbol is taken to
    /// start at `address`, and to reach as far as the gap between symbols.
    pub fn function_at(&mut self, address: u32) -> (Function, Range<u32>) {
        let Some(placed) = self.placed(address) else {
            let before = self.sections.range(..address).next_back();
            let after = self.sections.range(address..).next();
            let start = before.map_or(0, |(start, placed)| start + placed.section.size);
            let function = Function {
                frame: "?`?untracked".into(),
                role: Role::Plain,
                own: false,
            };
            return (function, start..after.map_or(u32::MAX, |(&start, _)| start));
        };
        let (section, module, own) = (placed.section, placed.module.clone(), placed.own);
        let symbols = self.read(&placed.symbols.clone());
        let link = address - section.address + section.link_address;
        let next = symbols.partition_point(|symbol| symbol.addresses.start <= link);
        let (name, role, links) = match symbols[..next].last() {
            Some(symbol) if symbol.addresses.contains(&link) => {
                (display_name(symbol), symbol.role, symbol.addresses.clone())
            }
            before => {
                let start = before.map_or(0, |symbol| symbol.addresses.end);
                let end = symbols
                    .get(next)
                    .map_or(u32::MAX, |symbol| symbol.addresses.start);
                let name = format!("?+{:#x}", address - section.address);
                (name, Role::Plain, start..end)
            }
        };
        let runtime = |link: u32| {
            section.address + link.saturating_sub(section.link_address).min(section.size)
        };
        let frame = format!("{module}`{name}");
        (
            Function { frame, role, own },
            runtime(links.start)..runtime(links.end),
        )
    }
}

fn display_name(symbol: &Symbol) -> String {
    let name = symbol.name.as_str();
    let rust = rustc_demangle::try_demangle(name).ok();
    let cpp = || {
        let mangled = name.starts_with("_Z").then_some(name)?;
        cpp_demangle::Symbol::new(mangled).ok()?.demangle().ok()
    };
    let name = rust.map(|name| format!("{name:#}")).or_else(cpp);
    let name = name.as_ref().unwrap_or(&symbol.name);
    match &symbol.source {
        Some(source) => format!("{name} ({source})"),
        None => name.clone(),
    }
}

/// The functions of a file, from the fullest of itself and the files beside it.
fn unstripped_symbols(path: &Path) -> Vec<Symbol> {
    let candidates = ["", ".debug", ".unstripped"]
        .into_iter()
        .filter_map(|suffix| {
            let mut path = path.as_os_str().to_owned();
            path.push(suffix);
            functions(&std::fs::read(path).ok()?)
        });
    candidates.max_by_key(Vec::len).unwrap_or_default()
}

fn functions(bytes: &[u8]) -> Option<Vec<Symbol>> {
    let file = object::File::parse(bytes).ok()?;
    let in_code = |symbol: &object::Symbol| {
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        let is_code = section.kind() == SectionKind::Text || symbol.kind() == SymbolKind::Text;
        is_code.then(|| (section.address() + section.size()) as u32)
    };
    let mut found = Vec::new();
    let mut source = None;
    for symbol in file.symbols().chain(file.dynamic_symbols()) {
        let name = symbol.name().unwrap_or_default();
        match (symbol.kind(), in_code(&symbol)) {
            (SymbolKind::File, _) => source = name.rsplit('/').next(),
            (SymbolKind::Text | SymbolKind::Unknown, Some(section_end)) if !name.is_empty() => {
                let (start, size) = (symbol.address() as u32, symbol.size() as u32);
                let end = if size == 0 {
                    section_end
                } else {
                    start.saturating_add(size)
                };
                // Of aliases, the best is sized, global, strong and plainly spelt.
                let rank = (size == 0, symbol.is_local(), symbol.is_weak(), name.len());
                found.push((start, rank, name, end, source.filter(|_| symbol.is_local())));
            }
            _ => {}
        }
    }
    found.sort_unstable();
    found.dedup_by_key(|&mut (start, ..)| start);
    // A label inside a function with a size is not a function.
    let mut sized_until = 0;
    found.retain(|&(start, (is_label, ..), _, end, _)| {
        if !is_label {
            sized_until = end;
        }
        !is_label || start >= sized_until
    });
    let mut uses = FxHashMap::<&str, u32>::default();
    for &(_, _, name, ..) in &found {
        *uses.entry(name).or_default() += 1;
    }
    let next_starts = found
        .iter()
        .skip(1)
        .map(|&(start, ..)| start)
        .chain([u32::MAX]);
    let symbols = found.iter().zip(next_starts);
    let symbols = symbols.map(|(&(start, _, name, end, source), next)| Symbol {
        addresses: start..end.min(next),
        name: name.into(),
        source: source.filter(|_| uses[name] > 1).map(Into::into),
        role: Role::Plain,
    });
    Some(symbols.collect())
}
