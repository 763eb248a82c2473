//! Modules as their files have them: link addresses, and the code itself.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, bail};
use hieronymus_demangle::demangle;
use hieronymus_recording::{Frame, LinkAddress};
use hieronymus_report::text::safe;
use hieronymus_report::{Inlining, ModuleInfo, Resolved};
use hieronymus_symbols::{Disk, FileRole, UsedFile};
use object::read::elf::ElfFile32;
use object::{BigEndian, Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionKind};

/// The program that was on the most running stacks.
pub fn busiest_program<'a>(resolved: &Resolved<'a>) -> Option<&'a ModuleInfo> {
    busiest(resolved, ModuleInfo::is_program)
}

fn busiest<'a>(
    resolved: &Resolved<'a>,
    wanted: impl Fn(&ModuleInfo) -> bool,
) -> Option<&'a ModuleInfo> {
    let mut shares = resolved.shares(Inlining::Hidden).modules;
    shares.sort_by_key(|share| std::cmp::Reverse(share.total));
    let mut modules = shares
        .iter()
        .filter_map(|share| resolved.profile.module(share.id));
    modules.find(|info| wanted(info))
}

/// The one module that a histogram or a `gmon.out` is about.
pub struct Subject<'a> {
    resolved: &'a Resolved<'a>,
    pub info: &'a ModuleInfo,
}

impl<'a> Subject<'a> {
    /// The module that `--binary` names, or else the busiest program.
    pub fn choose(resolved: &'a Resolved<'a>) -> Result<Self> {
        let found = match resolved.filter.has_binary() {
            true => busiest(resolved, |info| {
                resolved.filter.is_binary(&info.module.path)
            }),
            false => busiest_program(resolved),
        };
        let Some(info) = found else {
            bail!("No program's code was sampled. Choose a program or library with --binary.");
        };
        if info
            .names
            .as_ref()
            .is_none_or(|names| names.sections.is_empty())
        {
            let name = safe(info.module.name());
            bail!("The link addresses of {name} are not known. Give its file with --symbols.");
        }
        Ok(Self { resolved, info })
    }

    pub fn name(&self) -> String {
        safe(self.info.module.name())
    }

    /// The frame offset of a link address.
    pub fn offset(&self, address: LinkAddress) -> Option<u32> {
        self.info
            .names
            .as_ref()?
            .sections
            .iter()
            .find_map(|section| {
                let distance = address.0.checked_sub(section.link_address.0)?;
                (distance < section.size).then(|| section.offset.wrapping_add(distance))
            })
    }

    /// The link address of a frame, if it is in this module or another loading of its file.
    pub fn link_address(&self, frame: Frame) -> Option<LinkAddress> {
        let other = self.resolved.profile.module(frame.module)?;
        let (ours, theirs) = (self.info.names.as_ref()?, other.names.as_ref()?);
        let same_layout = theirs.sections.iter().any(|section| {
            let place = (section.link_address, section.size);
            ours.sections
                .iter()
                .any(|s| (s.link_address, s.size) == place)
        });
        let same_file = other.module.name() == self.info.module.name() && same_layout;
        theirs.link_address(frame.offset).filter(|_| same_file)
    }
}

/// A file on the PC that holds the very code that ran.
pub struct Image {
    pub path: PathBuf,
    bytes: Vec<u8>,
    symbols: OnceCell<HashMap<u64, String>>,
}

impl Image {
    /// The file with the code, among those that have named a module. Of several it takes the
    /// largest, which is the least stripped.
    pub fn among(files: &[UsedFile]) -> Option<Self> {
        let programs = files.iter().filter(|file| file.role == FileRole::Program);
        let images = programs.filter_map(|file| {
            let path = Disk::resolve(&file.path)?;
            Some(Self {
                bytes: fs::read(&path).ok()?,
                symbols: OnceCell::new(),
                path: fs::canonicalize(&path).unwrap_or(path),
            })
        });
        // The user's own file comes before the cache's copy of it.
        images.rev().max_by_key(|image| image.bytes.len())
    }

    fn elf(&self) -> Option<ElfFile32<'_, BigEndian>> {
        ElfFile32::parse(&self.bytes[..]).ok()
    }

    /// The code at a link address.
    pub fn code(&self, address: LinkAddress, size: u32) -> Option<&[u8]> {
        let elf = self.elf()?;
        let mut code = elf.sections().filter(|s| s.kind() == SectionKind::Text);
        code.find_map(|section| section.data_range(address.0.into(), size.into()).ok()?)
    }

    /// The link address and the file position of the ELF segment that holds a link address.
    pub fn segment(&self, address: LinkAddress) -> Option<(LinkAddress, u32)> {
        let elf = self.elf()?;
        let holds = |start: u64, size| u64::from(address.0).wrapping_sub(start) < size;
        let segment = elf.segments().find(|s| holds(s.address(), s.size()))?;
        Some((
            LinkAddress(segment.address() as u32),
            segment.file_range().0 as u32,
        ))
    }

    /// The demangled name of the symbol at a link address.
    pub fn symbol(&self, address: LinkAddress) -> Option<String> {
        let symbols = self.symbols.get_or_init(|| {
            let elf = self.elf();
            let mut all = Vec::from_iter(elf.iter().flat_map(|elf| elf.symbols()));
            // Of several at one address, the largest stays.
            all.sort_by_key(|symbol| symbol.size());
            let named = all
                .iter()
                .filter_map(|it| Some((it.address(), it.name().ok()?.into())));
            named.filter(|it: &(_, String)| !it.1.is_empty()).collect()
        });
        Some(demangle(symbols.get(&address.0.into())?).into())
    }
}
