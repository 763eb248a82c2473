//! An ELF file, checked once and then read by index.
//!
//! Every section's bytes are known to lie inside the file, so later code slices without checks.

use std::rc::Rc;

use object::read::elf::{FileHeader, ProgramHeader, SectionHeader};
use object::{BigEndian as Be, elf, pod};

use super::LoadError;

/// A section header, with its name looked up.
#[derive(Clone, Debug)]
pub struct Section {
    pub name: Vec<u8>,
    pub kind: u32,
    pub flags: u32,
    /// The link address.
    pub address: u32,
    pub offset: u32,
    pub size: u32,
    pub link: usize,
    pub info: usize,
    pub align: u32,
}

impl Section {
    /// Whether the section takes up memory in a running program.
    pub fn is_loaded(&self) -> bool {
        self.flags & elf::SHF_ALLOC != 0 && self.size != 0
    }

    pub fn is_code(&self) -> bool {
        self.flags & elf::SHF_EXECINSTR != 0
    }

    pub fn is_writable(&self) -> bool {
        self.flags & elf::SHF_WRITE != 0
    }

    /// Whether the file holds the section's bytes; `.bss` has a size and none.
    pub fn has_bytes(&self) -> bool {
        self.kind != elf::SHT_NOBITS && self.kind != elf::SHT_NULL
    }

    pub fn contains(&self, link_address: u32) -> bool {
        link_address.wrapping_sub(self.address) < self.size
    }
}

/// An entry of a symbol table.
#[derive(Clone, Copy, Debug)]
pub struct Symbol<'a> {
    pub name: &'a [u8],
    pub value: u32,
    pub size: u32,
    pub section: u16,
    info: u8,
    /// The entry as it stands in the file.
    pub raw: &'a [u8],
}

impl Symbol<'_> {
    pub fn is_defined(&self) -> bool {
        self.section != elf::SHN_UNDEF
    }

    pub fn is_weak(&self) -> bool {
        self.info >> 4 == elf::STB_WEAK
    }

    pub fn is_local(&self) -> bool {
        self.info >> 4 == elf::STB_LOCAL
    }
}

/// An entry of a `.rela` section.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    /// The link address of the field to change.
    pub place: u32,
    pub kind: u32,
    pub symbol: usize,
    pub addend: u32,
}

/// A 32-bit big-endian PowerPC ELF file.
#[derive(Debug)]
pub struct Object {
    bytes: Rc<[u8]>,
    kind: u16,
    sections: Vec<Section>,
    /// Where the section headers start in the file.
    headers_offset: usize,
    names_index: usize,
}

impl Object {
    pub fn parse(bytes: Rc<[u8]>) -> Result<Self, LoadError> {
        let data = &*bytes;
        let header = elf::FileHeader32::<Be>::parse(data)
            .ok()
            .filter(|header| header.is_big_endian() && header.e_machine(Be) == elf::EM_PPC)
            .ok_or(LoadError::NotElf)?;
        let damaged = |error: object::Error| LoadError::Damaged(error.to_string());
        let table = header.sections(Be, data).map_err(damaged)?;
        let mut sections = Vec::new();
        for section in table.iter() {
            if section.sh_type(Be) != elf::SHT_NULL {
                section.data(Be, data).map_err(damaged)?;
            }
            sections.push(Section {
                name: table.section_name(Be, section).unwrap_or_default().to_vec(),
                kind: section.sh_type(Be),
                flags: section.sh_flags(Be),
                address: section.sh_addr(Be),
                offset: section.sh_offset(Be),
                size: section.sh_size(Be),
                link: section.sh_link(Be) as usize,
                info: section.sh_info(Be) as usize,
                align: section.sh_addralign(Be).max(1),
            });
        }
        let kind = header.e_type(Be);
        let headers_offset = header.e_shoff(Be) as usize;
        let names_index = usize::from(header.e_shstrndx(Be));
        Ok(Self {
            bytes,
            kind,
            sections,
            headers_offset,
            names_index,
        })
    }

    /// Fails if a loadable segment lies outside the file, or has more bytes there than in memory.
    /// Sections are what is loaded here, but whether the real loader reads these headers is unknown.
    pub fn check_segments(&self) -> Result<(), LoadError> {
        let data = &*self.bytes;
        let headers = elf::FileHeader32::<Be>::parse(data)
            .and_then(|header| header.program_headers(Be, data))
            .map_err(|error| LoadError::Damaged(error.to_string()))?;
        let corrupt = headers.iter().position(|header| {
            header.p_type(Be) == elf::PT_LOAD
                && (header.p_filesz(Be) > header.p_memsz(Be)
                    || header.p_vaddr(Be).checked_add(header.p_memsz(Be)).is_none()
                    || header.p_filesz(Be) != 0 && header.data(Be, data).is_err())
        });
        corrupt.map_or(Ok(()), |index| Err(LoadError::CorruptSegment(index)))
    }

    pub fn bytes(&self) -> &Rc<[u8]> {
        &self.bytes
    }

    /// Whether the file is linked, as opposed to a compiler's `.o`.
    pub fn is_linked(&self) -> bool {
        self.kind == elf::ET_EXEC || self.is_shared()
    }

    pub fn is_shared(&self) -> bool {
        self.kind == elf::ET_DYN
    }

    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    /// The index of the section that holds the sections' names.
    pub fn names_index(&self) -> usize {
        self.names_index
    }

