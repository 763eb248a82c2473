//! An ELF file's code, symbols and unwind tables.

use anyhow::{Result, anyhow, ensure};
use gimli::{BaseAddresses, BigEndian, CfaRule, CieOrFde, EhFrame, RegisterRule};
use gimli::{UnwindContext, UnwindSection};
use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// What the unwind table says of some instructions.
pub struct Row {
    pub addresses: Range<u32>,
    /// The register and the distance from it that give the caller's r1.
    pub caller_frame: Option<(usize, i32)>,
    /// Whether the return address is in its slot in the caller's frame.
    pub is_saved: bool,
}

/// A function, or the cold part of one.
pub struct Function {
    pub addresses: Range<u32>,
    /// Empty if only a symbol tells of it.
    rows: Vec<Row>,
}

impl Function {
    pub fn row(&self, at: u32) -> Option<&Row> {
        (self.rows).get(self.rows.partition_point(|row| row.addresses.end <= at))
    }
}

pub struct Program {
    /// Each section of code, by its address.
    code: Vec<(u32, Vec<u32>)>,
    /// By address: each symbol's name and size.
    symbols: BTreeMap<u32, (String, u32)>,
    pub functions: Vec<Function>,
}

impl Program {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let file = object::File::parse(bytes)?;
        let mut code = Vec::new();
        for section in file.sections() {
            if section.kind() == SectionKind::Text {
                let words = section.data()?.as_chunks().0.iter().copied();
                let words = words.map(u32::from_be_bytes).collect();
                code.push((section.address() as u32, words));
            }
        }
        let symbols = (file.dynamic_symbols().chain(file.symbols()))
            .filter(|symbol| symbol.is_global() || symbol.size() > 0)
            .filter_map(|symbol| {
                let name = symbol.name().ok()?.into();
                Some((symbol.address() as u32, (name, symbol.size() as u32)))
            });
        let mut functions = match file.section_by_name(".eh_frame") {
            Some(tables) => functions(tables.data()?, tables.address())
                .map_err(|error| anyhow!("its unwind tables are damaged: {error}"))?,
            None => Vec::new(),
        };
        // The Amiga's gcc writes no tables for C.
        let mut starts = BTreeSet::from_iter(functions.iter().map(|it| it.addresses.start));
        for symbol in file.symbols().filter(|it| it.kind() == SymbolKind::Text) {
            let (start, size) = (symbol.address() as u32, symbol.size() as u32);
            let is_entry = |name: &str| !name.starts_with("_rest");
            if size != 0 && symbol.name().is_ok_and(is_entry) && starts.insert(start) {
                let (addresses, rows) = (start..start + size, Vec::new());
                functions.push(Function { addresses, rows });
            }
        }
        ensure!(
            !functions.is_empty(),
            "it has neither unwind tables nor symbols"
        );
        Ok(Self {
            code,
            symbols: symbols.collect(),
            functions,
        })
    }

    pub fn word(&self, at: u32) -> Option<u32> {
        self.code.iter().find_map(|(start, words)| {
            let index = at.checked_sub(*start)? / 4;
            words.get(index as usize).copied()
        })
    }

    pub fn addresses(&self) -> impl Iterator<Item = u32> {
        (self.code.iter()).flat_map(|(start, words)| (*start..).step_by(4).take(words.len()))
    }

    /// As the sampler reads code: only within the section that holds `pc`.
    pub fn section_of(&self, pc: u32) -> impl Fn(u32) -> Option<u32> + Copy {
        let index = |start: u32, at: u32| at.wrapping_sub(start) as usize / 4;
        let mut sections = self.code.iter();
        let section = sections.find(|(start, words)| index(*start, pc) < words.len());
        move |at| section.and_then(|(start, words)| words.get(index(*start, at)).copied())
    }

    pub fn name_at(&self, at: u32) -> Option<&str> {
        self.symbols.get(&at).map(|(name, _)| name.as_str())
    }

    /// The addresses of the symbol that `at` is in.
    pub fn symbol_around(&self, at: u32) -> Option<Range<u32>> {
        let (&start, (_, size)) = self.symbols.range(..=at).next_back()?;
        Some(start..start + size).filter(|addresses| addresses.contains(&at))
    }

    /// As `name+0x10`, by the nearest symbol.
    pub fn describe(&self, at: u32) -> String {
        match self.symbols.range(..=at).next_back() {
            Some((start, (name, _))) => format!("{at:#x} {name}+{:#x}", at - start),
            None => format!("{at:#x}"),
        }
    }
}

fn functions(section: &[u8], address: u64) -> gimli::Result<Vec<Function>> {
    let mut tables = EhFrame::new(section, BigEndian);
    tables.set_address_size(4);
    let bases = BaseAddresses::default().set_eh_frame(address);
    let mut context = UnwindContext::new();
    let (mut entries, mut functions) = (tables.entries(&bases), Vec::new());
    while let Some(entry) = entries.next()? {
        let CieOrFde::Fde(entry) = entry else {
            continue;
        };
        let entry = entry.parse(EhFrame::cie_from_offset)?;
        let link = entry.cie().return_address_register();
        let (mut table, mut rows) = (entry.rows(&tables, &bases, &mut context)?, Vec::new());
        while let Some(row) = table.next_row()? {
            rows.push(Row {
                addresses: row.start_address() as u32..row.end_address() as u32,
                caller_frame: match *row.cfa() {
                    CfaRule::RegisterAndOffset { register, offset } => {
                        Some((register.0.into(), offset as i32))
                    }
                    CfaRule::Expression(_) => None,
                },
                is_saved: row.register(link) == Some(RegisterRule::Offset(4)),
            });
        }
        let addresses = entry.initial_address() as u32..entry.end_address() as u32;
        functions.push(Function { addresses, rows });
    }
    Ok(functions)
}