    pub fn section_named(&self, name: &[u8]) -> Option<usize> {
        self.sections
            .iter()
            .position(|section| section.name == name)
    }

    pub fn section_of_kind(&self, kind: u32) -> Option<usize> {
        self.sections
            .iter()
            .position(|section| section.kind == kind)
    }

    /// The loaded section that a link address lies in.
    pub fn section_at(&self, link_address: u32) -> Option<usize> {
        // `.tbss` has an address range but takes up none of it.
        self.sections.iter().position(|section| {
            section.is_loaded()
                && section.flags & elf::SHF_TLS == 0
                && section.contains(link_address)
        })
    }

    /// A section's bytes in the file: none for `.bss` or an index out of range.
    pub fn data(&self, index: usize) -> &[u8] {
        match self.sections.get(index) {
            Some(section) if section.has_bytes() && section.size != 0 => {
                &self.bytes[section.offset as usize..][..section.size as usize]
            }
            _ => &[],
        }
    }

    /// The file header as it stands in the file.
    pub fn raw_header(&self) -> &[u8] {
        &self.bytes[..size_of::<elf::FileHeader32<Be>>()]
    }

    /// The section headers as they stand in the file.
    pub fn raw_section_headers(&self) -> &[u8] {
        let size = self.sections.len() * size_of::<elf::SectionHeader32<Be>>();
        self.bytes
            .get(self.headers_offset..self.headers_offset + size)
            .unwrap_or_default()
    }

    pub fn string(&self, table: usize, offset: u32) -> Option<&[u8]> {
        self.data(table)
            .get(offset as usize..)?
            .split(|&byte| byte == 0)
            .next()
    }

    pub fn symbol(&self, table: usize, index: usize) -> Option<Symbol<'_>> {
        let raw = self
            .data(table)
            .chunks_exact(size_of::<elf::Sym32<Be>>())
            .nth(index)?;
        let (entry, _) = pod::from_bytes::<elf::Sym32<Be>>(raw).ok()?;
        let name = self.string(self.sections[table].link, entry.st_name.get(Be));
        Some(Symbol {
            name: name.unwrap_or_default(),
            value: entry.st_value.get(Be),
            size: entry.st_size.get(Be),
            section: entry.st_shndx.get(Be),
            info: entry.st_info,
            raw,
        })
    }

    /// The entries of the file's `SHT_SYMTAB` or `SHT_DYNSYM`, the null entry included.
    pub fn symbols(&self, kind: u32) -> impl Iterator<Item = Symbol<'_>> {
        let table = self.section_of_kind(kind);
        (0..).map_while(move |index| self.symbol(table?, index))
    }

    /// The symbols that the file offers to the other files of a program.
    pub fn exports(&self) -> impl Iterator<Item = Symbol<'_>> {
        let symbols = self.symbols(elf::SHT_DYNSYM);
        symbols.filter(|symbol| symbol.is_defined() && !symbol.is_local())
    }

    /// The definition of `name` in either symbol table.
    pub fn definition(&self, name: &[u8]) -> Option<Symbol<'_>> {
        (self
            .symbols(elf::SHT_SYMTAB)
            .chain(self.symbols(elf::SHT_DYNSYM)))
        .find(|symbol| symbol.is_defined() && symbol.name == name)
    }

    pub fn relocations(&self, table: usize) -> impl Iterator<Item = Relocation> {
        entries::<elf::Rela32<Be>>(self.data(table))
            .iter()
            .map(|entry| Relocation {
                place: entry.r_offset.get(Be),
                kind: entry.r_type(Be),
                symbol: entry.r_sym(Be) as usize,
                addend: entry.r_addend.get(Be).cast_unsigned(),
            })
    }

    /// The values of the dynamic section's entries with this tag.
    pub fn dynamic_values(&self, tag: u32) -> impl Iterator<Item = u32> {
        let table = self
            .section_of_kind(elf::SHT_DYNAMIC)
            .map_or(&[][..], |index| self.data(index));
        let tagged = entries::<elf::Dyn32<Be>>(table)
            .iter()
            .filter(move |entry| entry.d_tag.get(Be) == tag);
        tagged.map(|entry| entry.d_val.get(Be))
    }

    /// The names of the shared objects that the file needs.
    pub fn needed(&self) -> impl Iterator<Item = &[u8]> {
        let names = self
            .section_of_kind(elf::SHT_DYNAMIC)
            .map(|index| self.sections[index].link);
        self.dynamic_values(elf::DT_NEEDED)
            .filter_map(move |offset| self.string(names?, offset))
    }

    /// The stack size that a `$STACK:` string in a loaded section asks for.
    pub fn stack_cookie(&self) -> Option<u32> {
        const COOKIE: &[u8] = b"$STACK:";
        let mut loaded = (0..self.sections.len()).filter(|&i| self.sections[i].is_loaded());
        loaded.find_map(|index| {
            let data = self.data(index);
            let at = data
                .windows(COOKIE.len())
                .position(|window| window == COOKIE)?;
            let text = data[at + COOKIE.len()..].trim_ascii_start();
            let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
            str::from_utf8(&text[..digits]).ok()?.parse().ok()
        })
    }
}

fn entries<T: pod::Pod>(data: &[u8]) -> &[T] {
    pod::slice_from_bytes(data, data.len() / size_of::<T>()).map_or(&[], |(entries, _)| entries)
}
